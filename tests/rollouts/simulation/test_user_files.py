"""A tracker's file imports its neighbours, whatever they are called."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import humanscore
from rollouts.files import read_rollout
from tests.support import make_reference

NAMES = ["db", "render", "rm", "rollouts", "annotate", "yaml", "gains"]
TRACKER = """
from rollouts.simulation import load_policy
from {name} import KP

class Mine:
    kp, kd = 300, 8

    def __init__(self, reference, policy):
        from helper import through_helper
        self.joints, self.found = reference.qpos[:, 7:], [KP, through_helper()]

    def step(self, frame, qpos, qvel):
        import importlib, rollouts.simulation, {name}
        from rollouts.g1 import JOINTS
        assert rollouts.simulation.load_policy is load_policy and len(JOINTS) == 29
        return [*self.found, {name}.KP, importlib.import_module("{name}").KP], self.joints[frame]
"""


def lay_out(folder, name, value, form="{}.py"):
    (folder / form.format(name)).parent.mkdir(parents=True, exist_ok=True)
    (folder / form.format(name)).write_text(f"KP = {value}\n")
    (folder / "helper.py").write_text(f"def through_helper():\n    from {name} import KP\n    return KP\n")
    (folder / "mine.py").write_text(TRACKER.format(name=name))
    for seed in range(2):
        np.savez(folder / f"motion_{seed}.npz", qpos=make_reference(seed, 3), fps=50)


def found(folder):
    tracker = f"{folder}/mine.py:Mine"
    result = humanscore.simulate(folder / "motion_0.npz", tracker=tracker, out=folder / "out", jobs=1)
    assert not result.refused
    return set(read_rollout(result.files[0]).signals["action"].ravel())


@pytest.mark.parametrize("form", ["{}.py", "{}/__init__.py"])
@pytest.mark.parametrize("name", NAMES)
def test_a_neighbour_wins_while_the_tracker_runs_and_no_longer(name, form, tmp_path):
    lay_out(tmp_path, name, 7, form)
    before, path = {each: sys.modules.get(each) for each in (*NAMES, "helper")}, list(sys.path)
    assert found(tmp_path) == {7}
    assert {each: sys.modules.get(each) for each in before} == before
    assert sys.path == path


@pytest.mark.parametrize("name", ["db", "rollouts", "gains"])
def test_a_folder_of_modules_needs_no_init(name, tmp_path):
    lay_out(tmp_path, name, 7, "{}/utils.py")
    for file in ("mine.py", "helper.py"):
        text = (tmp_path / file).read_text().replace(f"from {name} import", f"from {name}.utils import")
        (tmp_path / file).write_text(text.replace(f'{name}.KP, importlib.import_module("{name}").KP', ""))
    assert found(tmp_path) == {7}
    for module in ("gains", "gains.utils"):
        sys.modules.pop(module, None)


def test_each_tracker_has_its_own_neighbours_and_sees_their_changes(tmp_path):
    lay_out(tmp_path / "first", "gains", 1)
    lay_out(tmp_path / "second", "gains", 2)
    assert [found(tmp_path / name) for name in ("first", "second", "first")] == [{1}, {2}, {1}]
    (tmp_path / "first/gains.py").write_text("KP = 30\n")
    assert found(tmp_path / "first") == {30}


def test_a_fault_in_a_neighbour_names_its_line(tmp_path):
    lay_out(tmp_path, "db", "1 / 0")
    with pytest.raises(humanscore.HumanScoreError, match=r"db\.py, line 1: ZeroDivisionError"):
        found(tmp_path)


SCRIPT = "import humanscore; humanscore.simulate('.', tracker='mine.py:Mine', out='out', jobs=2)"
COMMAND = ["-m", "humanscore", "simulate", ".", "--tracker", "mine.py:Mine", "--out", "out", "--jobs", "2"]


@pytest.mark.parametrize(("name", "arguments"), [("rollouts", COMMAND), ("db", ["-c", SCRIPT])])
def test_workers_started_beside_such_files_find_them_too(name, arguments, tmp_path):
    lay_out(tmp_path, name, 7)
    for other in ("render", "rm", "annotate"):
        (tmp_path / f"{other}.py").write_text("raise SystemExit('not to be imported')")
    subprocess.run([sys.executable, *arguments], cwd=tmp_path, check=True)
    actions = [read_rollout(path).signals["action"] for path in Path(tmp_path, "out").rglob("*.npz")]
    assert np.array_equal(actions, np.full((2, 3, 4), 7))
