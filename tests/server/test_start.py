"""Starting, and the state of the machine."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import suppress

import msgspec
import psutil
import pytest

from mergebook.errors import Invalid
from mergebook.kernels.machine_code import cache_root
from mergebook.server import kernel_cache
from mergebook.settings import Settings, variable
from tests.support.faults import encode, train, versions
from tests.support.server import ROOT, Server, Worker, eventually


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


def test_a_kernel_cache_that_is_read_only_moves_with_what_it_holds(tmp_path, monkeypatch):
    def refuse(**_):
        raise PermissionError

    monkeypatch.setattr(kernel_cache.tempfile, "TemporaryFile", refuse)
    for module in ("released", "upgraded"):
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "image"))
        (cache_root() / module).mkdir(parents=True)
        (cache_root() / module / "code").touch()
        kernel_cache.ensure_writable(Settings(data_dir=tmp_path / "data"))
        assert cache_root().is_relative_to(tmp_path / "data")
        assert (cache_root() / module / "code").exists()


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


@pytest.mark.parametrize("kind", [Server, Worker])
def test_a_closed_terminal_stops_it_cleanly(tmp_path, kind):
    with kind(tmp_path, prelude="import signal; signal.signal(signal.SIGHUP, signal.SIG_DFL)") as started:
        eventually(lambda: started.logged("trainer_started"))
        if kind is Server:
            assert train(started, "demo").ok
        family = psutil.Process(started.process.pid).children(recursive=True)
        os.killpg(started.process.pid, signal.SIGHUP)
        assert started.process.wait(60) == 0
        eventually(lambda: not any(map(is_alive, family)))
        assert {json.loads(line)["level"] for line in started.log_file.read_text().splitlines()} <= {"info", "warning"}


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def test_metrics_that_a_killed_server_left_are_removed(tmp_path):
    def serve(then):
        script = f"""
import os
from mergebook.telemetry.metrics import shared_by_workers
with shared_by_workers({str(tmp_path)!r}):
    os.utime(os.environ["PROMETHEUS_MULTIPROC_DIR"], (0, 0))
    print(flush=True)
    {then}
"""
        process = subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        process.stdout.readline()
        return process

    with serve("input()") as alive:
        its_folder = set(tmp_path.iterdir())
        serve("os._exit(1)").communicate()
        assert len(set(tmp_path.iterdir())) == 2
        serve("pass").communicate()
        assert set(tmp_path.iterdir()) == its_folder
        alive.communicate(b"\n")
