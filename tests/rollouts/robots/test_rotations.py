import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from rollouts.g1 import JOINTS, OPPOSITE_KEYPOINT
from rollouts.robots.kinematics import body_poses
from rollouts.robots.mjcf import bare_model
from rollouts.robots.rotations import aligned, angular_velocity, heading, mirror_qpos, up_in_root, yaw_between

seeds = st.integers(0, 1000)


def any_poses(seed):
    rng = np.random.default_rng(seed)
    return np.hstack(
        [rng.normal(size=(5, 3)), Rotation.random(5, rng).as_quat(), rng.uniform(-1, 1, (5, 29))]
    )


def test_joint_names_are_the_models():
    assert [bare_model().joint(i).name for i in range(1, 30)] == [f"{name}_joint" for name in JOINTS]


@given(seeds)
def test_heading_and_up_match_scipy(seed):
    qpos = any_poses(seed)
    rotation = Rotation.from_quat(qpos[:, 3:7], scalar_first=True)
    forward = rotation.apply([1, 0, 0])
    np.testing.assert_allclose(heading(qpos), np.arctan2(forward[:, 1], forward[:, 0]))
    np.testing.assert_allclose(up_in_root(qpos), rotation.inv().apply([0, 0, 1]), atol=1e-12)


@given(seeds)
def test_mirroring_reflects_every_keypoint_and_undoes_itself(seed):
    qpos = any_poses(seed)
    reflected = body_poses(qpos).position[:, OPPOSITE_KEYPOINT] * [1, -1, 1]
    np.testing.assert_allclose(body_poses(mirror_qpos(qpos)).position, reflected, atol=1e-3)
    np.testing.assert_array_equal(mirror_qpos(mirror_qpos(qpos)), qpos)


@given(seeds)
def test_aligning_is_a_rigid_move_on_the_floor(seed):
    qpos, target = any_poses(seed), any_poses(seed + 1)[0]
    moved = aligned(qpos, target)
    np.testing.assert_allclose([*moved[0, :2], yaw_between(moved[0], target)], [*target[:2], 0], atol=1e-9)
    before, after = (body_poses(poses).position.reshape(-1, 3) for poses in (qpos, moved))
    np.testing.assert_allclose(after[:, 2], before[:, 2], atol=1e-9)
    np.testing.assert_allclose(*(np.linalg.norm(points - points[0], axis=1) for points in (before, after)))


@given(seeds)
def test_a_steady_spin_gives_its_angular_velocity(seed):
    rng = np.random.default_rng(seed)
    spin = rng.normal(0, 10, 3)
    turning = Rotation.random(rng=rng) * Rotation.from_rotvec(np.arange(6)[:, None] / 50 * spin)
    for ahead in (0, 1):
        np.testing.assert_allclose(angular_velocity(turning.as_matrix(), ahead), np.tile(spin, (6, 1)))
    assert not angular_velocity(turning.as_matrix()[:1]).any()


@given(seeds)
def test_no_other_turn_about_the_vertical_fits_better(seed):
    pose, other = any_poses(seed)[:2]
    own, theirs = Rotation.from_quat([pose[3:7], other[3:7]], scalar_first=True)
    turns = np.r_[yaw_between(pose, other), np.linspace(-np.pi, np.pi, 50)]
    left = (own.inv() * Rotation.from_rotvec(turns[:, None] * [0, 0, 1]) * theirs).magnitude()
    assert left[0] <= left.min() + 1e-9
