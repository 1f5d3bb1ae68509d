"""Real `mergebook serve` and `mergebook worker` processes, on loopback."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import requests

ROOT = Path(__file__).parents[2]
START_SECONDS = 900  # The first start compiles the kernels.


def eventually(condition, seconds=60):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition did not come true"
        time.sleep(0.02)
    return value


class Worker:
    """Keywords are settings. `prelude` is Python that the process runs first, to plant a fault."""

    command = "worker"
    ready = re.compile(r"waiting for training jobs")

    def __init__(self, folder, prelude="", **settings):
        self.folder = Path(folder)
        self.prelude = prelude
        self.settings = {"data_dir": self.folder / "data", "port": 0, "workers": 1, **settings}
        self.process = None

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()

    def launch(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        self.output, self.log_file = (self.folder / f"{self.command}.{suffix}" for suffix in ("out", "log"))
        environment = {name: value for name, value in os.environ.items() if not name.startswith("MERGEBOOK_")}
        environment |= {f"MERGEBOOK_{name.upper()}": str(value) for name, value in self.settings.items()}
        program = ["-c", f"{self.prelude}\nfrom mergebook.cli import main; main()", self.command]
        with self.output.open("w") as output, self.log_file.open("a") as log:
            self.process = subprocess.Popen(
                [sys.executable, *program], cwd=ROOT, env=environment, stdout=output, stderr=log, process_group=0
            )
        return self

    def wait_until_ready(self):
        def announcement():
            assert self.process.poll() is None, self.log_file.read_text()
            return self.ready.search(self.output.read_text())

        return eventually(announcement, START_SECONDS)

    def start(self):
        self.launch().wait_until_ready()
        return self

    def stop(self):
        """Sends SIGTERM, and gives the exit status."""
        self.process.terminate()
        return self.process.wait(60)

    def kill(self):
        """`kill -9` of the process and all that it started."""
        if self.process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    def logged(self, event):
        lines = self.log_file.read_text().split("\n")[:-1]
        return [entry for entry in map(json.loads, lines) if entry["event"] == event]


class Server(Worker):
    command = "serve"
    ready = re.compile(r"listening on (\S+)")

    def wait_until_ready(self):
        self.url = super().wait_until_ready()[1]
        self.port = int(self.url.rpartition(":")[2])

    def request(self, method, path, key=None, headers=None, timeout=120, **arguments):
        """On a new connection, and with the admin key unless another is given. An empty key sends none."""
        key = self.settings.get("admin_key") if key is None else key
        headers = ({"Authorization": f"Bearer {key}"} if key else {}) | (headers or {})
        return requests.request(method, self.url + path, headers=headers, timeout=timeout, **arguments)
