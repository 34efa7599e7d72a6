"""Quaternion order, joint order, units and the up axis, as motions and rollouts share them."""

from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import humanscore
from rollouts.files import ReadOptions, find_rollouts, read_rollout, rollout_from_arrays
from rollouts.g1 import JOINTS, OPPOSITE_JOINT
from rollouts.metrics import measure
from rollouts.motions import read_motion
from rollouts.robots.rotations import aligned, up_in_root
from rollouts.utils.errors import HumanScoreError
from tests.rollouts.readers.samples import (
    ISAAC,
    XYZW,
    assert_same_poses,
    save,
    save_csv,
    turned,
    waving,
    with_joints,
)

QPOS = waving()


def read(reference, qpos=None, **options):
    arrays = {"qpos": reference if qpos is None else qpos, "ref_qpos": reference, "fps": 50}
    return rollout_from_arrays(arrays, ReadOptions(**options))


def y_up(qpos):
    turn = Rotation.from_euler("x", -90, degrees=True)
    quat = (turn * Rotation.from_quat(qpos[:, 3:7], scalar_first=True)).as_quat(scalar_first=True)
    return np.hstack([turn.apply(qpos[:, :3]), quat, qpos[:, 7:]])


def test_xyzw_gives_the_same_rollout_with_a_warning():
    for rollout in (read(QPOS[:, XYZW]), read(QPOS, QPOS[:, XYZW]), read(QPOS[:, XYZW], QPOS)):
        assert rollout.content_id == read(QPOS).content_id
        assert "xyzw" in rollout.warnings[0]


def test_a_quaternion_and_its_negative_measure_alike():
    negated = QPOS.copy()
    negated[::2, 3:7] *= -1
    rollout = read(negated, QPOS)
    assert measure(rollout) == measure(read(QPOS))
    assert not rollout.warnings


def test_quat_settles_only_what_the_motion_leaves_open(tmp_path):
    lying = turned(QPOS, "y", -90, 0.1)
    path = save_csv(tmp_path / "lying.csv", lying[:, XYZW])
    with pytest.raises(HumanScoreError, match="quat="):
        read_motion(path, ReadOptions(fps=50))
    assert_same_poses(read_motion(path, ReadOptions(fps=50, quat="xyzw")).qpos, lying)
    with pytest.raises(HumanScoreError, match='use quat="wxyz'):
        read_motion(save_csv(tmp_path / "standing.csv", QPOS), ReadOptions(fps=50, quat="xyzw"))


@pytest.mark.parametrize("yaw", [0, 1.2, np.pi / 2, np.pi, -2])
@pytest.mark.parametrize(("axis", "degrees"), [("y", 90), ("y", -90), ("x", 90), ("x", -90)])
def test_lying_poses_are_taken_as_they_are(axis, degrees, yaw):
    for height in (0.08, 0.25):
        lying = turned(waving(yaw=yaw), axis, degrees, height)
        lying[:, 1] = 0.45  # Where a pelvis could be if y were up.
        assert_same_poses(read(lying).ref_qpos, lying)


def test_kneeling_is_taken_without_a_warning():
    kneeling = QPOS.copy()
    kneeling[:, 2], kneeling[:, [7, 13]], kneeling[:, [10, 16]] = 0.49, 0, 1.6
    rollout = read(kneeling)
    assert_same_poses(rollout.ref_qpos, kneeling)
    assert not rollout.warnings


def test_a_wild_rollout_is_not_mistaken_for_wrong_units_or_order():
    rng = np.random.default_rng(0)
    for start in [0] * 20 + [1]:
        wild = QPOS.copy()
        wild[start:] = rng.normal(0, 40, wild[start:].shape)
        wild[:, 3:7] /= np.linalg.norm(wild[:, 3:7], axis=1, keepdims=True)
        rollout = read(QPOS, wild)
        assert_same_poses(rollout.qpos, wild)
        assert not rollout.warnings


def test_isaac_labs_order_is_recognised_in_either_array():
    isaac = with_joints(QPOS, ISAAC)
    for rollout in (read(isaac), read(QPOS, isaac), read(isaac, QPOS)):
        assert rollout.content_id == read(QPOS).content_id
        assert "Isaac Lab's order" in rollout.warnings[0]


