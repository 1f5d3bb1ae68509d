"""Usage, the last use of versions and keys, and what both mean for deleting."""

import threading
import time

import pytest
from sqlalchemy import event

from mergebook.errors import Unavailable
from mergebook.store.times import DAY_SECONDS, day_of, days_ago, timestamp
from mergebook.store.usage import KEPT_DAYS, UsageBatch, Use, UseKey
from tests.support.api import member, ok, problem, train, with_key

DOCS = "search/docs@1"


@pytest.fixture
def teams(admin):
    """Write keys of three teams. The first shares its model with the others."""
    search, ads, maps = (member(admin, team) for team in ("search", "ads", "maps"))
    train(search, "docs")
    ok(search.put("/models/search/docs/sharing", json={"teams": ["*"]}))
    return search, ads, maps


@pytest.fixture
def registry(admin):
    return admin.application.extensions["registry"]


def encode(client, model_id=DOCS, text="zqz"):
    return ok(client.post("/encode", json={"model_id": model_id, "text": text}))["count"]


def usage(client, **query):
    rows = ok(client.get("/usage", query_string=query))["usage"]
    return [(row["team"], row["model_id"], row["requests"], row["tokens"]) for row in rows]


def used_days_ago(registry, team, days):
    moment = time.time() - days * DAY_SECONDS
    batch = UsageBatch({UseKey(day_of(timestamp(moment)), team, DOCS): Use(1, 10, moment)})
    registry.store.usage.add(batch, f"{team} {days}", 1)


def test_a_team_sees_its_own_use_and_the_use_of_its_models(admin, teams):
    search, ads, maps = teams
    train(ads, "own")
    for client, model_id in [(search, "docs"), (ads, DOCS), (ads, "search/docs@latest"), (ads, "own"), (maps, DOCS)]:
        assert encode(client, model_id) == 3
    of_docs = [("ads", DOCS, 2, 6), ("maps", DOCS, 1, 3), ("search", DOCS, 1, 3)]
    assert usage(search) == of_docs
    assert usage(ads) == [("ads", "ads/own@1", 1, 3), of_docs[0]]
    assert usage(ads, team="maps") == []
    assert usage(admin) == [("ads", "ads/own@1", 1, 3), *of_docs]
    assert ok(admin.get("/usage"))["usage"][0]["day"] == day_of(timestamp())

    ok(search.put("/models/search/docs/sharing", json={"teams": []}))
    assert (usage(search), usage(maps)) == (of_docs, [])
    problem(maps.get(f"/usage?model={DOCS}"), 404, "There is no model")


def test_every_route_that_takes_a_model_is_counted_and_a_refusal_is_not(teams):
    search, ads, _ = teams
    train(search, "docs", vocab_size=260)
    ok(ads.post("/decode", json={"model_id": DOCS, "ids": [97, 98]}))
    ok(ads.post(f"/models/{DOCS}/load"))
    ok(ads.get("/hub/search/docs/resolve/1/tokenizer.json"))
    problem(ads.post("/decode", json={"model_id": DOCS, "ids": [10**6]}), 422)
    ok(ads.get(f"/models/{DOCS}"))  # Looking at a record is no use of the model.
    assert usage(ads) == [("ads", DOCS, 3, 2)]

    compared = ok(search.post("/compare", json={"model_ids": [DOCS, "docs@2"], "samples": {"a": "The quick fox"}}))
    costs = [(model["model_id"], model["samples"]["a"]["tokens"]) for model in compared["models"]]
    assert costs[0][1] < costs[1][1]
    assert usage(search, team="search") == [("search", model_id, 1, tokens) for model_id, tokens in costs]


