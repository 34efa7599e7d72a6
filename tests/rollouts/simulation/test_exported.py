"""Policies that describe themselves: their terms against MuJoCo, and the public samples on their motions."""

import shutil
import warnings
from pathlib import Path

import mujoco
import numpy as np
import pytest
import torch
import yaml

import humanscore
from rollouts.files import ReadOptions, read_rollout
from rollouts.g1 import JOINTS
from rollouts.metrics import measure
from rollouts.robots import load_robot
from rollouts.robots.kinematics import body_poses
from rollouts.robots.mjcf import bare_model
from rollouts.simulation import Reference
from rollouts.simulation.policy import load_network
from rollouts.simulation.trackers.exported import Exported
from tests.support import make_reference

ORDER = np.random.default_rng(0).permutation(29)
DEFAULT = np.linspace(-0.2, 0.2, 29)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savez("sway.npz", qpos=make_reference(0, 5), fps=50)


def save_policy(inputs, outputs=29, path="policy.pt", **keys):
    """A linear TorchScript policy, described by a YAML file in which the joints are shuffled."""
    path = Path(path).absolute()
    with warnings.catch_warnings(action="ignore"), torch.random.fork_rng():
        torch.manual_seed(0)
        torch.jit.save(torch.jit.trace(torch.nn.Linear(inputs, outputs), torch.zeros(1, inputs)), path)
    described = {
        "joint_names": [f"{JOINTS[index]}_joint" for index in ORDER],
        "joint_stiffness": (100.0 + ORDER).tolist(),
        "joint_damping": 2,
        "default_joint_pos": DEFAULT.tolist(),
        "action_scale": 0.25,
        "observation_names": ["base_ang_vel"],
        "anchor_body_name": "torso_link",
    }
    kept = {key: value for key, value in (described | keys).items() if value is not None}
    path.with_suffix(".yaml").write_text(yaml.safe_dump(kept))
    return path


def watched(policy, reference, **overrides):
    tracker, seen = Exported(reference, policy, **overrides), []
    network = tracker.policy
    tracker.policy = lambda observation: seen.append(observation.copy()) or network(observation)
    return tracker, seen


def random_states(count, seed=0):
    rng = np.random.default_rng(seed)
    qpos = rng.normal(0, 0.5, (count, 36))
    qpos[:, 3:7] /= np.linalg.norm(qpos[:, 3:7], axis=1, keepdims=True)
    return qpos, rng.normal(0, 1, (count, 35))


def posed(qpos, qvel=0):
    data = mujoco.MjData(bare_model())
    data.qpos, data.qvel = qpos, qvel
    mujoco.mj_fwdPosition(bare_model(), data)
    mujoco.mj_comVel(bare_model(), data)
    return data


def simulate(policy, paths="sway.npz", **options):
    return humanscore.simulate(paths, tracker="exported", policy=policy, out="out", jobs=1, **options)


def test_every_term_is_what_mujoco_says_in_the_policys_joint_order():
    reference, (qpos, qvel) = Reference(random_states(3, seed=1)[0]), random_states(2)
    now, goal, speeds = posed(qpos[1], qvel[1]), posed(reference.qpos[1]).body("torso_link"), np.empty(6)
    mujoco.mj_objectVelocity(bare_model(), now, mujoco.mjtObj.mjOBJ_XBODY, 1, speeds, 1)
    to_anchor = now.body("torso_link").xmat.reshape(3, 3).T
    joints = reference.qpos[:, 7:][:, ORDER]
    expected = {
        "command": np.r_[joints[1], (joints[2] - joints[0]) * 25],
        "motion_anchor_pos_b": to_anchor @ (goal.xpos - now.body("torso_link").xpos),
        "motion_anchor_ori_b": (to_anchor @ goal.xmat.reshape(3, 3))[:, :2].ravel(),
        "base_lin_vel": speeds[3:],
        "base_ang_vel": speeds[:3],
        "projected_gravity": -now.body("pelvis").xmat[6:],
        "joint_pos": qpos[1, 7:][ORDER] - DEFAULT,
        "joint_vel": qvel[1, 6:][ORDER],
        "ref_base_height": goal.xpos[2:],
        "ref_gravity_b": -goal.xmat[6:],
    }
    row = np.concatenate(list(expected.values()))
    tracker, seen = watched(save_policy(len(row) + 29, observation_names=[*expected, "actions"]), reference)
    (action, target), _ = (tracker.step(frame, qpos[frame], qvel[frame]) for frame in range(2))
    assert seen[1] == pytest.approx(np.r_[row, action], abs=1e-6)
    assert not seen[0][-29:].any()
    assert target[ORDER] == pytest.approx(DEFAULT + 0.25 * action)
    assert tracker.kp.tolist() == list(range(100, 129))


