"""Damage is refused by name, and SQLite is used only in the ways that it supports."""

import shutil
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pytest
from filelock import FileLock, Timeout

from db.engine import WRITE_LOCK_FILE
from db.settings import get_setting, set_setting
from db.workspace import DATABASE_FILE, Workspace
from tests.labelling import all_pairs


def zero_some(path, start=3000):
    with path.open("r+b") as file:
        file.seek(start)
        file.write(bytes(4096))


@pytest.mark.parametrize(
    "damage", [lambda path: path.unlink(), lambda path: path.write_bytes(path.read_bytes()[:-4]), zero_some]
)
def test_a_damaged_rollout_stops_backup_and_restore_until_it_is_added_again(study, tmp_path, cli, damage):
    pair = all_pairs(study)[0]
    damage(study.clips(pair)[0].path)
    copy = tmp_path / "copy"
    for command in (["backup", copy, "-w", study.root], ["restore", study.root, "-w", copy]):
        assert f"{pair.tracker_a} on {pair.motion}" in cli(*command, ok=False).stderr
        assert not copy.exists()
    cli("add", tmp_path / "rollouts", "-w", study.root)
    cli("backup", copy, "-w", study.root)


@pytest.mark.parametrize("size", [0, 4096, 20_000, None])
def test_a_lost_database_is_never_taken_for_an_empty_study(study, tmp_path, cli, size):
    study.close()
    file = study.root / DATABASE_FILE
    file.unlink() if size is None else file.write_bytes(file.read_bytes()[:size])
    for command in (["add", tmp_path / "rollouts"], ["backup", tmp_path / "copy"], ["invite", "someone"]):
        assert str(study.root) in cli(*command, "-w", study.root, ok=False).stderr
    assert (file.stat().st_size if file.exists() else None) == size


def test_a_zeroed_index_stops_a_backup(study, tmp_path, cli):
    study.close()
    with closing(sqlite3.connect(study.root / DATABASE_FILE)) as database:
        (page,) = database.execute("SELECT rootpage FROM sqlite_master WHERE name = 'gold_pairs'").fetchone()
    zero_some(study.root / DATABASE_FILE, (page - 1) * 4096)
    assert DATABASE_FILE in cli("backup", tmp_path / "copy", "-w", study.root, ok=False).stderr


def test_no_other_process_can_write_until_a_commit_and_its_checkpoint_are_over(study, monkeypatch):
    dialect, free = study.database.engine.dialect, []

    def is_free():
        try:
            with FileLock(study.root / WRITE_LOCK_FILE, timeout=0):
                return True
        except Timeout:
            return False

    def commit(connection):
        connection.commit()
        free.append(is_free())

    monkeypatch.setattr(dialect, "do_commit", commit)
    with study.write() as connection:
        set_setting(connection, "filler", "x" * 5_000_000)  # Past the 1,000 pages that start a checkpoint.
    assert (free, is_free()) == ([False], True)
    assert (study.root / DATABASE_FILE).stat().st_size > 5_000_000


def test_a_study_that_moves_to_a_network_disk_and_back_changes_its_journal(study, tmp_path, monkeypatch):
    def journal(root):
        with closing(Workspace(root)) as workspace:
            with workspace.write() as connection:
                set_setting(connection, "opened", get_setting(connection, "opened", 0) + 1)
            with workspace.read() as connection:
                mode = connection.exec_driver_sql("PRAGMA journal_mode").scalar()
                return mode, get_setting(connection, "opened")

    disks = [
        SimpleNamespace(mountpoint="/", fstype="ext4"),
        SimpleNamespace(mountpoint=str(tmp_path / "nfs"), fstype="nfs4"),
    ]
    monkeypatch.setattr("psutil.disk_partitions", lambda all: disks)
    study.close()
    assert journal(study.root) == ("wal", 1)
    assert journal(shutil.move(study.root, tmp_path / "nfs")) == ("delete", 2)
    assert journal(tmp_path / "nfs") == ("delete", 3)
    assert journal(shutil.move(tmp_path / "nfs", tmp_path / "home")) == ("wal", 4)
