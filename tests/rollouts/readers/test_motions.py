import json
from collections import OrderedDict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rollouts.files import ReadOptions, read_rollout
from rollouts.motions import find_motions, read_motion, read_motion_list
from rollouts.robots.rotations import rate
from rollouts.utils.errors import HumanScoreError
from tests.rollouts.readers.samples import (
    ISAAC,
    NAMES,
    NO_WRISTS,
    XYZW,
    assert_same_poses,
    mjlab_arrays,
    save,
    save_csv,
    save_gmr,
    waving,
    with_joints,
)

QPOS = waving()
AT_50 = ReadOptions(fps=50)


@pytest.mark.parametrize("protocol", [0, 2, 3, 4, 5])
def test_gmr_pickles_of_every_protocol(tmp_path, protocol):
    more = {"link_body_list": ["pelvis"], "extra": OrderedDict(a=np.zeros(0)), "local_body_pos": None}
    poses = np.asfortranarray(QPOS.astype(">f8"))
    motion = read_motion(save_gmr(tmp_path / "走る [1].PKL", poses, np.float64(50), protocol, **more))
    assert_same_poses(motion.qpos, QPOS)
    assert (motion.name, motion.source, motion.warnings, motion.glitch) == ("走る [1]", "走る [1]", (), False)


def test_a_pickle_of_lists_with_23_joints(tmp_path):
    motion = read_motion(save_gmr(tmp_path / "m.pkl", QPOS, dof_pos=QPOS[:, 7:][:, NO_WRISTS].tolist()))
    expected = QPOS.copy()
    expected[:, [26, 27, 28, 33, 34, 35]] = 0
    assert_same_poses(motion.qpos, expected)


def test_mjlab_with_unnamed_joints_in_either_order(tmp_path):
    arrays, _ = mjlab_arrays(QPOS)
    plain = read_motion(save(tmp_path / "a.npz", fps=[50], **arrays))
    isaac = read_motion(save(tmp_path / "b.npz", fps=[50], **arrays | {"joint_pos": QPOS[:, 7:][:, ISAAC]}))
    assert_same_poses(plain.qpos, QPOS)
    assert_same_poses(isaac.qpos, QPOS)
    assert not plain.warnings
    assert "Isaac Lab's order" in isaac.warnings[0]


@given(order=st.permutations(range(31)), in_meta=st.booleans())
def test_named_joints_and_bodies_in_any_order_with_an_object(tmp_path_factory, order, in_meta):
    folder = tmp_path_factory.mktemp("named")
    arrays, bodies = mjlab_arrays(QPOS[:12])
    arrays = {name: values[:, ::-1] for name, values in arrays.items()}
    arrays["joint_pos"] = np.hstack([QPOS[:12, 7:], np.full((12, 2), 9.0)])[:, order]
    joints = [[*NAMES, "door_hinge", "drawer"][index] for index in order]
    stated = {"fps": 50, "joint_names": joints, "body_names": [f"robot/{name}" for name in bodies[::-1]]}
    if in_meta:
        (folder / "meta.json").write_text(json.dumps(stated))
    else:
        arrays |= {name: np.array(value, dtype=object) for name, value in stated.items()}
    motion = read_motion(save(folder / "m.npz", **arrays))
    assert_same_poses(motion.qpos, QPOS[:12])
    (warning,) = motion.warnings
    assert "left out 2 columns" in warning and "door_hinge" in warning


@pytest.mark.parametrize("extra", [0, 7])
@pytest.mark.parametrize("named", [False, True])
def test_holosoma_keeps_the_whole_pose_in_joint_pos(tmp_path, extra, named):
    world = {"body_pos_w": np.zeros((101, 1, 3)), "body_quat_w": np.zeros((101, 1, 4))}
    names = {"joint_names": NAMES} if named else {}
    poses = np.hstack([QPOS, QPOS[:, :extra]])
    assert_same_poses(
        read_motion(save(tmp_path / "m.npz", fps=50, joint_pos=poses, **world, **names)).qpos, QPOS
    )


def test_humantracker_motions_are_50_hz_and_keep_their_contacts(tmp_path):
    contact = np.arange(202).reshape(101, 2) % 3 == 0
    qvel = np.hstack([np.zeros((101, 6)), rate(QPOS[:, 7:])])
    motion = read_motion(
        save(tmp_path / "m.npz", qpos=QPOS, qvel=qvel, foot_contact=contact), ReadOptions(fps=30)
    )
    assert_same_poses(motion.qpos, QPOS)
    np.testing.assert_array_equal(motion.foot_contact, contact)
    with pytest.raises(HumanScoreError, match="fps=30"):
        read_motion(save(tmp_path / "other_rate.npz", qpos=QPOS, qvel=0.6 * qvel, foot_contact=contact))


