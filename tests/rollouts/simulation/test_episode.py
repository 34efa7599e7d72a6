"""The simulation loop, against physics that can be worked out."""

import mujoco
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from rollouts.g1 import FPS
from rollouts.metrics import measure
from rollouts.robots import G1, load_robot
from rollouts.robots.kinematics import body_poses
from rollouts.robots.mjcf import MENAGERIE, MENAGERIE_G1, robot_spec
from rollouts.simulation import Conditions, Reference, run_episode
from rollouts.simulation.world import World
from rollouts.utils.errors import HumanScoreError
from tests.support import STANDING

ELBOW = 18


class Stiff:
    kp, kd = 400, 8

    def __init__(self, reference):
        self.joints = reference.qpos[:, 7:]

    def step(self, frame, qpos, qvel):
        return [frame, 0], self.joints[frame]


class Limp(Stiff):
    kp, kd = 0, 0.1


def standing(frames=50, robot=G1, **changes):
    qpos = np.tile(STANDING, (frames, 1))
    qpos[:, 2] += changes.get("raised", 0)
    qpos[:, 0] += changes.get("speed", 0) * np.arange(frames) / FPS
    return Reference(qpos, robot=robot)


def weight(robot=G1):
    return World(np.zeros((3, 29)), robot=robot).model.body_mass.sum() * 9.81


@pytest.mark.parametrize(
    "robot", [G1, load_robot(MENAGERIE_G1.with_name("g1.xml"))], ids=["default", "without a floor"]
)
def test_the_feet_of_a_standing_robot_carry_its_weight(robot):
    rollout = run_episode(Stiff, standing(robot=robot))
    assert measure(rollout).success
    assert rollout.signals["foot_contact"][10:].all()
    normal = rollout.signals["foot_force"][25:, [0, 3]].mean(axis=0)
    assert normal == pytest.approx(weight(robot) / 2, rel=0.05)
    assert rollout.signals["action"][:, 0].tolist() == list(range(50))


def test_each_foot_has_its_own_contact_and_force():
    reference = standing(5)
    reference.qpos[:, 7:13] = [-0.8, 0, 0, 1.6, -0.8, 0]
    signals = run_episode(Stiff, reference).signals
    assert signals["foot_contact"][-1].tolist() == [0, 1]
    assert not signals["foot_force"][:, :3].any()
    assert signals["foot_force"][-1, 3] > 50


def test_torque_is_the_pd_law_within_both_limits():
    rng = np.random.default_rng(0)
    kp, kd, limit = gains = rng.uniform([[5], [0.1], [10]], [[60], [3], [60]], (3, 29))
    world = World(gains)
    world.place(STANDING, rng.normal(0, 1, 35))
    world.data.ctrl = target = rng.uniform(-3, 3, 29)
    mujoco.mj_forward(world.model, world.data)
    most = np.minimum(limit, [joint.actfrcrange[1] for joint in robot_spec().joints[1:]])
    expected = np.clip(kp * (target - STANDING[7:]) - kd * world.qvel[6:], -most, most)
    assert 3 < (np.abs(expected) == most).sum() < 26
    assert world.data.qfrc_actuator[6:] == pytest.approx(expected)


@pytest.mark.parametrize("raised", [-0.06, 0.06])
def test_a_floating_or_sunken_reference_starts_on_the_floor(raised):
    rollout = run_episode(Stiff, standing(2, raised=raised))
    assert np.abs(body_poses(rollout.qpos).feet[..., 2]).max() < 0.005


def test_a_start_in_the_air_falls_freely_at_50_hz():
    rollout = run_episode(Stiff, standing(10, raised=1))
    assert rollout.signals["qvel"][:, 2] == pytest.approx(-9.81 * np.arange(1, 11) / FPS, abs=1e-3)


def test_a_fall_is_simulated_to_the_end():
    rollout = run_episode(Limp, standing(80))
    assert rollout.recorded == 80
    assert 0 < rollout.qpos[-1, 2] < 0.4
    assert not measure(rollout).success


@pytest.mark.parametrize("at", [0, 7])
@pytest.mark.parametrize(("action", "target"), [(0, np.nan), (0, np.inf), (0, 1e30), (np.nan, 0)])
def test_a_diverged_episode_ends_there_and_fails(at, action, target, tmp_path, monkeypatch, capfd):
    class Breaking(Stiff):
        def step(self, frame, qpos, qvel):
            return ([action], np.full(29, target)) if frame == at else ([0], self.joints[frame])

    monkeypatch.chdir(tmp_path)
    rollout = run_episode(Breaking, standing(20))
    assert {len(values) for values in rollout.signals.values()} == {rollout.recorded} == {max(at, 1)}
    assert all(np.isfinite(values).all() for values in rollout.arrays.values())
    assert not measure(rollout).success
    assert not list(tmp_path.iterdir())
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("speed", [1e4, 1e7, 1e11, np.nan])
def test_exploding_physics_is_noticed_though_mujoco_resets_it(speed):
    world = World(np.zeros((3, 29)))
    world.place(STANDING, np.full(35, speed))
    world.advance(np.zeros(29), 10)
    assert world.diverged


