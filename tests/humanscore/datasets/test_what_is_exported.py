"""What no export may hold or leave behind, and the robot that each records."""

import json
import signal
import subprocess
import sys

import pandas as pd
import pytest
from sqlalchemy import Double, Integer, insert

from db.label_tables import recruitments, recruits
from db.tables import rollouts
from db.workspace import Workspace
from humanscore import Study
from humanscore.datasets.imports import import_labels
from rollouts.clips import stored_path
from rollouts.robots import load_robot
from rollouts.robots.kept import keep_robot
from rollouts.utils.atomic import atomic_output
from rollouts.utils.errors import HumanScoreError
from tests.humanscore.datasets.studies import HEADER, give, read_csv, standing, take
from tests.labelling import table_rows
from tests.rollouts.readers.samples import standing_still

ROWS = ["motion_000,0,steady,shaky,left,al", "motion_001,0,steady,wobbly,right,al"]


@pytest.mark.parametrize("file_format", ["hf", "humantracker"])
def test_a_damaged_rollout_is_never_exported(study, tmp_path, file_format):
    take(study, *ROWS)
    path = stored_path(study.rollouts, standing(study)[1]["on_right"])
    path.write_bytes(path.read_bytes()[:-64] + bytes(64))
    with pytest.raises(HumanScoreError, match="damaged, 1 stored rollout: wobbly on motion_001"):
        give(study, "out", format=file_format)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["rollouts", "study", "typed.csv"]


def test_retired_pairs_and_rollouts_are_in_no_export(study):
    take(study, *ROWS)
    Study(study).retire(rollout="wobbly/motion_001")
    result = Study(study).export_labels(study.root.parent / "a.csv")
    assert result.left_out == {"labels on retired pairs": 1}
    folder = give(study, "out", format="hf")
    tables = [pd.read_csv(result.path), pd.read_csv(give(study, "b.csv", by="pair"))]
    tables += [
        pd.read_parquet(folder / "labels.parquet"),
        pd.read_json(folder / "rollouts.jsonl", lines=True),
    ]
    assert [set(table["motion"]) for table in tables] == [{"motion_000"}] * 4


_STOPPED = """
import os, sys
from humanscore.cli import main
from humanscore.datasets.hf import writer
writer.dataset_card = lambda *_: os.kill(os.getpid(), int(os.environ["STOP"]))
main()
"""


def test_a_stopped_export_leaves_nothing_behind(study, tmp_path, monkeypatch):
    take(study, *ROWS)
    monkeypatch.setenv("STOP", str(int(signal.SIGTERM)))
    arguments = ["export", tmp_path / "out", "--format", "hf", "-w", study.root]
    assert subprocess.run([sys.executable, "-c", _STOPPED, *arguments], check=False).returncode == 130
    assert sorted(path.name for path in tmp_path.iterdir()) == ["rollouts", "study", "typed.csv"]


def test_the_next_export_clears_a_killed_one_and_spares_a_running_one(study, tmp_path, monkeypatch):
    take(study, *ROWS)
    monkeypatch.setenv("STOP", str(int(signal.SIGKILL)))
    arguments = ["export", tmp_path / "out", "--format", "hf", "-w", study.root]
    with atomic_output(tmp_path / "slow.csv") as running:
        running.write_text("kept")
        subprocess.run([sys.executable, "-c", _STOPPED, *arguments], check=False)
        assert any(path.is_dir() for path in tmp_path.glob(".partial-*"))
        give(study, "other.csv")
    assert not list(tmp_path.glob(".*"))
    assert (tmp_path / "slow.csv").read_text() == "kept"


def test_recruits_get_pseudonyms_by_default(study):
    take(study, f"{ROWS[0]},fine", "motion_000,0,steady,shaky,left,5f3a9c,mail me", header=f"{HEADER},note")
    with study.write() as connection:
        for table in (recruitments, recruits):
            blank = {c.name: 1 if isinstance(c.type, Integer | Double) else "" for c in table.c}
            connection.execute(insert(table), blank | {"annotator_id": 2})
    al, recruit = read_csv(path := give(study, "a.csv"))
    assert (al["annotator"], al["note"], recruit["note"]) == ("al", "fine", "")
    assert recruit["annotator"].startswith("annotator-")
    assert import_labels(study, path).skipped == {"known": 2}
    assert "5f3a9c" not in give(study, "a.jsonl").read_text()
    assert "5f3a9c" not in set(
        pd.read_parquet(give(study, "out", format="hf") / "labels.parquet")["annotator"]
    )
    assert read_csv(give(study, "b.csv", names=True))[1]["annotator"] == "5f3a9c"


@pytest.mark.parametrize("built_in", [True, False])
def test_exports_record_their_robot_and_imports_check_it(study, tmp_path, built_in):
    robot = load_robot("h1")
    if not built_in:
        keep_robot(robot, tmp_path / "own")
        description = tmp_path / "own/robot.yaml"
        description.write_text(description.read_text().replace("name: h1", "name: mine"))
        robot = load_robot(description)
    poses = standing_still(robot)
    other = Study(tmp_path / "other")
    for number, tracker in enumerate("ab"):
        arrays = {"qpos": poses + 0.001 * number, "ref_qpos": poses, "fps": 50}
        assert other.add(arrays, tracker=tracker, motion="stand", robot=None if number else robot).added == 1
    assert "robot g1" in str(other.add(tmp_path / "rollouts/steady").refused[0])
    take(other.workspace, "stand,0,a,b,left,al")
    table, folder = give(other.workspace, "a.jsonl"), give(other.workspace, "out", format="hf")
    assert json.loads(table.read_text())["robot"] == robot.name
    assert f"robot {robot.name}" in (folder / "README.md").read_text()
    for path in (table, folder):
        with pytest.raises(HumanScoreError, match=f"the robot {robot.name}.* g1"):
            import_labels(study, path)
    with pytest.raises(HumanScoreError, match=f"robot {robot.name}, but HumanTracker's layout is for g1"):
        give(other.workspace, "theirs", format="humantracker")
    import_labels(copy := Workspace(tmp_path / "copy", create=True), folder)
    assert (copy.robot.name, copy.robot.joints) == (robot.name, robot.joints)
    assert [row.content_id for row in table_rows(copy, rollouts)] == [
        row.content_id for row in table_rows(other.workspace, rollouts)
    ]