def test_a_list_gives_the_files_and_their_families(tmp_path):
    path = save(tmp_path / "clips/a/kick.npz", qpos=QPOS, fps=50)
    entries = [
        {"path": "/elsewhere/clips/a/kick.npz", "category": "highly dynamic"},
        {"path": "C:\\x\\gone.npz"},
    ]
    (tmp_path / "test.json").write_text(json.dumps(entries))
    assert find_motions([tmp_path / "test.json"])[0] == path
    assert [entry.name for entry in read_motion_list(tmp_path / "test.json")] == ["kick", "gone"]
    assert read_motion(path).family == "HighlyDynamic"
    assert read_motion(path, ReadOptions(family="GROUND")).family == "Ground"


@pytest.mark.parametrize("fps", [30, 50, 120, 29.5])
def test_any_rate_gives_the_same_length_and_close_velocities(tmp_path, fps):
    poses = waving(fps)
    poses[::3, 3:7] *= -1
    motion = read_motion(save_csv(tmp_path / "m.csv", poses[:, XYZW]), ReadOptions(fps=fps))
    assert_same_poses(motion.qpos, QPOS, atol=1e-3)
    np.testing.assert_allclose(rate(motion.qpos[:, 7:]), rate(QPOS[:, 7:]), atol=0.04)


def test_a_missing_rate_is_asked_for_and_a_stated_one_wins(tmp_path):
    with pytest.raises(HumanScoreError, match=r"m\.csv: .*fps="):
        read_motion(save_csv(tmp_path / "m.csv", QPOS))
    assert len(read_motion(save_gmr(tmp_path / "m.pkl", QPOS), ReadOptions(fps=30)).qpos) == 101
    for bad in (0, -30, 0.02, float("nan"), "fast", [30, 60]):
        with pytest.raises(HumanScoreError, match="its 'fps'"):
            read_motion(save_gmr(tmp_path / "m.pkl", QPOS, bad))


def test_impossible_frames_are_trimmed_at_the_ends_and_flagged_in_the_middle(tmp_path):
    poses = QPOS.copy()
    poses[0], poses[1, 0], poses[-2:, 25] = np.nan, 3.5, 1.9
    trimmed = read_motion(save_gmr(tmp_path / "ends.pkl", poses))
    assert_same_poses(trimmed.qpos, QPOS[2:-2])
    assert not trimmed.glitch
    assert "ends.pkl: glitch at an end: the root jumps 3.2 m from frame 1 to 2" in trimmed.warnings[0]
    poses = QPOS.copy()
    poses[50:, 0] += 1
    flagged = read_motion(save_gmr(tmp_path / "middle.pkl", poses))
    assert_same_poses(flagged.qpos, poses)
    assert flagged.glitch
    assert "1.0 m from frame 49 to 50" in flagged.warnings[0]
    poses[50, 9] = np.inf
    with pytest.raises(HumanScoreError, match="frame 50 of the motion is not finite"):
        read_motion(save_gmr(tmp_path / "hole.pkl", poses))


SAVED_FORMS = {
    "semicolons and decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "tabs": lambda text: text.replace(",", "\t"),
    "spaces": lambda text: text.replace(",", "  "),
    "padded": lambda text: text.replace(",", ", "),
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "title and empty rows": lambda text: "Take 3, retargeted\n\n" + text.replace("\n", "\n,,,\n", 2) + "\n\n",
    "quoted": lambda text: "".join('"' + row.replace(",", '","') + '"\n' for row in text.splitlines()),
    "trailing separator": lambda text: text.replace("\n", ",\n"),
    "a column of notes": lambda text: text.replace("\n", ",take_1\n"),
    "comments": lambda text: f"# made by a script\n{text}# the end\n",
}