def test_filters_and_pages(teams, registry):
    search, _, _ = teams
    train(search, "docs", vocab_size=260)
    ok(search.put("/models/search/docs/aliases/prod", json={"version": 2}))
    encode(search, "docs@2")
    for team, days in [("ads", 1), ("maps", 2), ("search", 3)]:
        used_days_ago(registry, team, days)

    def found(**query):
        return [row[0] for row in usage(search, **query)]

    assert found() == found(model="docs") == ["search", "ads", "maps", "search"]
    assert (found(model="docs@prod"), found(model=DOCS, team="ads")) == (["search"], ["ads"])
    assert found(since=day_of(days_ago(2)), until=days_ago(1)) == found(offset=1, limit=2) == ["ads", "maps"]
    assert [ok(search.get(f"/usage?limit={limit}"))["more"] for limit in (3, 4)] == [True, False]
    problem(search.get("/usage?since=yesterday"), 422, "`since`")


def test_old_rows_are_dropped(teams, registry):
    for team, days in [("ads", KEPT_DAYS + 1), ("maps", KEPT_DAYS - 1)]:
        used_days_ago(registry, team, days)
    assert usage(teams[0]) == [("maps", DOCS, 1, 10)]


def test_an_encode_makes_no_query(teams, registry, monkeypatch):
    monkeypatch.setattr("mergebook.registry.TRUSTED_SECONDS", 3600)
    registry.refresh()
    encode(teams[1])
    asking = set()  # The trainer's thread asks all the time.
    event.listen(registry.store.database.engine, "begin", lambda _: asking.add(threading.current_thread()))
    encode(teams[1])
    assert threading.current_thread() not in asking


@pytest.mark.parametrize("commits", [False, True])
def test_counts_stay_exact_when_a_write_fails_or_only_its_answer_is_lost(teams, registry, monkeypatch, commits):
    def failing(*batch, add=registry.store.usage.add):
        if commits:
            add(*batch)
        raise Unavailable("away")

    with monkeypatch.context() as patch:
        patch.setattr(registry.store.usage, "add", failing)
        for _ in range(2):
            encode(teams[1])
            usage(teams[1])
    assert usage(teams[1]) == [("ads", DOCS, 2, 6)]


def test_a_version_and_a_key_say_when_they_were_last_used(admin, teams):
    search, ads, _ = teams
    assert ok(search.get(f"/models/{DOCS}"))["last_used_at"] is None
    before = timestamp()
    encode(ads)
    usage(admin)
    record = ok(search.get(f"/models/{DOCS}"))
    assert before < record["last_used_at"] == ok(search.get("/models"))["models"][0]["last_used_at"]
    keys = {key["team"]: key["last_used_at"] for key in ok(admin.get("/keys"))["keys"]}
    assert (keys["ads"], keys["maps"]) == (record["last_used_at"], None)


def test_an_expired_key_is_told_so(admin, monkeypatch):
    request = {"team": "search", "role": "read"}
    made = ok(admin.post("/keys", json=request | {"expires_at": "2090-01-31T12:00:00+02:00"}), 201)
    assert made["expires_at"] == ok(admin.get("/keys"))["keys"][0]["expires_at"] == "2090-01-31T10:00:00.000000Z"
    reader = with_key(admin.application, made["key"])
    ok(reader.get("/models"))
    for wrong in ("2020-01-01", "soon", "", "9999-12-31T23:59:59-12:00"):
        problem(admin.post("/keys", json=request | {"expires_at": wrong}), 422, "`expires_at`")
    monkeypatch.setattr(time, "time", lambda: 4e9)
    assert problem(reader.get("/models"), 401, "expired at 2090-01-31")["code"] == "key_expired"


def test_a_version_that_other_teams_used_lately_is_deleted_only_by_force(teams, registry):
    search, ads, _ = teams
    encode(search)
    used_days_ago(registry, "maps", 7.01)
    ok(search.delete(f"/models/{DOCS}"))
    ok(search.post(f"/models/{DOCS}/restore"))
    encode(ads)
    used_days_ago(registry, "maps", 6.99)
    assert problem(search.delete(f"/models/{DOCS}"), 409, "used by: ads, maps.", "`force`")["code"] == "in_use"
    assert ok(search.delete(f"/models/{DOCS}?force=true"))["deleted"]
    assert ok(search.delete(f"/models/{DOCS}"))["deleted"]
