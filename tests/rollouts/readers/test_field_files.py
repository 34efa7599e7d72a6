"""Files of other tools, of many motions or environments, and of other robots."""

import io
import pickle

import joblib
import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

from humanscore import Study
from rollouts.files import (
    ReadOptions,
    find_rollouts,
    find_sources,
    read_rollout,
    read_source,
    rollout_from_arrays,
    write_rollout,
)
from rollouts.motions import find_motions, motion_name, read_motion
from rollouts.robots import load_robot
from rollouts.utils.errors import HumanScoreError
from tests.rollouts.readers.samples import (
    NAMES,
    NO_WRISTS,
    Touch,
    assert_same_poses,
    save,
    save_csv,
    save_gmr,
    standing_still,
    waving,
)

QPOS = waving()
AT_50 = ReadOptions(fps=50)
WITHOUT_WRISTS = QPOS * ~np.isin(np.arange(36), [26, 27, 28, 33, 34, 35])


def asap(qpos):
    return {
        "root_trans_offset": qpos[:, :3],
        "root_rot": np.asfortranarray(qpos[:, [4, 5, 6, 3]].astype(float)),
        "dof": qpos[:, 7:][:, NO_WRISTS],
        "tags": np.array(["walk", None], object),
        "fps": 50,
    }


@pytest.mark.parametrize("compress", [0, 3, ("gzip", 1)])
def test_joblib_files_of_one_motion_or_many(tmp_path, compress):
    joblib.dump({"a/b.npz": asap(QPOS)}, tmp_path / "one.pkl", compress)
    joblib.dump({"0-kick": asap(QPOS[:40]), "../jump.v2": asap(QPOS[40:])}, tmp_path / "set.pkl", compress)
    found = find_motions([tmp_path])
    motions = [read_motion(path) for path in found]
    assert (
        [motion.name for motion in motions]
        == ["one", "0-kick", "_._jump.v2"]
        == list(map(motion_name, found))
    )
    for motion, frames in zip(motions, (slice(None), slice(40), slice(40, None)), strict=True):
        assert_same_poses(motion.qpos, WITHOUT_WRISTS[frames])
    assert find_motions([tmp_path / "set.pkl/0-kick"]) == found[1:2]
    with pytest.raises(HumanScoreError, match=r"holds 2 motions.*set\.pkl/0-kick"):
        read_motion(tmp_path / "set.pkl")
    with pytest.raises(HumanScoreError, match=r"no such part. It has: 0-kick"):
        read_motion(tmp_path / "set.pkl/kick")


def test_a_file_of_many_motions_marks_each_for_the_benchmark(tmp_path):
    joblib.dump({"kick": asap(QPOS), "jump": asap(QPOS)}, tmp_path / "set.pkl")
    study, moved = Study(tmp_path / "study"), np.linspace(0, 0.3, len(QPOS))[:, None] * (np.arange(36) == 22)
    for name, qpos in (("kick", QPOS[:30]), ("jump", QPOS[40:70]), ("other", (QPOS + moved)[75:])):
        study.add({"qpos": qpos, "ref_qpos": qpos, "fps": 50}, tracker="a", motion=name)
    assert study.benchmark(tmp_path / "set.pkl/jump").marked == 1
    assert study.benchmark(tmp_path / "set.pkl").to_json() == {"marked": 2, "motions": 3, "warnings": []}


def test_bfloat16_tensors_are_read_as_torch_widens_them(tmp_path):
    action = torch.from_numpy(QPOS).bfloat16()[:, 7:]
    arrays = {"qpos": torch.from_numpy(QPOS), "ref_qpos": torch.from_numpy(QPOS), "action": action}
    torch.save(arrays, tmp_path / "a.pt")
    for rollout in (read_rollout(tmp_path / "a.pt", fps=50), rollout_from_arrays(arrays, AT_50)):
        np.testing.assert_array_equal(rollout.signals["action"], action.float().numpy())