MISTAKES = {
    "degrees": lambda qpos: np.hstack([qpos[:, :7], np.degrees(qpos[:, 7:])]),
    "millimetres": lambda qpos: np.hstack([qpos[:, :3] * 1000, qpos[:, 3:]]),
    "centimetres": lambda qpos: np.hstack([qpos[:, :3] * 100, qpos[:, 3:]]),
    "y-up": y_up,
    "joint order": lambda qpos: with_joints(qpos, np.argsort(JOINTS)),
}


@pytest.mark.parametrize("cause", MISTAKES)
def test_other_units_axes_and_orders_are_refused_by_name(cause):
    right = aligned(QPOS, np.array([0, 0, 0, 0.8, 0, 0, 0.6]))
    wrong = MISTAKES[cause](right)
    for arrays in ((wrong, wrong), (right, wrong)):
        with pytest.raises(HumanScoreError, match=cause):
            read(*arrays)


def test_y_up_that_looks_like_lying_on_the_floor_is_refused():
    with pytest.raises(HumanScoreError, match="y-up"):
        read(y_up(QPOS))


def test_y_up_with_no_standing_gets_a_warning():
    lying = turned(QPOS, "y", -90, 0.12)
    lying[:, 1] = -0.6
    assert "Check that z is up" in read(y_up(lying)).warnings[0]


@pytest.mark.parametrize("settling", [0, 10])
def test_a_simulated_robot_at_its_own_origin_or_in_a_rest_pose_is_still_checked(settling):
    moved = aligned(QPOS, np.array([4, 6, 0, 0.8, 0, 0, 0.6]))
    moved[:settling, 7:] = 0
    for written in (with_joints(moved, ISAAC), moved[:, XYZW]):
        assert_same_poses(read(QPOS, written).qpos, moved)
    with pytest.raises(HumanScoreError, match="y-up"):
        read(QPOS, y_up(moved))


def test_demo_references_pass_and_their_misordered_copies_do_not():
    waist_first, hip_yaw_first = [12, 13, 14, *range(12)], [2, 0, 1, 3, 4, 5, 8, 6, 7, *range(9, 15)]
    for path in find_rollouts([Path(humanscore.__file__).parent / "demo_rollouts/wbc"]):
        reference = np.load(path)["ref_qpos"]
        assert not read(reference).warnings
        for columns in (waist_first, hip_yaw_first) if path.parent.name != "Ground" else ():
            with pytest.raises(HumanScoreError, match="joint order"):
                read(with_joints(reference, [*columns, *range(15, 29)]))


def test_signals_saved_as_none_or_empty_are_absent(tmp_path):
    path = save(tmp_path / "a.npz", qpos=QPOS, ref_qpos=QPOS, fps=50, action=None, foot_force=[])
    assert not read_rollout(path).signals


def test_an_unknown_first_column_is_refused():
    with pytest.raises(HumanScoreError, match="quaternions have a length of about"):
        read(np.hstack([np.ones((101, 1)), waving(yaw=0)[:, XYZW]]))


def test_exchanged_sides_are_refused():
    with pytest.raises(HumanScoreError, match="right side first"):
        read(with_joints(QPOS, OPPOSITE_JOINT))


def test_real_references_are_read_right_in_either_order_at_the_hardest_headings(real_data):
    """Facing along x, a misread quaternion still leaves the robot upright."""
    paths = find_rollouts([real_data / "rollouts/wbc"])
    unnoticed = []
    for path in paths:
        for facing in ([0, 0, 0, 1, 0, 0, 0], [0, 0, 0, 0, 0, 0, 1]):
            reference = aligned(read_rollout(path).ref_qpos, np.array(facing)).astype(np.float32)
            assert_same_poses(read(reference).ref_qpos, reference)
            assert_same_poses(read(with_joints(reference, ISAAC)).ref_qpos, reference)
            misread = read(reference[:, XYZW])
            if not (np.allclose(misread.ref_qpos, reference, atol=1e-5) or misread.warnings):
                unnoticed.append(np.abs(up_in_root(misread.ref_qpos) - up_in_root(reference)).mean())
    assert len(paths) == 38
    # One of them hardly turns or leans, so the misreading is the same motion facing the other way.
    assert len(unnoticed) <= 1
    assert all(difference < 0.05 for difference in unnoticed)
