from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import func, select, update

from mergebook.errors import Busy, Conflict, Forbidden, Invalid, NotFound
from mergebook.store import blobs, schema
from mergebook.store.leases import LeaseLost
from tests.support.stored import READER, STRANGER, WRITER, draft


def submit(store, tally=b"counts"):
    return store.jobs.add(WRITER, "docs", b"{}", tally).job_id


def expire_leases(store):
    with store.database.write() as connection:
        connection.execute(update(schema.jobs).values(lease_ends=0))


def stored_tallies(store):
    with store.database.read() as connection:
        return connection.scalar(select(func.count()).where(schema.blobs.c.name.startswith("tally/")))


@pytest.mark.parametrize("size", [0, blobs.PART_BYTES, 2 * blobs.PART_BYTES + 1])
def test_a_tally_of_any_size_comes_back(store, size):
    tally = (bytes(range(251)) * (size // 251 + 1))[:size]
    submit(store, tally)
    assert store.leases.tally(store.leases.claim("a")) == tally


def test_racing_trainers_never_share_a_job(store):
    submitted = [submit(store) for _ in range(3)]
    with ThreadPoolExecutor(8) as pool:
        leases = list(pool.map(store.leases.claim, "abcdefgh"))
    assert sorted(lease.job_id for lease in leases if lease) == sorted(submitted)


def test_a_trainer_that_was_replaced_cannot_publish(store):
    job_id = submit(store)
    slow = store.leases.claim("slow")
    assert store.leases.claim("other") is None
    expire_leases(store)
    other = store.leases.claim("other")
    with pytest.raises(LeaseLost):
        store.leases.publish(slow, draft(1))
    assert store.leases.publish(other, draft(2)) == "search/docs@1"
    with pytest.raises(LeaseLost):
        store.leases.publish(other, draft(3))
    assert store.jobs.get(READER, job_id).state == "done"
    assert (len(store.catalog.describe(READER, "docs").versions), stored_tallies(store)) == (1, 0)


def test_deaths_count_as_attempts_and_handing_back_does_not(store):
    job_id = submit(store)
    for _ in range(3):
        store.leases.hand_back(store.leases.claim("a"))
    assert [store.leases.claim("a").attempts for _ in range(2)] == [1, 2]
    assert store.leases.claim("a") is None
    job = store.jobs.get(READER, job_id)
    assert (job.state, job.error_code, stored_tallies(store)) == ("failed", "trainer_died", 0)


def test_cancelling(store):
    job_id = submit(store)
    lease = store.leases.claim("a")
    with pytest.raises(NotFound):
        store.jobs.cancel(STRANGER, job_id)
    with pytest.raises(Forbidden):
        store.jobs.cancel(READER, job_id)
    assert (store.jobs.cancel(WRITER, job_id).state, stored_tallies(store)) == ("cancelled", 0)
    with pytest.raises(LeaseLost):
        store.leases.renew(lease, 0.5)
    ended = submit(store)
    store.leases.fail(store.leases.claim("a"), Invalid("no \0 good"))
    with pytest.raises(Conflict):
        store.jobs.cancel(WRITER, ended)
    assert [job.job_id for job in store.jobs.page(READER).jobs] == [ended, job_id]
    assert (store.jobs.page(READER, state="failed").total, store.jobs.page(STRANGER).total) == (1, 0)


def test_racing_submissions_keep_to_the_limit(store):
    with ThreadPoolExecutor(8) as pool:
        attempts = [pool.submit(submit, store) for _ in range(8)]
    assert sum(isinstance(attempt.exception(), Busy) for attempt in attempts) == 5
    assert (store.jobs.count_by_state(), stored_tallies(store)) == ({"queued": 3}, 3)


def test_no_team_fills_the_queue_and_teams_take_turns(store):
    for _ in range(3):
        submit(store)
    store.jobs.add(STRANGER, "late", b"order", b"counts")
    teams = []
    while lease := store.leases.claim("a"):
        teams.append(lease.team)
        store.leases.fail(lease, Invalid("Ended."))
    assert teams == [WRITER.team, STRANGER.team, WRITER.team, WRITER.team]
