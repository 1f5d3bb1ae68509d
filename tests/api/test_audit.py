"""The audit log, and purging."""

import pytest
from sqlalchemy import delete, exc, update

from mergebook.errors import Unavailable
from mergebook.store import audit, schema
from tests.support.api import CORPUS, END, member, ok, problem, train

DOCS = "/models/search/docs"


def events(client, **query):
    return [(event["action"], event["target"]) for event in ok(client.get("/audit", query_string=query))["events"]]


def test_every_change_is_one_event_and_a_repeat_or_a_refusal_is_none(admin):
    search, ads = member(admin, "search"), member(admin, "ads")
    search_key, ads_key = (key["id"] for key in ok(admin.get("/keys"))["keys"])
    train(search, "docs")
    ok(search.post(f"{DOCS}/shrink", json={"vocab_size": 260}), 201)
    for _ in range(2):
        ok(search.put(f"{DOCS}/aliases/prod", json={"version": 1}))
        ok(search.put(f"{DOCS}/sharing", json={"teams": ["ads"]}))
        problem(search.delete(f"{DOCS}@1"), 409)
    search.delete(f"{DOCS}/aliases/prod")
    for client, method, path in [(search, "DELETE", ""), (search, "POST", "/restore"), (admin, "DELETE", "")]:
        for _ in range(2):
            ok(client.open(f"{DOCS}@2{path}", method=method))
    assert events(ads) == [("create_key", ads_key)]
    for _ in range(2):
        ok(admin.post(f"{DOCS}@2/purge"))
        admin.delete(f"/keys/{ads_key}")
    of_docs = [
        *((action, "search/docs@2") for action in ("purge", "delete", "restore", "delete")),
        ("alias", "search/docs@prod"),
        ("sharing", "search/docs"),
        ("alias", "search/docs@prod"),
        ("publish", "search/docs@2"),
        ("publish", "search/docs@1"),
    ]
    assert events(search) == events(admin, team="search") == [*of_docs, ("create_key", search_key)]
    assert events(admin) == [("revoke_key", ads_key), *of_docs, ("create_key", ads_key), ("create_key", search_key)]
    assert (events(search, model="docs"), events(search, model="docs@v1")) == (of_docs, of_docs[-1:])
    assert events(search, actor="admin", model="docs") == events(search, limit=2) == of_docs[:2]
    (sharing,) = ok(search.get("/audit?action=sharing"))["events"]
    assert (sharing["actor"], sharing["details"]) == (f"search:{search_key}", {"previous": [], "teams": ["ads"]})
    assert events(search, since=sharing["time"], until=sharing["time"]) == events(search, offset=5, limit=1)
    assert events(search, until=sharing["time"][:10]) == events(search)
    assert events(member(admin, "ads"), model="search/docs") == []


def test_the_same_training_with_a_new_description_keeps_it(client):
    first = train(client, description="old")
    again = {"name": "demo", "text": CORPUS, "vocab_size": 300, "special_tokens": [END]}
    for given in ({"description": "brand new"}, {}):
        assert ok(client.post("/train", json=again | given)) == first | {"description": "brand new"}
    assert [ok(client.get(f"/models?q={word}"))["total"] for word in ("old", "brand")] == [0, 1]
    assert events(client) == [("amend", "local/demo@1"), ("publish", "local/demo@1")]


def test_a_change_whose_event_fails_is_not_made(client, monkeypatch):
    def fail(*_):
        raise Unavailable("away")

    train(client)
    monkeypatch.setattr(audit, "record", fail)
    problem(client.delete("/models/local/demo@1"), 503)
    assert not ok(client.get("/models/local/demo@1"))["deleted"]


@pytest.mark.parametrize(
    "edit", [update(schema.events).values(actor="another"), delete(schema.events)], ids=["update", "delete"]
)
def test_the_database_refuses_to_edit_an_event(client, edit):
    train(client)
    database = client.application.extensions["registry"].store.database
    with pytest.raises(exc.IntegrityError, match="cannot be changed"), database.write() as connection:
        connection.execute(edit)


def test_a_purged_version_is_gone_and_its_number_stays_taken(client):
    train(client, description="private", special_tokens=["<|private|>"])
    problem(client.post("/models/local/demo@1/purge"), 409, "Delete local/demo@1 first")
    ok(client.delete("/models/local/demo@1"))
    problem(client.post("/models/local/demo/purge"), 422, "Name the version")
    assert ok(client.post("/models/local/demo@1/purge")).items() >= {"purged": True, "remains_in": []}.items()
    assert problem(client.post("/models/local/demo@1/restore"), 410)["code"] == "purged"
    problem(client.post("/encode", json={"model_id": "demo@1", "text": "a"}), 410, "purged")
    assert "private" not in client.get("/models/local/demo").text + client.get("/audit").text
    assert train(client)["version"] == 2


def test_a_purge_names_the_version_that_an_amendment_took_its_tokens_from(client):
    train(client, "base", text="other words " * 9)
    train(client, base="base", vocab_size=310)
    for length in (8, 9):
        ok(client.post("/models/local/demo@1/amend", json={"max_length": length}), 201)
    ok(client.delete("/models/local/demo@2"))
    assert ok(client.post("/models/local/demo@2/purge"))["remains_in"] == ["local/demo@1", "local/demo@3"]


def test_an_ended_job_keeps_no_order(client):
    train(client, description="private")
    with client.application.extensions["registry"].store.database.read() as connection:
        assert [job.order for job in connection.execute(schema.jobs.select())] == [b""]


def test_a_purge_spares_and_names_the_versions_that_hold_the_same_tokens(client):
    for name in ("demo", "twin"):
        train(client, name)
    train(client, "unrelated", text="other words " * 9)
    ok(client.post("/models/local/demo/shrink", json={"vocab_size": 280, "name": "child"}), 201)
    ok(client.post("/models/local/child/shrink", json={"vocab_size": 270}), 201)
    ok(client.delete("/models/local/demo@1"))
    remains_in = ok(client.post("/models/local/demo@1/purge"))["remains_in"]
    assert remains_in == ["local/child@1", "local/child@2", "local/twin@1"]
    registry = client.application.extensions["registry"]
    twin = registry.resolve(registry.authenticate(None), "twin")
    assert registry.store.versions.definition(twin).fingerprint == twin.fingerprint
