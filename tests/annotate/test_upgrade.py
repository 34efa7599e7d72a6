"""Answers given before there was a log of them."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from db.copying import copy_database
from db.engine import Database
from db.workspace import DATABASE_FILE, URL_FILE, Workspace
from humanscore import Study
from tests.annotate.desk_support import Seat, standing, undo

ARCHIVE = Path(__file__).parents[1] / "released" / "format-0002.zip"
OLD_WORK = f"""
INSERT INTO annotators VALUES (90, 'ann', 'annotator', 0, 0, 2);
INSERT INTO labels
(label_id, pair_id, annotator_id, kind, verdict, swapped, origin, seconds, note, created_at)
VALUES ('{"a" * 32}', 1, 90, 'vote', 'b', 1, 'human', 6.5, 'a limp', 30),
       ('{"b" * 32}', 2, 90, 'vote', 'a', 0, 'human', 1e308, NULL, 10);
INSERT INTO tasks
(token, pair_id, annotator_id, kind, swapped, turn, state, answered_at, label_id, skip_reason)
VALUES ('{"1" * 32}', 1, 90, 'vote', 1, 1, 'voted', 30, '{"a" * 32}', NULL),
       ('{"2" * 32}', 2, 90, 'vote', 0, 2, 'voted', 10, '{"b" * 32}', NULL),
       ('{"3" * 32}', 3, 90, 'vote', 0, 3, 'skipped', 20, NULL, 'view');
"""


def test_they_stay_in_the_history_and_undo_in_order_of_time(tmp_path, database_url):
    shutil.unpack_archive(ARCHIVE, tmp_path)
    file = tmp_path / "workspace" / DATABASE_FILE
    with closing(sqlite3.connect(file)) as old:
        old.executescript(OLD_WORK)
    if database_url:
        with closing(Database(file)) as source, closing(Database(database_url)) as target:
            copy_database(source, target)
        file.rename(file.with_name(URL_FILE)).write_text(database_url)
    with closing(Workspace(file.parent)) as study:
        ann = Seat(study, "ann")
        ann.sync()
        shown = [(task["choice"], task["reason"], task["note"]) for task in ann.view["tasks"][:3]]
        assert shown == [("left", None, "a limp"), ("left", None, ""), (None, "view", "")]
        assert [label.seconds for label in standing(study, "ann")] == [6.5, None]
        for turn in (1, 3, 2):
            last = ann.view["undo"][-1]
            assert last["task"]["turn"] == turn
            ann.sync(undo({"task": last["task"]["id"], "label": last["label"]}))
        assert standing(study, "ann") == [] and ann.view["labelled"] == 0


def test_erasing_reaches_the_copy_that_an_upgrade_kept(tmp_path):
    shutil.unpack_archive(ARCHIVE, tmp_path)
    with closing(sqlite3.connect(tmp_path / "workspace" / DATABASE_FILE)) as database:
        database.executescript(OLD_WORK.replace("'ann'", "'PRIVATE'"))
    study, copy = Study(tmp_path / "workspace"), tmp_path / "workspace" / "backups" / "format-0002.db"
    assert b"PRIVATE" in copy.read_bytes() and b"a limp" in copy.read_bytes()
    alias = study.erase("PRIVATE")
    kept = b"".join(path.read_bytes() for path in copy.parent.iterdir())
    assert b"PRIVATE" not in kept and b"a limp" not in kept and alias.encode() in kept