def test_a_joblib_file_of_thousands_of_motions(tmp_path):
    joblib.dump({f"m{n}": asap(QPOS[n % 90 : n % 90 + 5]) for n in range(1500)}, tmp_path / "set.pkl")
    found = find_motions([tmp_path])
    assert len(found) == 1500
    assert_same_poses(read_motion(found[-1]).qpos, WITHOUT_WRISTS[59:64])


def test_the_real_asap_file_reads_as_joblib_loads_it(real_data):
    (fields,) = joblib.load(real_data / "field/asap_joblib.pkl").values()
    motion = read_motion(real_data / "field/asap_joblib.pkl")
    np.testing.assert_allclose(motion.qpos[::5, 7:][:, NO_WRISTS], fields["dof"][::3][:40], atol=1e-5)
    np.testing.assert_allclose(motion.qpos[::5, [4, 5, 6, 3]], fields["root_rot"][::3][:40], atol=1e-5)


def test_bones_seed_tables_need_their_rate(tmp_path):
    turn = Rotation.from_euler("x", 0.05) * Rotation.from_euler("y", -0.04)
    qpos = waving(120).astype(float)
    matrices = (Rotation.from_quat(qpos[:, 3:7], scalar_first=True) * turn).as_matrix()
    euler = np.c_[
        np.arctan2(matrices[:, 2, 1], matrices[:, 2, 2]),
        -np.arcsin(matrices[:, 2, 0]),
        np.arctan2(matrices[:, 1, 0], matrices[:, 0, 0]),
    ]
    root = [f"root_{what}{axis}" for what in ("translate", "rotate") for axis in "XYZ"]
    values = np.c_[np.arange(len(qpos)), 100 * qpos[:, :3], np.degrees(euler), np.degrees(qpos[:, 7:])]
    path = save_csv(tmp_path / "m.csv", values, ["Frame", *root, *(f"{name}_dof" for name in NAMES)])
    expected = QPOS.copy()
    expected[:, 3:7] = (Rotation.from_quat(QPOS[:, 3:7], scalar_first=True) * turn).as_quat(scalar_first=True)
    assert_same_poses(read_motion(path, fps=120).qpos, expected, atol=1e-4)
    with pytest.raises(HumanScoreError, match="fps=120"):
        read_motion(path)


def test_the_real_bones_seed_table_is_its_source_motion(real_data):
    table = read_motion(real_data / "field/bones_seed_layout.csv", ReadOptions(fps=120))
    source = read_motion(real_data / "motions/protomotions/Daily/output_walk.csv", ReadOptions(fps=30))
    assert_same_poses(table.qpos, source.qpos[: len(table.qpos)], atol=0.02)
    assert not table.warnings


WRITERS = {
    "npy": lambda content, path: np.save(path, content),
    "pkl": lambda content, path: path.write_bytes(pickle.dumps(content)),
    "pt": lambda content, path: torch.save(as_tensors(content), path),
}


def as_tensors(content):
    """Views with an offset and strides, as slicing and stacking leave them."""
    if isinstance(content, dict):
        return {name: as_tensors(value) for name, value in content.items()}
    if not isinstance(content, np.ndarray):
        return content
    return torch.tensor(np.stack([content * 0, content]).T.copy()).permute(*range(content.ndim, -1, -1))[1]


@pytest.mark.parametrize("suffix", WRITERS)
def test_arrays_alone_and_by_name(tmp_path, suffix):
    WRITERS[suffix](QPOS, tmp_path / f"bare.{suffix}")
    arrays = {"qpos": QPOS[:60], "ref_qpos": QPOS, "fps": 50}
    WRITERS[suffix](arrays, tmp_path / f"named.{suffix}")
    assert_same_poses(read_motion(tmp_path / f"bare.{suffix}", AT_50).qpos, QPOS)
    (found,) = find_rollouts([tmp_path])
    assert read_rollout(found).content_id == rollout_from_arrays(arrays).content_id


def test_frames_kept_in_a_list_and_tensors_with_gradients(tmp_path):
    tensor = torch.tensor(QPOS, requires_grad=True)
    arrays = {"qpos": list(tensor.detach()), "ref_qpos": tensor, "fps": torch.tensor(50)}
    torch.save(arrays, tmp_path / "m.pt")
    for rollout in (read_rollout(tmp_path / "m.pt"), rollout_from_arrays(arrays)):
        assert_same_poses(rollout.qpos, QPOS)