def first_elbow_movement(delay):
    reference = standing(12, raised=2)
    reference.qpos[4:, 7 + ELBOW] -= 1
    rollout = run_episode(Stiff, reference, Conditions(delay=delay))
    assert rollout.signals["motor_target"] == pytest.approx(reference.qpos[:, 7:])
    moved = np.abs(rollout.qpos[:, 7 + ELBOW] - STANDING[7 + ELBOW])
    frame = int(np.argmax(moved > 1e-4))
    return frame, moved[frame]


def test_delay_holds_targets_back_by_whole_and_part_steps():
    now, half, late = map(first_elbow_movement, (0, 10, 60))
    assert (now[0], half[0], late[0]) == (4, 4, 7)
    assert late[1] == pytest.approx(now[1], rel=1e-3)
    assert 1 / 4 < half[1] / now[1] < 1 / 2  # Half the time, between constant torque and constant speed.


def test_noise_has_the_stated_size_and_follows_the_seed():
    def noise(seed):
        rollout = run_episode(Stiff, standing(), Conditions(noise=0.02, seed=seed))
        return rollout.signals["motor_target"] - STANDING[7:]

    assert noise(1).std() == pytest.approx(0.02, rel=0.1)
    assert np.array_equal(noise(1), noise(1))
    assert not np.array_equal(noise(1), noise(2))


@pytest.mark.parametrize(
    "robot", [G1, load_robot(MENAGERIE_G1.with_name("scene.xml"))], ids=["pairs", "geoms"]
)
def test_a_sliding_foot_meets_the_stated_friction(robot):
    speed = run_episode(Stiff, standing(51, robot, speed=1.0), Conditions(friction=0.05)).signals["qvel"][
        :, 0
    ]
    # MuJoCo's friction cone is a pyramid, which grips less along its diagonals.
    assert 0.9 / np.sqrt(2) < (speed[0] - speed[50]) / (0.05 * 9.81) < 1.1


@pytest.mark.parametrize("friction", [0.01, 2])
def test_a_fall_on_any_floor_stays_on_it(friction):
    rollout = run_episode(Limp, standing(80), Conditions(friction=friction))
    assert rollout.recorded == 80
    assert 0.04 < rollout.qpos[-1, 2] < 0.4


def test_a_robot_that_cannot_touch_the_floor_is_refused():
    with pytest.raises(HumanScoreError, match="collides with the floor"):
        run_episode(Stiff, standing(robot=load_robot(MENAGERIE_G1.with_name("g1_mjx.xml"))))


@given(st.lists(st.floats(-3, 3), min_size=9, max_size=9), st.booleans())
def test_reference_velocities_are_mujocos(numbers, flipped):
    model = World(np.zeros((3, 29))).model
    qvel = np.r_[numbers[:6], np.full(29, 0.3)]
    qpos = np.tile(STANDING, (5, 1))
    qpos[:, 3:7] = Rotation.from_rotvec(numbers[6:]).as_quat(scalar_first=True)
    for frame, pose in enumerate(qpos):
        mujoco.mj_integratePos(model, pose, qvel, frame / FPS)
    qpos[2, 3:7] *= -1 if flipped else 1
    reference = Reference(qpos)
    assert reference.qvel == pytest.approx(np.tile(qvel, (5, 1)), abs=1e-6)

    data, expected = mujoco.MjData(model), np.empty(6)
    data.qpos, data.qvel = qpos[2], qvel
    mujoco.mj_forward(model, data)
    mujoco.mj_objectVelocity(model, data, mujoco.mjtObj.mjOBJ_XBODY, model.body("torso_link").id, expected, 1)
    torso = reference.body("torso_link")
    assert np.r_[torso.angular_velocity[2], torso.linear_velocity[2]] == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize(
    ("name", "joint", "limit"),
    [("h1", "right_knee", 300), ("t1", "Left_Hip_Yaw", 30), (MENAGERIE / "robotis_op3/op3.xml", "l_knee", 5)],
    ids=["limits on controls", "on joints", "on forces"],
)
def test_other_robots_stand_on_their_feet_within_their_own_torque_limits(name, joint, limit):
    robot = load_robot(name)
    world = World(np.full((3, len(robot.joints)), 1000), robot=robot)
    assert world.model.actuator_forcerange[robot.joints.index(joint)].tolist() == [-limit, limit]
    world.place(world.model.qpos0, 0)
    world.qpos[2] -= world.clearance()
    rollout = run_episode(Stiff, Reference(np.tile(world.qpos, (25, 1)), robot=robot))
    assert rollout.robot == robot
    assert rollout.signals["foot_force"][10:, [0, 3]].mean() == pytest.approx(robot.mass * 9.81 / 2, rel=0.05)
    with pytest.raises(HumanScoreError, match=f"is for the robot g1, not {robot.name}"):
        World(np.zeros((3, len(robot.joints))), robot=robot, setup="released")
