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

import humanscore
from db.groups import source_groups
from db.workspace import DATABASE_FILE, Workspace
from demo_motions.references import write_references
from humanscore.study.additions import add_rollouts
from humanscore.study.groups import ensure_splits
from rm.evaluation.judges import utility
from rollouts.clips import Clip
from rollouts.files import find_rollouts

CACHE = user_cache_path("humanscore") / "model-study"
ROLLOUTS = CACHE / "rollouts"
CONDITIONS = {
    "noisy": {"noise": 0.05},
    "wild": {"noise": 0.12, "seed": 1},
    "late": {"delay": 20},
    "slippery": {"friction": 0.3},
    "worn": {"noise": 0.03, "delay": 10, "friction": 0.5, "seed": 2},
}
POLICIES = {
    "twist2": ("noisy", "late"),
    "twist2-20k": ("slippery",),
    "wbc": ("late", "noisy"),
    "wbc-zest": ("worn",),
    "wbc-066ab15": ("slippery",),
    "wbc-6d8e0eb": ("wild",),
    "wbc-history10": ("worn",),
}
"""Each is run as it is, and under these conditions."""


def simulated_study() -> Workspace:
    """Seven real policies and nine variants, on the real and the authored motions. Split, with no pairs."""
    workspace = Workspace(CACHE / "study", create=True)
    if not (CACHE / "complete").exists():
        if not (CACHE / "simulated").exists():
            _simulate(Path(os.environ["HUMANSCORE_TEST_DATA"]))
            (CACHE / "simulated").touch()
        for error in add_rollouts(workspace, find_rollouts([ROLLOUTS])).refused:
            raise error
        with workspace.write() as connection:
            ensure_splits(connection, source_groups(connection))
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


def policy_file(policy: str) -> Path:
    """The weights of one of `POLICIES`."""
    return next(Path(os.environ["HUMANSCORE_TEST_DATA"], "policies", policy).glob("*.onnx"))


def _simulate(data: Path) -> None:
    write_references(CACHE / "references")
    sources = {
        data / "motions/twist2": {},
        data / "motions/g1-moves": {"fps": 60, "quat": "xyzw"},
        data / "motions/protomotions": {"fps": 30, "quat": "wxyz"},
        CACHE / "references": {},
    }
    for policy, variants in POLICIES.items():
        tracker, file = policy.partition("-")[0], policy_file(policy)
        for name, conditions in {policy: {}, **{f"{policy}_{v}": CONDITIONS[v] for v in variants}}.items():
            for folder, reading in sources.items():
                options = {"tracker": tracker, "policy": file, "out": ROLLOUTS, "name": name}
                for error in humanscore.simulate(folder, **options, **conditions, **reading).refused:
                    raise error
