import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import inspect, text

import db.workspace
from db.backup import copy_workspace, create_workspace
from db.engine import Database
from db.schema import VERSIONS, stored_version, upgrade
from db.settings import get_setting, set_setting
from db.tables import metadata
from db.workspace import DATABASE_FILE, URL_FILE, Workspace
from rollouts.utils.errors import HumanScoreError
from tests.labelling import all_pairs, label_pairs, prefer, table_rows
from tests.support import make_study


@pytest.fixture
def older(tmp_path, database_url):
    """The database of a workspace in `tmp_path` that is one version behind, with one setting."""
    if database_url:
        (tmp_path / URL_FILE).write_text(database_url)
    database = Database(database_url or tmp_path / DATABASE_FILE)
    database.prepare()
    with database.write() as connection:
        upgrade(connection, VERSIONS[-2])
        set_setting(connection, "kept", {"value": 1})
    return database


def test_migrations_build_the_tables_that_the_code_uses(tmp_path, database_url):
    with create_workspace(tmp_path / "w", database_url).read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_a_migration_backs_up_first(tmp_path, older):
    with ThreadPoolExecutor(3) as pool:
        workspace, *_ = pool.map(Workspace, [tmp_path] * 3)
    (backup,) = (tmp_path / "backups").glob("*.db")
    for database, version in ((workspace.database, VERSIONS[-1]), (Database(backup), VERSIONS[-2])):
        with database.read() as connection:
            assert (stored_version(connection), get_setting(connection, "kept")) == (version, {"value": 1})


def test_a_failed_migration_leaves_the_old_version_whole(tmp_path, older, monkeypatch):
    def fails_at_the_end(connection):
        upgrade(connection)
        raise KeyboardInterrupt

    with older.read() as connection:
        tables = inspect(connection).get_table_names()
    monkeypatch.setattr(db.workspace, "upgrade", fails_at_the_end)
    with pytest.raises(KeyboardInterrupt):
        Workspace(tmp_path)
    with older.read() as connection:
        assert (stored_version(connection), inspect(connection).get_table_names()) == (VERSIONS[-2], tables)


def test_a_newer_workspace_is_refused_untouched(study, tmp_path, cli):
    with study.write() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    study.close()

    def content():
        return {path: path.read_bytes() for path in study.root.rglob("*") if path.is_file()}

    before = content()
    for command in (["status"], ["add", tmp_path / "rollouts"], ["pair"]):
        assert "newer humanscore" in cli(*command, "-w", study.root, ok=False).stderr
    assert content() == before


def test_a_file_that_is_no_database_gives_a_message(tmp_path, cli):
    (tmp_path / DATABASE_FILE).write_text("some notes " * 100)
    assert "not a database" in cli("status", "-w", tmp_path, ok=False).stderr


def test_writers_take_turns(tmp_path, database_url):
    create_workspace(tmp_path / "w", database_url)

    def count_up(_):
        workspace = Workspace(tmp_path / "w")
        for _ in range(10):
            with workspace.write() as connection:
                set_setting(connection, "count", get_setting(connection, "count", 0) + 1)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(count_up, range(4)))
    with Workspace(tmp_path / "w").read() as connection:
        assert get_setting(connection, "count") == 40


def test_a_backup_taken_during_labelling_restores(tmp_path, database_url, cli):
    study = make_study(tmp_path, url=database_url)
    prefer(study, ["steady", "wobbly", "shaky"])
    done = threading.Event()

    def keep_labelling():
        for turn in range(2000):
            label_pairs(study, dict.fromkeys(range(1, 13), "a"), f"annotator {turn}")
            if done.wait(0.005):
                return

    with ThreadPoolExecutor(1) as pool:
        labelling = pool.submit(keep_labelling)
        cli("backup", tmp_path / "backup", "-w", study.root)
        done.set()
        labelling.result()
    every_label, pairs = table_rows(study), all_pairs(study)
    shutil.rmtree(study.root)
    cli("restore", tmp_path / "backup", "-w", tmp_path / "restored")
    restored = Workspace(tmp_path / "restored")
    saved = table_rows(restored)
    assert len(saved) >= 12 and len(saved) % 12 == 0
    assert saved == every_label[: len(saved)]
    assert all_pairs(restored) == pairs
    assert all(clip.load().content_id == clip.path.stem for pair in pairs for clip in restored.clips(pair))
    assert "never overwritten" in cli("restore", tmp_path / "backup", "-w", restored.root, ok=False).stderr


def test_a_study_moves_to_postgres_and_goes_on(study, tmp_path, postgres_url, cli):
    prefer(study, ["steady", "wobbly", "shaky"])
    cli("restore", study.root, "--database", postgres_url, "-w", tmp_path / "moved")
    moved = Workspace(tmp_path / "moved")
    assert all(table_rows(moved, table) == table_rows(study, table) for table in metadata.sorted_tables)
    label_pairs(moved, {1: "a"}, "second")
    assert json.loads(cli("status", "--json", "-w", moved.root).stdout)["labels"] == 13
    assert not (moved.root / DATABASE_FILE).exists()
    with pytest.raises(HumanScoreError, match="not empty"):
        copy_workspace(study, tmp_path / "again", postgres_url)
    assert not (tmp_path / "again").exists()


def test_a_bad_database_url_gives_a_message_without_its_password(tmp_path, postgres_url, cli):
    absent = postgres_url.replace("@", ":hunter2@") + "_absent"
    for url in (absent, "mysql://user:hunter2@localhost/study", "hunter2"):
        assert "hunter2" not in cli("init", "--database", url, "-w", tmp_path / "w", ok=False).stderr
    assert not (tmp_path / "w").exists()


def test_sqlite_on_a_network_disk_is_kept_to_one_machine(study, monkeypatch):
    disks = [
        SimpleNamespace(mountpoint="/", fstype="ext4"),
        SimpleNamespace(mountpoint=str(study.root), fstype="nfs4"),
    ]
    monkeypatch.setattr("psutil.disk_partitions", lambda all: disks)
    study.close()
    Workspace(study.root)
    Workspace(study.root)
    monkeypatch.setattr("platform.node", lambda: "another machine")
    with pytest.raises(HumanScoreError, match="PostgreSQL"):
        Workspace(study.root)
