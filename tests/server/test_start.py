"""Starting, and the state of the machine."""

import os
import re
import socket

import msgspec
import psutil
import pytest

from mergebook.errors import Invalid
from mergebook.server import kernel_cache
from mergebook.settings import Settings, variable
from tests.support.faults import encode, train, versions
from tests.support.server import ROOT, Server


def refusal(server):
    try:
        assert server.launch().process.wait(120) == 1
    finally:
        server.kill()
    return server.log_file.read_text()


def test_it_will_not_start_open_beyond_loopback(tmp_path):
    assert "Set MERGEBOOK_ADMIN_KEY" in refusal(Server(tmp_path, host="0.0.0.0"))


def test_a_port_in_use(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Choose another --host or --port" in refusal(Server(tmp_path, port=taken.getsockname()[1]))


@pytest.mark.skipif(not hasattr(psutil.Process, "rlimit"), reason="needs Linux")
def test_a_disk_that_takes_no_more(tmp_path):
    def limit_files(size):
        for child in psutil.Process(server.process.pid).children():
            child.rlimit(psutil.RLIMIT_FSIZE, (size, psutil.RLIM_INFINITY))

    with Server(tmp_path) as server:
        assert train(server, "demo").ok
        limit_files(0)
        refused = train(server, "demo", "other text")
        assert (refused.status_code, refused.json()["code"]) == (503, "disk_full")
        assert encode(server, "demo").json()["ids"] == [258, 100, 258, 97, 99]
        limit_files(psutil.RLIM_INFINITY)
        assert train(server, "demo", "other text").status_code == 201
        assert versions(server, "demo") == [1, 2]


def test_the_kernel_cache_moves_when_its_folder_cannot_be_made(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    kernel_cache.ensure_writable(Settings(data_dir=tmp_path / "data"))
    assert os.environ["XDG_CACHE_HOME"] == str(tmp_path / "data/cache")


def test_an_option_beats_a_variable_and_a_bad_value_is_named(monkeypatch):
    monkeypatch.setenv("MERGEBOOK_PORT", "81")
    assert (Settings.from_env(port=None).port, Settings.from_env(port=0).port) == (81, 0)
    monkeypatch.setenv("MERGEBOOK_WORKERS", "many")
    with pytest.raises(Invalid, match="MERGEBOOK_WORKERS cannot be 'many'"):
        Settings.from_env()


def test_the_docs_give_every_setting_and_its_default(monkeypatch):
    rows = dict(re.findall(r"^\| `(MERGEBOOK_\w+)` \|(.*?)\|", (ROOT / "docs/operations.md").read_text(), re.M))
    fields = msgspec.structs.fields(Settings)
    assert sorted(rows) == sorted(variable(field.name) for field in fields)
    depend_on_the_machine = {"data_dir", "workers"}
    for field in fields:
        if field.name not in depend_on_the_machine and field.default:
            monkeypatch.setenv(variable(field.name), rows[variable(field.name)].strip(" `"))
            assert getattr(Settings.from_env(), field.name) == field.default, field.name
