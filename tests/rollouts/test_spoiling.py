from dataclasses import replace

import numpy as np
import pytest

from rollouts.robots import load_robot
from rollouts.robots.kinematics import body_poses
from rollouts.robots.mjcf import bare_model
from rollouts.rollout import Rollout
from rollouts.spoiling import IMPOSSIBLE, KINDS, plainly_worse_copy, spoil
from tests.support import make_rollout

HONEST = make_rollout(frames=250)


def copies(kind, size=0.0, rollout=HONEST, **options):
    return [spoil(rollout, kind, size, np.random.default_rng(seed), **options) for seed in range(6)]


@pytest.mark.parametrize("kind", KINDS)
def test_a_copy_is_a_valid_rollout_that_its_seed_decides(kind):
    before = HONEST.qpos.copy()
    flipped = replace(HONEST, qpos=before.copy())
    flipped.qpos[1::2, 3:7] *= -1
    for copy, again in zip(copies(kind, 0.7), copies(kind, 0.7, flipped), strict=True):
        assert (copy.qpos.shape, copy.qpos.dtype) == (before.shape, np.float32)
        assert np.linalg.norm(copy.qpos[:, 3:7], axis=1) == pytest.approx(1, abs=1e-5)
        assert np.array_equal(copy.qpos, again.qpos)
        assert np.abs(copy.qpos - before).max() > 0.04
        assert copy.ref_qpos is HONEST.ref_qpos
    assert np.array_equal(HONEST.qpos, before)


def test_the_smallest_impossible_copies_are_still_plain_to_see():
    def soles(copy):
        return body_poses(copy.qpos).feet[-100:, :, 2].min(axis=1)

    assert all(np.median(soles(copy)) > 0.04 for copy in copies("floating"))
    assert all(np.median(soles(copy)) < -0.04 for copy in copies("sunk"))
    for kind, least in (("sliding", 0.2 / 50), ("jumping", 0.1)):
        for copy in copies(kind):
            assert np.linalg.norm(np.diff(copy.qpos - HONEST.qpos, axis=0), axis=1).max() > 0.99 * least
    for kind in IMPOSSIBLE:
        assert np.array_equal(copies(kind, from_reference=True)[0].qpos[:, 7:], HONEST.ref_qpos[:, 7:])


def test_no_copy_is_offered_where_it_would_not_be_plainly_worse():
    rng = np.random.default_rng(0)
    still = replace(HONEST, ref_qpos=HONEST.ref_qpos[[0] * 250])
    assert plainly_worse_copy(HONEST, "frozen", 1, rng)
    assert plainly_worse_copy(still, "frozen", 1, rng) is None
    for unfit in (make_rollout(fall_at=50), HONEST.window(0, 20), HONEST.window(200, 300)):
        assert plainly_worse_copy(unfit, "floating", 1, rng) is None


@pytest.mark.parametrize("name", ["h1", "t1"])
def test_every_kind_suits_other_robots(name):
    robot = load_robot(name)
    qpos = np.tile(bare_model(robot).qpos0, (100, 1))
    qpos[:, 2] -= body_poses(qpos, robot=robot).feet[0, :, 2].min()
    qpos[:, 7:] += 0.2 * np.sin(np.arange(100)[:, None] / 8 + np.arange(len(robot.joints)))
    honest = Rollout(qpos.astype(np.float32), qpos.astype(np.float32), robot=robot)
    for kind in KINDS:
        copy = plainly_worse_copy(honest, kind, 1, np.random.default_rng(1))
        assert copy.robot == robot, kind
        assert np.isfinite(copy.qpos).all()