def test_a_term_is_clipped_then_scaled_and_its_history_starts_full():
    policy = save_policy(
        3 * 3 + 29,
        observation_names="base_ang_vel,joint_vel",
        observation_history_lengths="3.000,0.000",
        observation_scales={"base_ang_vel": [1, 2, 3]},
        observation_clips={"base_ang_vel": [-0.5, 0.5]},
        action_clip=[[-0.1, 0.1]],
        action_mode="reference_residual",
    )
    reference, (qpos, qvel) = Reference(make_reference(0, 4).astype(float)), random_states(4)
    tracker, seen = watched(policy, reference)
    action, target = [tracker.step(frame, qpos[frame], qvel[frame]) for frame in range(4)][-1]
    gyro = qvel[:, 3:6].clip(-0.5, 0.5) * [1, 2, 3]
    for frame, rows in enumerate([(0, 0, 0), (0, 0, 1), (0, 1, 2), (1, 2, 3)]):
        assert seen[frame] == pytest.approx(np.r_[gyro[list(rows)].ravel(), qvel[frame, 6:][ORDER]], abs=1e-6)
    assert target[ORDER] == pytest.approx((reference.qpos[3, 7:][ORDER] + 0.25 * action).clip(-0.1, 0.1))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"observation_names": ["base_ang_vel", "phase"]}, "unknown observation term phase.*terms="),
        ({"joint_damping": None}, "lacks joint_damping.*policy.yaml"),
        ({"anchor_body_name": None, "observation_names": "motion_anchor_pos_b"}, "lacks anchor_body_name"),
        (
            {"anchor_body_name": "Trunk", "observation_names": "motion_anchor_pos_b"},
            "anchor_body_name is Trunk",
        ),
        ({"observation_names": ["joint_pos", "base_ang_vel"]}, "32 inputs.*joint_pos 29, base_ang_vel 3"),
        ({"action_scale": [1, 2]}, "action_scale has 2 values for 29 joint_names"),
        ({"observation_history_lengths": [1, 1]}, "2 values for 1 observation_names"),
        ({"observation_scales": {"base_ang_vel": [1, 2]}}, "base_ang_vel is 3 wide, with 2 scales"),
        ({"joint_stiffness": -1}, "joint_stiffness holds -1"),
        ({"torque_limits": 5}, "torque_limits is no key"),
        ({"action_mode": "torque"}, "action_mode holds 'torque'"),
        ({"step_dt": 0.01}, "step .* is 0.01 s"),
        ({"joint_names": ["Head_pitch", *JOINTS[1:]]}, "the robot g1 lacks: Head_pitch.*`robot`"),
        ({"joint_names": [JOINTS[1], *JOINTS[1:]]}, "left_hip_roll twice"),
    ],
)
def test_a_description_that_does_not_add_up_is_refused_by_name(keys, message):
    with pytest.raises(humanscore.HumanScoreError, match=message):
        simulate(save_policy(3, **keys))
    assert not Path("out").exists()


def test_a_users_file_adds_a_term():
    Path("db.py").write_text("RATE = 50\n")
    Path("terms.py").write_text("from db import RATE\n\ndef seconds(state):\n    return state.frame / RATE\n")
    policy = save_policy(1, observation_names="seconds")
    actions = read_rollout(simulate(policy, terms="terms.py").files[0]).signals["action"]
    with warnings.catch_warnings(action="ignore"):
        expected = torch.jit.load(policy)(torch.arange(5)[:, None] / 50).detach()
    assert actions == pytest.approx(expected.numpy(), abs=1e-6)


def test_joints_that_a_policy_does_not_drive_are_held_and_named():
    driven = [name for name in JOINTS if "wrist" not in name]
    result = simulate(save_policy(3, 23, joint_names=driven, joint_stiffness=50, default_joint_pos=0))
    assert "does not drive left_wrist_roll" in result.warnings[0]
    assert not read_rollout(result.files[0]).signals["motor_target"][:, 19:22].any()


