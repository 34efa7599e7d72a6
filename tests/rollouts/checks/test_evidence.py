"""What body positions, a known motion and stated units settle."""

import numpy as np
import pytest

import humanscore
from db.tables import motions, rollouts
from rollouts.files import ReadOptions, read_rollout, rollout_from_arrays
from rollouts.g1 import OPPOSITE_JOINT
from rollouts.motions import read_motion
from rollouts.utils.errors import HumanScoreError
from tests.labelling import table_rows
from tests.rollouts.readers.samples import (
    ISAAC,
    NAMES,
    XYZW,
    assert_same_poses,
    mjlab_arrays,
    save,
    save_csv,
    save_gmr,
    turned,
    waving,
    with_joints,
)

QPOS = waving()
LYING = turned(QPOS, "y", -90, 0.1)  # Its stance shows neither order.
ORDERS = {
    "MuJoCo's": range(29),
    "Isaac Lab's": ISAAC,
    "waist last": [*range(12), *range(15, 29), 12, 13, 14],
    "right first": OPPOSITE_JOINT,
}


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("xyzw", [False, True])
def test_body_positions_settle_both_orders(tmp_path, order, xyzw):
    arrays, _ = mjlab_arrays(LYING)
    written = with_joints(LYING[:, XYZW] if xyzw else LYING, list(ORDERS[order]))
    arrays |= {"joint_pos": written[:, 7:], "body_quat_w": np.roll(arrays["body_quat_w"], -xyzw, axis=-1)}
    motion = read_motion(save(tmp_path / "m.npz", fps=50, **arrays))
    assert_same_poses(motion.qpos, LYING)
    assert sum("its body positions" in warning for warning in motion.warnings) == xyzw + (order != "MuJoCo's")
    for name in ("ref_body_pos_w", "body_pos_w"):
        rollout = rollout_from_arrays(
            {"qpos": written, "ref_qpos": written, "fps": 50, name: arrays["body_pos_w"]}
        )
        assert_same_poses(rollout.qpos, LYING)
        assert_same_poses(rollout.ref_qpos, LYING)


def test_gmrs_bodies_in_the_roots_frame_settle_the_joints(tmp_path):
    unturned = np.hstack([np.tile([0, 0, 0, 1, 0, 0, 0], (101, 1)), QPOS[:, 7:]])
    bodies = mjlab_arrays(unturned)[0]["body_pos_w"]
    path = save_gmr(tmp_path / "m.pkl", with_joints(QPOS, ORDERS["waist last"]), local_body_pos=bodies)
    assert_same_poses(read_motion(path).qpos, QPOS)


def test_joints_that_no_known_order_fits_to_the_bodies_are_refused(tmp_path):
    arrays, _ = mjlab_arrays(QPOS)
    arrays["joint_pos"] = arrays["joint_pos"][:, [3, 1, 2, 0, 4, 5, 9, 7, 8, 6, *range(10, 29)]]
    with pytest.raises(HumanScoreError, match="cm from its own body positions"):
        read_motion(save(tmp_path / "m.npz", fps=50, **arrays))


@pytest.mark.parametrize("together", [False, True])
def test_the_studys_copy_of_a_motion_settles_both_orders(tmp_path, together):
    attempt = LYING + np.r_[np.zeros(7), np.linspace(-0.02, 0.02, 29)].astype("f4")
    orders = ORDERS | {"shuffled": np.random.default_rng(0).permutation(29)}
    save(tmp_path / "all/a/Ground/lie.npz", qpos=attempt, ref_qpos=LYING, fps=50)
    with humanscore.Study(tmp_path / "study") as study:
        if not together:
            study.add(tmp_path / "all")
        for name, order in orders.items():
            qpos, reference = (with_joints(poses[:, XYZW], list(order)) for poses in (attempt, LYING))
            save(tmp_path / f"all/b {name}/Ground/lie.npz", qpos=qpos, ref_qpos=reference, fps=50)
        result = study.add(tmp_path / "all")
        assert (result.added, result.refused) == (5 + together, [])
        assert sum("quaternions are xyzw, going by the study's" in text for text in result.warnings) == 5
        assert len(table_rows(study.workspace, motions)) == 1
        assert len({row.content_id for row in table_rows(study.workspace, rollouts)}) == 1
        assert study.add(tmp_path / "all").known == 6


def test_a_misread_copy_does_not_overrule_a_plain_reading():
    misread = with_joints(QPOS, ISAAC)
    rollout = rollout_from_arrays({"qpos": QPOS, "ref_qpos": QPOS, "fps": 50}, ReadOptions(known=(misread,)))
    assert_same_poses(rollout.ref_qpos, QPOS)


def test_a_quaternion_before_the_position_and_an_objects_columns(tmp_path):
    written = np.hstack([QPOS[:, 3:7], QPOS[:, :3], QPOS[:, 7:], QPOS[:, :7]])
    path = save(tmp_path / "m.npz", qpos=written, ref_qpos=written, fps=50, object_pos_w=QPOS[:, :3])
    for found in (read_motion(path), read_rollout(path)):
        assert_same_poses(found.qpos, QPOS)
        for words in ("quaternion before the position", "left out 7 columns", "left out object_pos_w"):
            assert words in " ".join(found.warnings)


def test_the_real_file_with_its_quaternion_first(real_data):
    path = real_data / "field/quaternion_first.npz"
    motion, written = read_motion(path), np.load(path)["qpos"][::3, [4, 5, 6, 0, 1, 2, 3, *range(7, 36)]]
    assert_same_poses(motion.qpos[::5], written[: len(motion.qpos[::5])])
    assert len(motion.warnings) == 2


def test_quaternions_whose_lengths_are_only_near_one_are_refused():
    poses = QPOS.copy()
    poses[:, 3:7] *= np.linspace(0.84, 1.2, 101, dtype="f4")[:, None]
    for arrays in ({"qpos": poses, "ref_qpos": poses}, {"qpos": poses, "ref_qpos": QPOS}):
        with pytest.raises(HumanScoreError, match="quaternions have a length of"):
            rollout_from_arrays(arrays | {"fps": 50})


@pytest.mark.parametrize("place", ["below", "above", "in brackets", "sparse"])
@pytest.mark.parametrize(("length", "angle", "time"), [("m", "rad", "s"), ("mm", "deg", "ms")])
def test_units_beside_a_header(tmp_path, place, length, angle, time):
    names = ["time", "qx", "qy", "qz", "qw", "x", "y", "z", *NAMES[::-1], "box_x"]
    units = [time, *["" if place == "sparse" else "-"] * 4, *[length] * 3, *[angle] * 29, length]
    values = np.c_[np.arange(101) / 50, LYING[:, [4, 5, 6, 3, 0, 1, 2]], LYING[:, :6:-1], QPOS[:, 0]]
    values *= [{"mm": 1000, "ms": 1000, "deg": 180 / np.pi}.get(unit, 1) for unit in units]
    rows = [",".join(names), ",".join(units)][:: -1 if place == "above" else 1]
    if place == "in brackets":
        rows = [
            ",".join(
                name if unit == "-" else f"{name} [{unit}]" for name, unit in zip(names, units, strict=True)
            )
        ]
    motion = read_motion(save_csv(tmp_path / "m.csv", values, ["\n".join(rows)]))
    assert_same_poses(motion.qpos, LYING)
    assert "left out 1 column (box_x)" in motion.warnings[0]