def test_no_file_runs_code(tmp_path):
    content = {"qpos": QPOS, "ref_qpos": QPOS, "fps": 50, "extra": Touch(tmp_path / "ran")}
    for suffix, write in WRITERS.items():
        write(content, tmp_path / f"m.{suffix}")
    joblib.dump(content | {"extra": np.array([content["extra"]])}, tmp_path / "joblib.pkl")
    found = find_rollouts([tmp_path])
    assert len(found) == 4
    for path in found:
        with pytest.raises(HumanScoreError, match="can run code"):
            read_rollout(path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
def test_checkpoints_and_settings_in_a_folder_are_passed_over_but_damaged_rollouts_are_not(tmp_path):
    torch.save(torch.nn.Linear(3, 3).state_dict(), tmp_path / "model_100.pt")
    torch.jit.script(torch.nn.Linear(3, 3)).save(tmp_path / "policy.pt")
    np.save(tmp_path / "rewards.npy", np.zeros(100))
    torch.save({"qpos": torch.tensor(QPOS), "ref_qpos": torch.tensor(QPOS)}, whole := io.BytesIO())
    (tmp_path / "cut.pt").write_bytes(whole.getvalue()[:5000])
    assert find_motions([tmp_path]) == [tmp_path / "cut.pt"]
    (tmp_path / "env.pkl").write_bytes(pickle.dumps(AT_50))
    assert find_rollouts([tmp_path]) == [tmp_path / "cut.pt"]
    with pytest.raises(HumanScoreError, match="TorchScript"):
        read_motion(tmp_path / "policy.pt")


def environments(shared):
    references = np.stack([QPOS, QPOS if shared else waving(yaw=0.5)[::-1], QPOS])
    qpos = references.copy()
    qpos[:, :, 7:] += np.float32([0.01, 0.02, 0.03])[:, None, None]
    qpos[2, 60:] = np.nan
    contact = np.arange(3)[:, None, None] % 2 * np.ones((3, 101, 2))
    return {"qpos": qpos, "ref_qpos": QPOS if shared else references, "foot_contact": contact, "fps": 50}


@pytest.mark.parametrize("shared", [True, False])
@pytest.mark.parametrize("form", ["npz", "pt", "arrays"])
def test_each_environment_is_a_rollout(tmp_path, form, shared):
    arrays, given = environments(shared), tmp_path / f"wbc/Daily/walk.{form}"
    save(given, **arrays)
    if form == "pt":
        WRITERS["pt"](arrays, given)
    given = arrays | {"motion": "walk"} if form == "arrays" else given
    rollouts = [read_source(source) for source in find_sources(given)]
    assert [rollout.motion for rollout in rollouts] == ["walk_env0", "walk_env1", "walk_env2"]
    assert [rollout.source for rollout in rollouts] == ["walk", "walk" if shared else "walk_env1", "walk"]
    assert form == "arrays" or {(r.tracker, r.family) for r in rollouts} == {("wbc", "Daily")}
    for number, rollout in enumerate(rollouts):
        own = {name: v[number] if np.ndim(v) == 3 else v for name, v in arrays.items()}
        assert rollout.content_id == rollout_from_arrays(own).content_id
    with pytest.raises(HumanScoreError, match="holds 3 motions or environments"):
        read_source(given)


def test_environments_with_their_own_names_and_lengths(tmp_path):
    arrays = environments(shared=False)
    arrays["qpos"][1, 50:] = arrays["ref_qpos"][1, 50:] = 0
    save(tmp_path / "all.npz", **arrays, motion_names=["wave", "back", "wave"])
    found = [(r.motion, r.source, r.recorded, r.frames) for r in map(read_rollout, find_rollouts([tmp_path]))]
    assert found == [
        ("wave_env0", "wave", 101, 101),
        ("back", "back", 50, 50),
        ("wave_env2", "wave", 60, 101),
    ]
    assert [len(read_motion(path).qpos) for path in find_motions([tmp_path])] == [101, 50, 101]


@pytest.mark.parametrize("shared", [True, False])
def test_frames_before_environments_are_refused(shared):
    arrays = {name: v.swapaxes(0, 1) if np.ndim(v) == 3 else v for name, v in environments(shared).items()}
    (source,) = find_sources(arrays)
    with pytest.raises(HumanScoreError, match="looks like frames x environments"):
        read_source(source)


@pytest.mark.parametrize("name", ["h1", "t1"])
def test_another_robots_joints_are_named_or_in_its_models_order(tmp_path, name):
    robot = load_robot(name)
    qpos, options = standing_still(robot), ReadOptions(fps=50, robot=name)
    backwards = np.hstack([qpos[:, :7], qpos[:, :6:-1]])
    paths = [
        save_csv(tmp_path / "bare.csv", qpos),
        save_csv(
            tmp_path / "named.csv", backwards, ["x", "y", "z", "qw", "qx", "qy", "qz", *robot.joints[::-1]]
        ),
        save_gmr(
            tmp_path / "named.pkl", backwards, joint_names=[f"{joint}_joint" for joint in robot.joints[::-1]]
        ),
    ]
    for path in paths:
        motion = read_motion(path, options)
        assert_same_poses(motion.qpos, qpos)
        assert (motion.robot, motion.warnings) == (robot, ())
        with pytest.raises(HumanScoreError, match=f'ive robot="{name}"'):
            read_motion(path, AT_50)
    with pytest.raises(HumanScoreError, match='give robot="g1"'):
        read_motion(save_gmr(tmp_path / "g1.pkl", QPOS), options)
    write_rollout(rollout_from_arrays({"qpos": qpos, "ref_qpos": qpos}, options), tmp_path / "r.npz")
    assert read_rollout(tmp_path / "r.npz").robot == robot
    with pytest.raises(HumanScoreError, match=f"made for the robot {name}, not for g1"):
        read_rollout(tmp_path / "r.npz", ReadOptions(robot="g1"))


def test_other_tools_names_for_our_robots(tmp_path):
    for stated in ("G1", "unitree_g1", "g1_29dof", None, {"mass": 35}):
        assert read_motion(save_gmr(tmp_path / "m.pkl", QPOS, robot=stated)).robot.is_g1


def test_the_k1s_dance_needs_its_robot_and_its_joint_names(real_data, tmp_path):
    folder = real_data / "robots/k1"
    options = ReadOptions(robot=folder / "K1_22dof.xml")
    (path,) = find_motions([folder])
    motion = read_motion(path, options)
    assert (motion.qpos.shape, motion.warnings) == ((1260, 29), ())
    with pytest.raises(HumanScoreError, match=r"robot=.?FILE"):
        read_motion(path)
    with pytest.raises(HumanScoreError, match=r"joint order looks wrong.*body positions"):
        read_motion(save(tmp_path / "unnamed.npz", **np.load(path)), options)


@pytest.mark.parametrize("other", ["object", "box", "left_hand"])
def test_another_bodys_quaternion_is_not_the_roots(tmp_path, other):
    header = [*(f"{other}_q{axis}" for axis in "wxyz"), "x", "y", "z", "qw", "qx", "qy", "qz", *NAMES]
    values = np.c_[np.tile([0.8, 0, 0, 0.6], (len(QPOS), 1)), QPOS]
    motion = read_motion(save_csv(tmp_path / "m.csv", values, header), fps=50)
    assert_same_poses(motion.qpos, QPOS)
    assert f"{other}_qw" in motion.warnings[0]


@pytest.mark.parametrize(("unit", "metres"), [("ft", 0.3048), ("inches", 0.0254), ("Centimeters", 0.01)])
def test_lengths_in_other_units(tmp_path, unit, metres):
    header = [*(f"{axis} ({unit})" for axis in "xyz"), "qw", "qx", "qy", "qz", *NAMES]
    path = save_csv(tmp_path / "m.csv", np.c_[QPOS[:, :3] / metres, QPOS[:, 3:]], header)
    assert_same_poses(read_motion(path, fps=50).qpos, QPOS)