def test_a_changed_description_is_simulated_again():
    policy = save_policy(3)
    simulate(policy)
    assert simulate(policy).kept == 1
    assert simulate(save_policy(3, torque_limit=1000)).replaced == 1


def test_a_trainers_checkpoint_and_a_policy_with_no_motion_are_refused():
    torch.save({"model": {}}, "model_500.pt")
    with pytest.raises(humanscore.HumanScoreError, match="not a TorchScript policy"):
        simulate("model_500.pt")
    with pytest.raises(humanscore.HumanScoreError, match="holds no motion"):
        simulate(save_policy(3), None)


@pytest.mark.parametrize("gains_in_robots_order", [True, False])
def test_unitrees_gains_reach_their_joints_under_another_map(real_data, gains_in_robots_order):
    shutil.copytree(real_data / "policies/exported/unitree-dance", "dance", copy_function=shutil.copyfile)
    path = Path("dance/params/deploy.yaml")
    config = yaml.safe_load(path.read_text())
    expected = {key: config[key] for key in ("stiffness", "damping")}
    config["joint_ids_map"] = ORDER.tolist()
    if not gains_in_robots_order:
        config |= {key: np.take(gains, ORDER).tolist() for key, gains in expected.items()}
    path.write_text(yaml.safe_dump(config, sort_keys=False))
    reference, policy = Reference(make_reference(0, 2).astype(float)), Path("dance/exported/policy.onnx")
    tracker = Exported(reference, policy)
    assert {"stiffness": tracker.kp.tolist(), "damping": tracker.kd.tolist()} == expected

    path.write_text(yaml.safe_dump(config | {"stiffness": list(range(29))}, sort_keys=False))
    with pytest.raises(humanscore.HumanScoreError, match="which joint each stiffness belongs to"):
        Exported(reference, policy)
    assert Exported(reference, policy, joint_stiffness=30).kp[0] == 30


@pytest.mark.parametrize(
    ("sample", "frames", "joint_error", "height_error"),
    [
        ("spinkick", 186, 0.128, 0.05),
        ("fence", 1619, 0.045, 0.04),
        ("unitree-dance", 1500, 0.085, 0.05),
        ("k1", 1260, 0.088, 0.07),
    ],
)
def test_each_sample_tracks_its_motion_as_in_a_plain_loop(
    real_data, sample, frames, joint_error, height_error
):
    policy, paths, robot = real_data / "policies/exported" / sample, None, load_robot("g1")
    if sample == "unitree-dance":
        dance = humanscore.read_motion(policy / "dance1_subject2.csv", ReadOptions(fps=30))
        np.savez(paths := "dance.npz", qpos=dance.qpos[:frames], fps=50)
    if sample == "k1":
        policy = real_data / "robots/k1"
        paths, robot = policy / "dance.npz", load_robot(policy / "K1_22dof.xml")
    result = simulate(policy, paths, robot=robot)
    assert not [warning for warning in result.warnings if "made for one motion" in warning]
    rollout = read_rollout(result.files[0], ReadOptions(robot=robot))
    assert (rollout.recorded, measure(rollout).success) == (frames, True)
    assert np.abs(rollout.qpos - rollout.ref_qpos)[:, 7:].mean() == pytest.approx(joint_error, abs=0.003)
    actual, wanted = (body_poses(q, [robot.torso], robot).position for q in (rollout.qpos, rollout.ref_qpos))
    assert np.abs(actual - wanted)[..., 2].max() == pytest.approx(height_error, abs=0.02)


def test_a_policy_made_for_one_motion_says_so_when_given_another(real_data):
    policy = real_data / "policies/exported/spinkick"
    for _ in range(2):
        assert "made for one motion, which it holds, and sway is another" in simulate(policy).warnings[0]
    own = simulate(policy, None, motion="kick", family="HighlyDynamic").files
    assert own == [Path("out/exported/HighlyDynamic/kick.npz")]
    np.savez("part.npz", qpos=read_rollout(own[0]).ref_qpos[60:70], fps=50)
    assert "made for one" not in str(simulate(policy, "part.npz").warnings)


