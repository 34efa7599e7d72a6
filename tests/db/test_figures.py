import shutil
from dataclasses import asdict
from pathlib import Path

from sqlalchemy import select

from db.tables import rollouts
from db.workspace import Workspace
from humanscore.study.additions import add_rollouts
from rollouts.clips import load_stored, stored_path
from rollouts.files import ReadOptions
from rollouts.metric_table import METRICS, PROTOCOLS, column
from rollouts.metrics import measure


def rows_of(study):
    with study.read() as connection:
        return connection.execute(select(rollouts).order_by(rollouts.c.id)).mappings().all()


def test_a_migration_measures_again_and_waits_for_lost_files(tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "released/format-0002.zip", tmp_path)
    paths = sorted((tmp_path / "workspace/rollouts").glob("*/*.safetensors"))
    stored = {path.stem: load_stored(path) for path in paths}
    paths[0].unlink()
    paths[1].write_bytes(paths[1].read_bytes()[:100])
    paths[2].write_bytes(paths[2].read_bytes()[:-400] + bytes(400))
    study = Workspace(tmp_path / "workspace")
    waiting = [row for row in rows_of(study) if row["joints"] is None]
    assert {row["content_id"] for row in waiting} == {path.stem for path in paths[:3]}
    assert all(row["mpjpe"] > 0 and row["foot_slip"] is None for row in waiting)

    for row in waiting:
        add_rollouts(study, [stored[row["content_id"]]], ReadOptions(tracker=row["tracker"], motion="again"))
    for row in rows_of(study):
        for protocol in PROTOCOLS:
            expected = asdict(measure(load_stored(stored_path(study.rollouts, row["content_id"])), protocol))
            for name in ("success", "frames_executed", "failed_at", *METRICS):
                assert row[column(name, protocol)] == expected[name]
