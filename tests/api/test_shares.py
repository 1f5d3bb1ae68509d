import random
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from mergebook.api.isolation.shares import Share, Shares
from mergebook.errors import Unavailable
from tests.support.server import eventually


def shares_of(capacity=100, patience=60):
    return Shares(capacity, capacity // 2, 3 * capacity // 4, patience, partial(Unavailable, "No room."))


def taken(shares, team, amount):
    share = Share(team)
    shares.take(share, amount)
    return share


@pytest.fixture
def waiting():
    """Asks for a share on another thread, and returns once that waits."""

    def ask(shares, share, amount):
        future = pool.submit(shares.take, share, amount)
        eventually(lambda: share.wanted == amount)
        assert not future.done()
        return future

    with ThreadPoolExecutor(8) as pool:
        yield ask


def test_a_team_at_its_limit_leaves_room_for_another():
    shares = shares_of(patience=0.01)
    taken(shares, "a", 50)
    with pytest.raises(Unavailable):
        taken(shares, "a", 1)
    assert taken(shares, "b", 50).held == 50


def test_teams_take_turns_whatever_the_order_of_arrival(waiting):
    shares = shares_of()
    first, second, other = taken(shares, "a", 70), Share("a"), Share("b")
    second_wait = waiting(shares, second, 70)
    other_wait = waiting(shares, other, 70)
    assert shares.kept_waiting_by(first) == {"a", "b"}
    shares.give_back(first)
    other_wait.result()
    assert (second.held, other.held) == (0, 70)
    shares.give_back(other)
    second_wait.result()


def test_a_team_that_queues_behind_itself_does_not_hurry_another(waiting):
    shares = shares_of()
    slow, first = taken(shares, "a", 10), taken(shares, "b", 50)
    second_wait = waiting(shares, Share("b"), 10)
    assert (shares.kept_waiting_by(slow), shares.kept_waiting_by(first)) == (set(), {"b"})
    shares.give_back(first)
    second_wait.result()


def test_of_requests_that_wait_for_each_other_the_youngest_is_refused(waiting):
    shares = shares_of()
    old, young = taken(shares, "a", 40), taken(shares, "b", 40)
    growing = waiting(shares, old, 70)
    with pytest.raises(Unavailable):
        shares.take(young, 70)
    shares.give_back(young)
    growing.result()
    assert shares.in_use == 70


def test_no_mix_of_requests_exceeds_a_limit_or_hangs():
    shares, lock, running = shares_of(), threading.Lock(), set()

    def request(seed):
        rng = random.Random(seed)
        share = Share(rng.choice("abc"))
        try:
            for amount in sorted(rng.sample(range(1, 76), 2)):
                shares.take(share, amount)
                with lock:
                    running.add(share)
                    held = [(other.team, other.held) for other in running]
                assert sum(amount for _, amount in held) <= 100
                assert sum(amount for team, amount in held if team == share.team) <= 75
                threading.Event().wait(0.0005)
            return True
        except Unavailable:
            assert share.held, "Only a request that cannot grow may be refused."
            return False
        finally:
            with lock:
                running.discard(share)
                shares.give_back(share)

    with ThreadPoolExecutor(12) as pool:
        assert any(list(pool.map(request, range(300))))
    assert shares.in_use == 0
