"""A backup comes back whole, and no version number ever means two models."""

import shutil
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count
from pathlib import Path

import pytest
from click.testing import CliRunner

from mergebook.cli import main
from mergebook.errors import Conflict, Invalid, NotFound, Unavailable
from mergebook.settings import Settings
from mergebook.store import Store, numbering
from mergebook.store.backup import back_up, restore
from mergebook.store.records import ADMIN, Filters
from tests.support.stored import READER, WRITER, draft


class Clock:
    """Stands still unless someone sleeps, which is the worst case for numbers that rest on it."""

    now = 1_800_000_000.5

    def time(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    monkeypatch.setattr(numbering, "time", Clock())
    return numbering.time


def opened(folder):
    return closing(Store(Settings(data_dir=folder)))


@pytest.fixture
def backup(tmp_path):
    with opened(tmp_path / "live") as store:
        store.versions.publish(WRITER, "docs", draft(0))
        store.keys.create(ADMIN, "search", "read")
    back_up(Settings(data_dir=tmp_path / "live"), tmp_path / "backup.db")
    return tmp_path / "backup.db"


def command(*arguments, status=0):
    result = CliRunner().invoke(main, ["restore", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


@pytest.mark.parametrize("way", ["over the old folder", "the old folder is lost", "by hand"])
def test_no_number_means_two_models_however_often_a_backup_is_restored(tmp_path, backup, way):
    folder, contents, given = tmp_path / "live", count(1), []
    for _ in range(3):
        with opened(folder) as store:
            assert store.versions.find(READER, "docs").version == 1
            for name in ("docs", "unseen") * 3:
                given.append(store.versions.publish(WRITER, name, draft(next(contents)))[0].model_id)
            for number in (3, 2**31 - 1):  # A copy asks for its number.
                given.append(store.versions.publish(WRITER, "copied", draft(next(contents), number=number))[0].model_id)
        if way != "over the old folder":
            shutil.rmtree(folder)
        if way == "by hand":
            folder.mkdir()
            shutil.copy(backup, folder / "registry.db")
        else:
            command(backup, "--data-dir", folder)
    assert len(set(given)) == len(given)
    with opened(folder) as store:
        assert len(store.audit.page(ADMIN, Filters(), action="restore_backup").events) == 1
        for model_id in given:
            with pytest.raises(NotFound):
                store.versions.find(READER, model_id)


@pytest.mark.parametrize("by_hand", [False, True])
def test_a_backup_of_the_first_release_is_restored(tmp_path, by_hand):
    original = Path(__file__).parent / "release_1/registry.sqlite"
    backup = shutil.copy(original, tmp_path / ("registry.db" if by_hand else "backup.db"))
    if not by_hand:
        restore(Settings(data_dir=tmp_path), backup)
        assert backup.read_bytes() == original.read_bytes()
    with opened(tmp_path) as store:
        assert store.catalog.search(ADMIN).total > 1
        assert store.versions.publish(WRITER, "unseen", draft())[0].version > 1_000_000


def test_a_registry_that_only_moves_keeps_counting(tmp_path, backup):
    with opened(shutil.copytree(tmp_path / "live", tmp_path / "moved")) as store:
        assert store.versions.publish(WRITER, "docs", draft(1))[0].version == 2


def test_an_empty_database_is_no_backup(tmp_path):
    with closing(sqlite3.connect(tmp_path / "registry.db")) as connection:
        connection.execute("VACUUM")
    with opened(tmp_path) as store:
        assert store.versions.publish(WRITER, "docs", draft(0))[0].version == 1


def test_a_registry_that_would_always_look_restored_is_refused(tmp_path):
    with pytest.raises(Invalid, match="WAL"):
        Store(Settings(data_dir=tmp_path, database_url=f"sqlite:///file:{tmp_path}/a.db?vfs=unix-dotfile&uri=true"))


def test_a_key_stays_revoked_when_a_backup_is_copied_over_the_registry(tmp_path, backup):
    with opened(tmp_path / "live") as store:
        store.keys.revoke(ADMIN, store.keys.all()[0].id)
    shutil.copy(backup, tmp_path / "live/registry.db")
    with opened(tmp_path / "live") as store:
        assert store.keys.all()[0].revoked_at


def test_the_registry_that_is_replaced_is_kept_and_its_revocations_hold(tmp_path, backup):
    live = Settings(data_dir=tmp_path / "live")
    with opened(live.data_dir) as store:
        store.versions.publish(WRITER, "later", draft())
        store.keys.revoke(ADMIN, store.keys.all()[0].id)
        with pytest.raises(Conflict, match="Stop every server"):
            restore(live, backup)
    shutil.rmtree(live.data_dir / "revoked")  # 1.0.0 kept no such notes.
    restored = restore(live, backup)
    with opened(live.data_dir) as store, opened(restored.replaced) as replaced:
        assert (list(store.keys.callers().values()), restored.live_keys) == ([None], 0)
        assert replaced.versions.find(READER, "later").version == 1


def test_a_damaged_registry_is_replaced_with_its_log(tmp_path, backup):
    for name in ("registry.db", "registry.db-wal"):
        (tmp_path / "live" / name).write_bytes(b"junk" * 1000)
    assert "Keys that work: 1" in command(backup, "--data-dir", tmp_path / "live")
    with opened(tmp_path / "live") as store:
        assert store.versions.find(READER, "docs").version == 1


def test_what_is_no_backup_changes_nothing(tmp_path, backup):
    registry, wrong = tmp_path / "live/registry.db", tmp_path / "wrong"
    before = registry.read_bytes()
    assert "no file" in command(wrong, "--data-dir", registry.parent, status=1)
    cut_short = backup.read_bytes()[:20_000]
    for data, cause in [(b"", "not a Mergebook"), (b"junk" * 1000, "not a database"), (cut_short, "malformed")]:
        wrong.write_bytes(data)
        assert cause in command(wrong, "--data-dir", registry.parent, status=1)
    assert "add --data-dir" in command(backup, status=2)
    assert "no registry" in command("--in-place", "--data-dir", tmp_path / "absent", status=1)
    assert registry.read_bytes() == before


def test_a_clock_that_is_behind_matters_only_after_a_restore(tmp_path, backup, clock):
    restored = Settings(data_dir=tmp_path / "restored")
    restore(restored, backup)
    clock.now = 0
    with opened(tmp_path / "live") as store:
        assert store.versions.publish(WRITER, "docs", draft(1))[0].version == 2
    with opened(restored.data_dir) as store, pytest.raises(Unavailable, match="clock is behind"):
        store.versions.publish(WRITER, "docs", draft(1))
    with pytest.raises(Unavailable, match="clock is behind"):
        restore(restored, backup)
    shutil.copy(backup, tmp_path / "registry.db")
    with pytest.raises(Unavailable, match="clock is behind"):
        opened(tmp_path)
    clock.now = Clock.now
    with opened(tmp_path) as store:  # The start that failed has not used the sign of a backup up.
        assert store.versions.publish(WRITER, "docs", draft(1))[0].version > 1_000_000


def test_a_backup_taken_during_writes_is_whole(tmp_path):
    settings, copy = Settings(data_dir=tmp_path / "live"), tmp_path / "registry.db"
    writing, copied = threading.Event(), threading.Event()

    def keep_writing():
        written, is_last = 0, False
        while not is_last:
            is_last = copied.is_set()
            store.versions.publish(WRITER, "docs", draft(written % 256))
            written += 1
            writing.set()
        return written

    with opened(settings.data_dir) as store, ThreadPoolExecutor(1) as pool:
        writer = pool.submit(keep_writing)
        try:
            assert writing.wait(60)
            back_up(settings, copy)
        finally:
            copied.set()
        written, live = writer.result(), store.catalog.describe(READER, "docs").versions
    with opened(tmp_path) as restored:
        records = restored.catalog.describe(READER, "docs").versions
        assert 0 < len(records) < written == len(live)
        assert records == live[: len(records)]
        assert all(restored.versions.definition(record).fingerprint == record.fingerprint for record in records)
    with closing(sqlite3.connect(copy)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    with pytest.raises(Conflict):
        back_up(settings, copy)
    with pytest.raises(NotFound):
        back_up(Settings(data_dir=tmp_path / "absent"), tmp_path / "other.db")
