"""Generated rollouts, and ways to run the product, for any test."""

import os
import subprocess
import sys
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
import pytest

from db.backup import create_workspace
from db.workspace import DATABASE_FILE, Workspace
from humanscore.study.additions import add_rollouts
from humanscore.study.pairs import add_balanced_pairs
from rollouts.files import find_rollouts, write_rollout
from rollouts.g1 import FAMILIES, FPS
from rollouts.rollout import Rollout

SOAK = bool(os.environ.get("HUMANSCORE_SOAK"))
BRIEF = {"epochs": 2, "min_steps": 0, "spoiled_pairs": 57, "curve_points": 1}
"""Settings for a test that needs every stage of training, and no good model."""
TRACKERS = {"steady": 0.002, "wobbly": 0.01, "shaky": 0.03}
LEG, ARM = [-0.2, 0, 0, 0.4, -0.2, 0], [0.2, 0.3, 0, 1.0, 0, 0, 0]
STANDING = np.array([0, 0, 0.778, 1, 0, 0, 0, *LEG, *LEG, 0, 0, 0, *ARM, 0.2, -0.3, *ARM[2:]])


def unavailable(reason):
    """Skip for want of a browser, a server or real data; in CI, fail."""
    if os.environ.get("HUMANSCORE_REQUIRE_ALL"):
        pytest.fail(reason)
    pytest.skip(reason)


def make_reference(seed, frames=100):
    """A standing G1 that sways and waves in its own way for each seed."""
    rng = np.random.default_rng(seed)
    time = np.arange(frames)[:, None] / FPS
    size = np.r_[np.full(12, 0.04), np.full(17, 0.25)]
    qpos = np.tile(STANDING, (frames, 1))
    qpos[:, 7:] += size * np.sin(2 * np.pi * (rng.uniform(0.2, 1.0, 29) * time + rng.random(29)))
    qpos[:, :2] += time * rng.uniform(-0.1, 0.1, 2)
    return qpos.astype(np.float32)


def make_rollout(seed=0, frames=100, tracker="steady", noise=None, fall_at=None, family="Daily", motion=None):
    """A generated rollout: the reference plus jitter, lying on its face from `fall_at` on."""
    reference = make_reference(seed, frames)
    rng = np.random.default_rng([seed, zlib.crc32(tracker.encode())])
    qpos = reference.copy()
    qpos[:, 7:] += rng.normal(0, TRACKERS.get(tracker, 0.01) if noise is None else noise, (frames, 29))
    if fall_at is not None:
        done = np.clip((np.arange(frames) - fall_at + 15) / 15, 0, 1)
        qpos[:, 2] -= 0.68 * done
        qpos[:, 3], qpos[:, 5] = np.cos(done * np.pi / 4), np.sin(done * np.pi / 4)
    motion = motion or f"motion_{seed:03}"
    return Rollout(qpos, reference, tracker=tracker, family=family, motion=motion, source=motion)


def save_rollout(rollout, folder):
    path = folder / rollout.tracker / rollout.family / f"{rollout.motion}.npz"
    write_rollout(rollout, path)
    return path


def make_rollouts(folder, motions=4, frames=60, trackers=TRACKERS, families=FAMILIES):
    """Write each tracker's rollout of each motion under `folder`, and return it."""
    for seed in range(motions):
        for tracker in trackers:
            save_rollout(make_rollout(seed, frames, tracker, family=families[seed % len(families)]), folder)
    return folder


@cache
def _empty_database():
    """The migrations take longer than most tests, so they run once."""
    with TemporaryDirectory() as folder:
        create_workspace(Path(folder, "study")).close()
        return Path(folder, "study", DATABASE_FILE).read_bytes()


def empty_workspace(root):
    root.mkdir(parents=True, exist_ok=True)
    (root / DATABASE_FILE).write_bytes(_empty_database())
    return Workspace(root)


def make_study(folder, pairs=1000, url=None, **rollouts):
    """A workspace in `folder`/study with pairs of the rollouts generated in `folder`/rollouts."""
    workspace = create_workspace(folder / "study", url) if url else empty_workspace(folder / "study")
    intake = add_rollouts(workspace, find_rollouts([make_rollouts(folder / "rollouts", **rollouts)]))
    assert not intake.refused
    add_balanced_pairs(workspace, pairs)
    return workspace


def command(*arguments):
    return [sys.executable, "-P", "-m", "humanscore", *map(str, arguments)]


def run(*arguments, ok=True, **options):
    """Run the command line in a new process. It must succeed or fail as `ok` says, with no traceback."""
    result = subprocess.run(command(*arguments), capture_output=True, text=True, check=False, **options)
    assert "Traceback" not in result.stderr, result.stderr
    assert (result.returncode == 0) == ok, result.stdout + result.stderr
    return result


def kill_tree(process):
    """Each is stopped before its children are listed, so that none can start an orphan meanwhile."""
    with suppress(psutil.NoSuchProcess):
        process.suspend()
        for child in process.children():
            kill_tree(child)
        process.kill()
