"""A PostgreSQL server and a PgBouncer of a test's own, on loopback, which it may stop and misconfigure."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import psycopg

from tests.support.server import eventually

PASSWORD = "not-to-be-shown"
_PATH = os.pathsep.join([os.environ["PATH"], "/usr/sbin", *map(str, Path("/usr/lib/postgresql").glob("*/bin"))])
# Neither program runs as root.
_AS_USER = {"user": "postgres", "group": "postgres", "cwd": "/"} if os.geteuid() == 0 else {}


def program(name):
    return shutil.which(name, path=_PATH)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Postgres:
    def __init__(self, folder):
        self.folder, self.port = folder, free_port()

    def call(self, name, *arguments):
        """Runs one of PostgreSQL's programs in the server's folder, as its user."""
        subprocess.run([program(name), *arguments], check=True, capture_output=True, **_AS_USER | {"cwd": self.folder})

    def create(self, data="data"):
        self.call("initdb", "-U", "postgres", "-A", "password", "--pwfile", "password", "-E", "UTF8", "--no-sync", data)

    @contextmanager
    def serving(self, data="data", stop_signal=signal.SIGQUIT):
        """By default it ends as in a crash."""
        serve = [program("postgres"), "-D", self.folder / data, "-h", "127.0.0.1", "-p", str(self.port), "-k", "", "-F"]
        with _running(serve, self.url("postgres"), stop_signal) as process:
            self._process = psutil.Process(process.pid)
            yield self

    def url(self, database, user="postgres", password=PASSWORD, port=None):
        return f"postgresql://{user}:{password}@127.0.0.1:{port or self.port}/{database}"

    def run(self, *statements, database="postgres"):
        """Gives the rows of the last statement."""
        with psycopg.connect(self.url(database), autocommit=True) as connection:
            cursors = [connection.execute(statement) for statement in statements]
            return cursors[-1].fetchall() if cursors[-1].description else None

    @contextmanager
    def hung(self, only=None):
        """SIGSTOP for all of this server's processes, or for those with these ids."""
        if not only:
            self._process.suspend()
        children = [child for child in self._process.children() if not only or child.pid in only]
        try:
            _signal(children, signal.SIGSTOP)
            yield
        finally:
            _signal([*children, self._process], signal.SIGCONT)

    @contextmanager
    def behind_pgbouncer(self):
        """Gives the port of a PgBouncer that hands each transaction the next of its connections."""
        port = free_port()
        (self.folder / "users").write_text(f'"postgres" "{PASSWORD}"\n')
        (self.folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={self.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            f"auth_type = plain\nauth_file = {self.folder / 'users'}\n"
            "pool_mode = transaction\ndefault_pool_size = 4\nserver_round_robin = 1\n"
        )
        # It has no handler for SIGQUIT, which a job in the background starts out ignoring.
        command = [program("pgbouncer"), self.folder / "pgbouncer.ini"]
        with _running(command, self.url("postgres", port=port), signal.SIGKILL):
            yield port


@contextmanager
def stopped_postgres():
    with tempfile.TemporaryDirectory() as name:
        server = Postgres(Path(name))
        (server.folder / "password").write_text(PASSWORD)
        if _AS_USER:
            shutil.chown(server.folder, "postgres")
        server.create()
        yield server


@contextmanager
def own_postgres():
    with stopped_postgres() as server, server.serving():
        yield server


@contextmanager
def _running(command, url, stop_signal):
    def answers():
        assert process.poll() is None, f"{command[0]} did not start"
        with suppress(psycopg.OperationalError), psycopg.connect(url):
            return True

    with subprocess.Popen(command, stderr=subprocess.DEVNULL, **_AS_USER) as process:
        try:
            eventually(answers)
            yield process
        finally:
            process.send_signal(stop_signal)


def _signal(processes, number):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)
