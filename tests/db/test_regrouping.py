import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from db.tables import models, motions
from db.workspace import DATABASE_FILE, Workspace
from rollouts.clips import store
from rollouts.duplicates import find_landmarks
from rollouts.rollout import Rollout
from tests.labelling import table_rows
from tests.rollouts.test_duplicates import played_at
from tests.support import make_reference


def test_migrating_joins_a_test_motion_to_its_faster_twin_in_train(tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "released/format-0002.zip", tmp_path)
    root, original, twins = tmp_path / "workspace", make_reference(99, 250), []
    with closing(sqlite3.connect(root / DATABASE_FILE)) as database, database:
        for side, poses in (("train", original), ("test", played_at(original, 1.2))):
            twins += database.execute("SELECT id FROM motions WHERE side = ?", [side]).fetchone()
            content_id = store(Rollout(poses, poses), root / "rollouts").stem
            database.execute("UPDATE motions SET reference = ? WHERE id = ?", [content_id, twins[-1]])
            points = find_landmarks(poses).tobytes()
            database.execute("UPDATE landmarks SET points = ? WHERE motion_id = ?", [points, twins[-1]])
    study = Workspace(root)
    rows = table_rows(study, motions)
    assert {(row.source_group, row.side) for row in rows if row.id in twins} == {(min(twins), "train")}
    assert len({row.source_group for row in rows}) == len(rows) - 1
    assert [model.stale for model in table_rows(study, models)] == [True]
