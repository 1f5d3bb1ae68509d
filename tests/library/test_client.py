import multiprocessing
import pickle
import socket
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

import mergebook
from mergebook.answers.models import ModelDetail
from mergebook.client import models, resource, transport
from tests.support.api import ADMIN_KEY
from tests.support.proxy import HANG_UP, Proxy


@pytest.fixture
def proxy(served):
    with Proxy(served.url) as running:
        yield running


@pytest.fixture
def remote(proxy):
    with mergebook.Client(proxy.url, ADMIN_KEY) as client:
        yield client


@pytest.fixture
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr(transport, "time", SimpleNamespace(sleep=taken.append))
    return taken


def test_one_connection_serves_reads_refusals_and_changes(remote, proxy):
    assert remote.model("base").model_id == "local/base@1"
    with pytest.raises(mergebook.NotFound) as refusal:
        remote.count("nothing", "a")
    remote.share("base", [])
    assert len(proxy.connections) == 1
    copy = pickle.loads(pickle.dumps(refusal.value))
    assert (type(copy), copy.code, copy.detail) == (mergebook.NotFound, refusal.value.code, str(refusal.value))


def test_a_read_is_repeated_as_the_server_asks(remote, proxy, pauses):
    proxy.answers += [(503, {"Retry-After": "7"}), HANG_UP, (429, {"Retry-After": "soon"})]
    assert remote.count("base", "z").count == 1
    assert pauses[0] == 7
    assert 0 < pauses[1] < pauses[2] < 7


@pytest.mark.parametrize(("wait", "requests"), [("1", 4), ("3600", 1)])
def test_patience_ends(remote, proxy, pauses, wait, requests):
    proxy.answers += [(429, {"Retry-After": wait})] * 9
    with pytest.raises(mergebook.Busy):
        remote.whoami()
    assert len(proxy.requests) == requests


@pytest.mark.parametrize("fault", [HANG_UP, (503, {"Retry-After": "1"}), (504, {})])
def test_a_change_that_may_have_happened_is_not_repeated(remote, proxy, pauses, fault):
    proxy.answers += [fault]
    with pytest.raises(mergebook.Unavailable):
        remote.create_key("ads")
    assert len(proxy.requests) == 1


def test_an_upload_that_was_turned_away_is_sent_again_whole(remote, proxy, pauses, model_file, tokenizer):
    proxy.answers += [(429, {"Retry-After": "5"})]
    assert remote.import_model("resent", model_file).fingerprint == tokenizer.fingerprint
    assert pauses == [5]


def test_a_file_that_cannot_be_read_is_not_blamed_on_the_server(served, tmp_path):
    with pytest.raises(mergebook.NotFound, match="nowhere"):
        served.import_model("missing", tmp_path / "nowhere")


def test_a_silent_server_times_out():
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(mergebook.Unavailable, match="timed out"):
        mergebook.Client(f"http://127.0.0.1:{silent.getsockname()[1]}", timeout=0.05).whoami()


def test_a_page_that_is_not_the_api_is_named(remote, proxy):
    proxy.answers += [(200, {}), (302, {"Location": "/login"})]
    for _ in range(2):
        with pytest.raises(mergebook.Problem, match="MERGEBOOK_URL"):
            remote.whoami()
    assert len(proxy.requests) == 2


@pytest.mark.parametrize("name", ["local/base@1/restore", "local/..", "../keys", "local/"])
def test_a_name_cannot_lead_to_another_route(remote, proxy, name):
    with pytest.raises(mergebook.Invalid):
        remote.delete(name)
    assert proxy.requests == []


def test_lists_are_read_to_their_end(served, monkeypatch):
    names = [served.train(f"paged{number}", texts=["abab"], vocab_size=257).name for number in range(3)]
    for module in (models, resource):
        monkeypatch.setattr(module, "PAGE_SIZE", 2)
    assert sorted(found.name for found in served.models("paged")) == names


def count_letters(client, number):
    return client.count("base", "z" * number).count


def test_threads_pickles_and_forks_have_their_own_connections(remote, proxy):
    assert count_letters(remote, 1) == 1
    child = multiprocessing.get_context("fork").Process(target=count_letters, args=(remote, 2))
    child.start()
    child.join()
    assert (child.exitcode, len(proxy.connections)) == (0, 2)
    assert count_letters(pickle.loads(pickle.dumps(remote)), 3) == 3
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(count_letters, [remote] * 20, range(20))) == list(range(20))
    assert ADMIN_KEY not in repr(remote)


def test_the_versions_of_a_name_come_in_pages_from_the_newest(served, monkeypatch):
    for length in range(1, 6):
        served.amend("base@1", max_length=length, name="many")
    page = served._get("/models/local/many", ModelDetail, offset=1, limit=2)
    assert (page.total, [record.version for record in page.versions]) == (5, [3, 4])
    for module in (models, resource):
        monkeypatch.setattr(module, "PAGE_SIZE", 2)
    assert [record.version for record in served.versions("many").versions] == [1, 2, 3, 4, 5]
