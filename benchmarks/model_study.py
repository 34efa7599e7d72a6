"""The simulated study that the model benchmarks share. It is made once, in the user's cache folder."""

import os
import sqlite3
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from platformdirs import user_cache_path

sys.path.append(str(Path(__file__).parents[1]))

from db.groups import source_groups
from db.workspace import DATABASE_FILE, Workspace
from demo_motions.references import write_references
from humanscore.study.additions import add_rollouts
from humanscore.study.groups import ensure_sides
from rm.evaluation.judges import utility
from rollouts.clips import Clip
from rollouts.files import ReadOptions, find_rollouts
from rollouts.motions import find_motions
from rollouts.simulation.batch import Simulation, simulate_files
from rollouts.simulation.conditions import Conditions
from rollouts.simulation.tracker import TrackerSource
from rollouts.utils.errors import HumanScoreError

CACHE = user_cache_path("humanscore") / "model-benchmarks"
ROLLOUTS = CACHE / "rollouts"
POLICIES = {"twist2": "twist2/twist2_1017_25k.onnx", "wbc": "wbc/policy.onnx"}
VARIANTS = {
    "plain": Conditions(),
    "noisy": Conditions(noise=0.05),
    "wild": Conditions(noise=0.12, seed=1),
    "late": Conditions(delay=20),
    "slippery": Conditions(friction=0.3),
    "worn": Conditions(noise=0.03, delay=10, friction=0.5, seed=2),
}


def simulated_study() -> Workspace:
    """Two policies under six conditions, on the real and the authored motions. Split, with no pairs."""
    workspace = Workspace(CACHE / "study", create=True)
    if not (CACHE / "complete").exists():
        _simulate(Path(os.environ["HUMANSCORE_TEST_DATA"]))
        for error in add_rollouts(workspace, find_rollouts([ROLLOUTS])).refused:
            raise error
        with workspace.write() as connection:
            ensure_sides(connection, source_groups(connection))
        workspace.features.mkdir(exist_ok=True)
        (CACHE / "complete").touch()
    return workspace


def copy_study(folder: Path) -> Workspace:
    """A copy of that study with its own pairs, labels and models. Rollouts and features are shared."""
    study = simulated_study()
    folder.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(study.root / DATABASE_FILE)) as source:
        source.execute("VACUUM INTO ?", [str(folder / DATABASE_FILE)])
    for shared in (study.rollouts, study.features):
        (folder / shared.name).symlink_to(shared)
    study.close()
    return Workspace(folder)


@contextmanager
def scratch_study() -> Iterator[Workspace]:
    """`copy_study` in a temporary folder."""
    with tempfile.TemporaryDirectory() as folder, closing(copy_study(Path(folder))) as workspace:
        yield workspace


def true_utilities(clips: list[Clip], judge: str) -> dict[Clip, float]:
    """What the judge thinks of each clip, without its noise."""
    return {clip: utility(clip.load(), judge) for clip in set(clips)}


def _simulate(data: Path) -> None:
    write_references(CACHE / "references")
    sources = {
        data / "motions/twist2": ReadOptions(),
        data / "motions/g1-moves": ReadOptions(fps=60, quat="xyzw"),
        data / "motions/protomotions": ReadOptions(fps=30, quat="wxyz"),
        CACHE / "references": ReadOptions(),
    }
    for policy, file in POLICIES.items():
        tracker = TrackerSource.parse(policy, data / "policies" / file)
        for variant, conditions in VARIANTS.items():
            for folder, reading in sources.items():
                simulation = Simulation(tracker, ROLLOUTS, f"{policy}_{variant}", conditions, reading=reading)
                for outcome in simulate_files([simulation], find_motions([folder])):
                    if isinstance(outcome, HumanScoreError):
                        raise outcome