@pytest.mark.parametrize("form", SAVED_FORMS)
@pytest.mark.parametrize(
    "header", [(), ("x", "y", "z", "qx", "qy", "qz", "qw", *NAMES)], ids=["bare", "named"]
)
def test_tables_as_people_save_them(tmp_path, form, header):
    path = save_csv(tmp_path / "m.csv", QPOS[:20, XYZW], header)
    path.write_bytes(SAVED_FORMS[form](path.read_text()).encode())
    assert_same_poses(read_motion(path, AT_50).qpos, QPOS[:20])


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_excels_encodings(tmp_path, encoding):
    header = ["x", "y", "z", "qw", "qx", "qy", "qz", *(f"{name} (\N{DEGREE SIGN})" for name in NAMES)]
    path = save_csv(tmp_path / "m.csv", np.c_[QPOS[:, :7], np.degrees(QPOS[:, 7:])])
    path.write_bytes(f"Zoë's take\n{','.join(header)}\n{path.read_text()}".encode(encoding))
    assert_same_poses(read_motion(path, AT_50).qpos, QPOS)


def test_a_header_gives_the_order_of_every_column_and_the_rate(tmp_path):
    names = np.array(
        ["Time (s)", "root_pos_x", "root_pos_y", "root_pos_z", *(f"Quat {a}" for a in "WXYZ"), *NAMES]
    )
    order = np.random.default_rng(0).permutation(37)
    values = np.hstack([np.arange(61)[:, None] / 30, waving(30)])
    motion = read_motion(save_csv(tmp_path / "m.csv", values[:, order], names[order]))
    assert_same_poses(motion.qpos, QPOS, atol=1e-3)


def test_pandas_index_and_numbered_columns(tmp_path):
    path = save_csv(tmp_path / "m.csv", np.c_[np.arange(101), QPOS], ["", *map(str, range(36))])
    assert_same_poses(read_motion(path, AT_50).qpos, QPOS)
    assert_same_poses(read_motion(save_csv(path, np.c_[np.arange(101), QPOS]), AT_50).qpos, QPOS)


@pytest.mark.parametrize("line", [0, 7])
@pytest.mark.parametrize("cell", ["#REF!", "n/a", "", "(0.3)"])
def test_a_bad_cell_is_named_and_never_skipped(tmp_path, line, cell):
    path = save_csv(tmp_path / "m.csv", QPOS[:20])
    rows = path.read_text().splitlines()
    rows[line] = f"{cell},{rows[line].partition(',')[2]}"
    path.write_text("\n".join(rows))
    with pytest.raises(HumanScoreError, match=rf"m\.csv: line {line + 1}, column 1"):
        read_motion(path, AT_50)


def test_another_robot_is_refused(tmp_path):
    with pytest.raises(HumanScoreError, match="19 joint columns"):
        read_motion(save_gmr(tmp_path / "h1.pkl", with_joints(QPOS, range(19))))
    with pytest.raises(HumanScoreError, match="joint names lack left_hip_pitch"):
        read_motion(save_gmr(tmp_path / "m.pkl", QPOS, joint_names=[f"j{n}" for n in range(29)]))


@pytest.fixture(scope="module")
def real_motions(real_data):
    paths = find_motions([real_data / "motions"])
    return {
        path: read_motion(path, ReadOptions(fps=60 if "g1-moves" in path.parts else 30)) for path in paths
    }


@pytest.mark.xdist_group("real motions")
def test_real_motions_raise_no_doubt_and_their_known_glitches_are_trimmed(real_motions):
    assert len(real_motions) == 40
    warnings = [warning for motion in real_motions.values() for warning in motion.warnings]
    assert all("glitch" in warning or "planted feet float" in warning for warning in warnings)
    named = {motion.name: motion for motion in real_motions.values()}
    assert "float by 6.2 cm" in named["M_Move8"].warnings[-1]
    (warning,) = named["0807_yanjie_walk_004"].warnings
    assert "3.2 m from frame 0 to 1; the root jumps 1.8 m from frame 1 to 2" in warning
    assert "0.8 rad from frame 0 to 1" in named["0807_yanjie_walk_007"].warnings[0]
    assert not any(motion.glitch for name, motion in named.items() if "walk" in name)


@pytest.mark.xdist_group("real motions")
def test_real_layouts_of_one_clip_agree(real_data, real_motions):
    motions = real_data / "motions"
    fence = real_motions[motions / "g1-moves/HighlyDynamic/B_Fence2.csv"].qpos
    assert np.abs(real_motions[motions / "mjlab-layout/B_Fence2.npz"].qpos - fence)[:, 7:].mean() < 0.01
    reference = read_rollout(real_data / "rollouts/wbc/Daily/output_walk.npz").ref_qpos
    walk = real_motions[motions / "protomotions/Daily/output_walk.csv"].qpos
    assert_same_poses(walk - np.r_[walk[0, :3] - reference[0, :3], np.zeros(33, "f4")], reference, atol=2e-3)
