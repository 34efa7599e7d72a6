"""The bundled rollouts, and the script that makes their motions."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from sqlalchemy import func, select

import humanscore
from db.tables import motions
from db.workspace import Workspace
from demo_motions.references import write_references
from demo_motions.tracking import VARIANTS
from humanscore.study.additions import add_rollouts
from rollouts.files import find_rollouts, read_rollout
from rollouts.g1 import FAMILIES, FPS
from rollouts.metrics import measure
from rollouts.motions import find_motions, read_motion
from rollouts.simulation.world import World

BUNDLED = Path(humanscore.__file__).with_name("demo_rollouts")


def test_they_are_small_and_show_jitter_slips_and_falls():
    files = find_rollouts([BUNDLED])
    assert sum(file.stat().st_size for file in files) <= 6_000_000
    rollouts = [read_rollout(file) for file in files]
    assert not any(rollout.warnings for rollout in rollouts)
    cells = Counter((rollout.tracker, rollout.family) for rollout in rollouts)
    assert cells == {(tracker, family): 7 for tracker in VARIANTS for family in FAMILIES}
    results = [(rollout.tracker, measure(rollout)) for rollout in rollouts]
    assert 0.7 < np.mean([metrics.success for _, metrics in results]) < 0.95

    def typical(tracker, diagnostic):
        return np.median([getattr(each, diagnostic) or 0 for name, each in results if name == tracker])

    assert typical("wbc_noisy", "joint_jerk") > 4 * typical("wbc", "joint_jerk")
    assert typical("wbc_slippery", "foot_slip") > 2 * typical("wbc", "foot_slip")


def test_each_motion_is_a_source_group_of_its_own(tmp_path):
    workspace = Workspace(tmp_path, create=True)
    add_rollouts(workspace, find_rollouts([BUNDLED / "wbc"]))
    with workspace.read() as connection:
        assert connection.scalar(select(func.count(motions.c.source_group.distinct()))) == 28
    workspace.close()


def test_the_script_gives_their_references_which_are_smooth_and_on_the_floor(tmp_path):
    write_references(tmp_path)
    written = [read_motion(file) for file in find_motions([tmp_path])]
    assert len(written) == 28
    world = World(np.zeros((3, 29)))
    for motion in written:
        bundled = read_rollout(BUNDLED / "wbc" / motion.family / f"{motion.name}.npz")
        assert np.abs(motion.qpos - bundled.ref_qpos).max() < 2e-3, motion.name
        assert np.abs(np.diff(motion.qpos[:, 7:], axis=0)).max() * FPS < 15, motion.name
        for pose in motion.qpos[::10] if motion.family != "HighlyDynamic" else motion.qpos[[0, -1]]:
            world.qpos[:] = pose
            assert world.clearance() == pytest.approx(0, abs=0.025), motion.name