@pytest.mark.parametrize("sample", ["policies/exported/unitree-dance", "robots/k1"])
def test_so_does_one_whose_motion_lies_beside_it(real_data, sample):
    folder, is_k1 = real_data / sample, sample.endswith("k1")
    robot = load_robot(folder / "K1_22dof.xml" if is_k1 else "g1")
    file = folder / ("dance.npz" if is_k1 else "dance1_subject2.csv")
    part = humanscore.read_motion(file, ReadOptions(robot=robot, fps=None if is_k1 else 30)).qpos[500:600]
    policy = folder / ("dance_policy.pt" if is_k1 else "exported/policy.onnx")
    assert not Exported(Reference(part, "part", robot), policy).warnings
    part[:, 7:] *= 0.5
    (warning,) = Exported(Reference(part, "timid", robot), policy).warnings
    assert f"made for one motion, {file.name} beside it, and timid is another" in warning


def test_the_scales_clips_and_histories_in_mjlabs_metadata_are_followed():
    policy = save_policy(2 * 3 + 3 + 29, observation_names=None)
    load_network(policy).metadata |= {
        "observation_names": "base_ang_vel,projected_gravity,joint_vel",
        "observation_terms_scale": "1.000;2.000;3.000,1.000,0.050",
        "observation_terms_clip": "-inf;inf,-inf;inf,-0.500;0.500",
        "observation_terms_history_length": "2.000,0.000,0.000",
    }
    (tracker, seen), (qpos, qvel) = watched(policy, Reference(random_states(2)[0])), random_states(2)
    for frame in range(2):
        tracker.step(frame, qpos[frame], qvel[frame])
    assert seen[1][:6] == pytest.approx((qvel[:, 3:6] * [1, 2, 3]).ravel())
    assert seen[1][9:] == pytest.approx(0.05 * qvel[1, 6:][ORDER].clip(-0.5, 0.5))


def test_a_folders_description_overrides_metadata_unless_it_is_another_policys(real_data):
    policy = Path(
        shutil.copyfile(real_data / "policies/exported/spinkick/spinkick_safe.onnx", "model_5.onnx")
    )
    Path("policy.yaml").write_text("joint_stiffness: 7")
    reference = Reference(random_states(2)[0])
    assert Exported(reference, policy).kp[0] == 7
    Path("policy.pt").touch()
    assert Exported(reference, policy).kp[0] == 40.179


def test_160_inputs_are_not_taken_for_154(real_data):
    names = "command,motion_anchor_ori_b,base_ang_vel,joint_pos,joint_vel,actions"
    with pytest.raises(humanscore.HumanScoreError, match=r"takes 160 inputs.*needs 154.*command 58"):
        simulate(real_data / "policies/exported/fence", settings={"observation_names": names})


def test_wbc_with_a_history_walks(real_data):
    walk = next((real_data / "motions/twist2").rglob("*walk_002.pkl"))
    result = humanscore.simulate(walk, tracker="wbc", policy=real_data / "policies/wbc-history10", out="out")
    metrics = measure(read_rollout(result.files[0]))
    assert metrics.success
    assert metrics.mpjpe < 0.06


def test_wbc_follows_its_config(real_data):
    policy = Path(shutil.copyfile(real_data / "policies/wbc/policy.onnx", "policy.onnx"))
    text, (qpos, qvel) = (real_data / "policies/wbc/config.yaml").read_text(), random_states(1)
    reference = Reference(make_reference(0, 2).astype(float))

    def first_step(section=None, **changes):
        config = yaml.safe_load(text)
        (config[section] if section else config).update(changes)
        Path("config.yaml").write_text(yaml.safe_dump(config))
        tracker, seen = watched(policy, reference)
        return tracker.step(0, qpos[0], qvel[0])[1], seen[0]

    (target, seen), config = first_step(), yaml.safe_load(text)
    shift = first_step("action", action_mode="default_relative")[0] - target
    assert shift == pytest.approx(config["default_joint_pos"] - reference.qpos[0, 7:])
    assert first_step("tracking", anchor_body_name="pelvis")[1][0] == pytest.approx(reference.qpos[0, 2])
    names = config["tracking"]["actor_observation_names"]
    assert first_step("tracking", actor_observation_names=[*names[1:], names[0]])[1] == pytest.approx(
        np.roll(seen, -1)
    )
    with pytest.raises(humanscore.HumanScoreError, match="policy_step_dt"):
        first_step(policy_step_dt=0.01)
