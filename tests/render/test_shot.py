from dataclasses import replace
from itertools import product

import mujoco
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from render.camera import lens
from render.shot import plan_shot
from rollouts.files import read_rollout
from rollouts.robots.mjcf import bare_model, compile_robot, robot_spec
from rollouts.robots.rotations import aligned
from rollouts.windows import windows
from tests.render.pictures import LOOK, moved, standing
from tests.support import make_rollout


@pytest.fixture(scope="module")
def extremes():
    """The outermost vertices of the full meshes, and the body that each is on."""
    model = compile_robot(robot_spec())
    directions = np.array([d for d in product((-1, 0, 1), repeat=3) if sum(map(abs, d)) % 2])
    found = []
    for geom in np.flatnonzero(model.geom_type == mujoco.mjtGeom.mjGEOM_MESH):
        mesh = model.geom_dataid[geom]
        vertices = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
        turn = Rotation.from_quat(model.geom_quat[geom], scalar_first=True)
        outermost = turn.apply(vertices[(vertices @ directions.T).argmax(axis=0)]) + model.geom_pos[geom]
        found.append((model.geom_bodyid[geom], outermost))
    return np.array([body for body, _ in found]), np.array([points for _, points in found])


def assert_in_frame(clips, extremes, look=LOOK):
    """The robots and their ghosts, by MuJoCo's own kinematics and the full meshes."""
    bodies, points = extremes
    data = mujoco.MjData(bare_model())
    shot = plan_shot(clips, look)
    for take, figure in product(shot.takes, ("robot", "ghost")):
        rotation, position = (
            np.empty((take.recorded, len(bodies), 9)),
            np.empty((take.recorded, len(bodies), 3)),
        )
        for frame in range(take.recorded):
            data.qpos = getattr(take, figure).qpos[frame]
            mujoco.mj_kinematics(bare_model(), data)
            rotation[frame], position[frame] = data.xmat[bodies], data.xpos[bodies] - take.eye[frame]
        world = points @ rotation.reshape(-1, len(bodies), 3, 3).swapaxes(2, 3) + position[:, :, None]
        x, y, depth = lens(look.width, look.height) @ world.reshape(-1, 3).T
        assert (depth > 0.5).all()
        assert (np.abs(x / depth / look.width - 0.5) < 0.48).all()
        assert (np.abs(y / depth / look.height - 0.5) < 0.48).all()
    return shot


def test_every_real_rollout_is_wholly_in_frame_and_large(real_data, extremes):
    trackers = sorted((real_data / "rollouts").iterdir())
    distances = []
    for path in sorted(trackers[0].rglob("*.npz")):
        rollouts = [read_rollout(tracker / path.relative_to(trackers[0])) for tracker in trackers]
        for pair, window in product((rollouts[::2], rollouts[1::2]), windows(rollouts[0].frames)):
            distances.append(
                assert_in_frame([rollout.window(*window) for rollout in pair], extremes).distance
            )
    assert len(distances) >= 76
    assert np.median(distances) < 3.6
    assert max(distances) < 5


@given(
    speed=st.floats(-6, 6),
    jump=st.floats(0, 1.5),
    fall_at=st.none() | st.integers(0, 60),
    teleport=st.sampled_from([0, 3.2, 500]),
    size=st.sampled_from([(640, 480), (240, 480), (1280, 360)]),
)
def test_runs_jumps_falls_and_glitches_stay_in_frame(extremes, speed, jump, fall_at, teleport, size):
    time = np.arange(80) / 50
    path = np.c_[speed * time**2 / 2, teleport * (time > 1), jump * np.sin(time * 4).clip(min=0)]
    clips = [moved(make_rollout(frames=80, fall_at=fall_at), path), make_rollout(frames=80)]
    assert_in_frame(clips, extremes, replace(LOOK, width=size[0], height=size[1]))


def test_a_simulation_that_explodes_leaves_the_other_robot_large(extremes):
    flung = moved(standing(100), 10.0 ** (np.arange(100)[:, None] - 70.0).clip(-9) * [1, -1, 1])
    assert assert_in_frame([flung, standing(100)], extremes).distance < 7


def test_a_fall_through_the_floor_leaves_the_other_robot_large():
    falling = moved(standing(100), np.linspace(0, [0, 0, -20], 100))
    assert plan_shot([falling, standing(100)], LOOK).distance < 3.5


def test_robots_that_stay_about_in_place_share_one_still_camera():
    drifting = moved(make_rollout(), np.linspace(0, [0.1, -0.1, 0], 100))
    takes = plan_shot([make_rollout(tracker="shaky"), drifting], LOOK).takes
    assert np.ptp(np.concatenate([take.eye for take in takes]), axis=0).max() == 0


def test_the_camera_follows_a_walk_and_neither_adds_shake_nor_hides_it():
    walk = np.arange(250)[:, None] / 50 * [1.2, 0, 0]
    shake = 0.02 * np.sin(np.arange(250)[:, None] * [0.9, 0.5, 0.7])
    walking = moved(standing(250), walk)
    walking.ref_qpos[:] = walking.qpos
    steady, shaky = plan_shot([walking, moved(walking, shake)], LOOK).takes
    np.testing.assert_allclose(np.diff(steady.eye, axis=0), np.diff(walk, axis=0), atol=1e-5)
    assert np.abs(np.diff(shaky.eye, 2, axis=0)).max() < 1e-5
    assert np.ptp(shaky.eye[:, 2]) < 1e-9
    np.testing.assert_allclose(shaky.robot.qpos[:, :3] - steady.robot.qpos[:, :3], shake, atol=1e-5)


@given(x=st.floats(-50, 50), turn=st.floats(-3.1, 3.1), lying=st.booleans())
def test_drift_from_before_the_clip_does_not_change_the_shot(x, turn, lying):
    clip = make_rollout(frames=20, fall_at=0 if lying else None)
    elsewhere = aligned(clip.qpos, np.array([x, 3, 0, np.cos(turn / 2), 0, 0, np.sin(turn / 2)]))
    here, there = plan_shot([clip, replace(clip, qpos=elsewhere)], LOOK).takes
    np.testing.assert_allclose(here.robot.poses.position, there.robot.poses.position, atol=1e-5)
    np.testing.assert_allclose(here.eye, there.eye, atol=1e-5)


@pytest.mark.parametrize("pitch", [0, -np.pi / 2, np.pi / 2])
def test_the_ghost_starts_on_the_robot_even_when_both_lie_down(pitch):
    clip = standing()
    for qpos, yaw, error in ((clip.qpos, 2.0, 0.03), (clip.ref_qpos, -0.7, -0.03)):
        qpos[:, :2] = yaw
        qpos[:, 3:7] = Rotation.from_euler("ZY", [yaw, pitch + error]).as_quat(scalar_first=True)
    (take,) = plan_shot([clip], LOOK).takes
    assert np.abs(take.robot.poses.position - take.ghost.poses.position).max() < 0.06


@given(speed=st.floats(0.4, 3), direction=st.floats(-3.1, 3.1))
def test_a_ghost_that_walks_away_stays_in_frame_on_its_own_side(extremes, speed, direction):
    way = np.array([np.cos(direction), np.sin(direction), 0])
    path = np.linspace(0, 5 * speed * way, 100 + int(100 * speed))
    left_behind = moved(standing(len(path)), 0.02 * np.sin(np.arange(len(path))[:, None] * [1.1, 0.9, 0]))
    left_behind.ref_qpos[:, :3] += path
    shot = assert_in_frame([left_behind], extremes)
    (take,), gap = shot.takes, shot.takes[0].ghost.qpos[:, :3] - shot.takes[0].robot.qpos[:, :3]
    assert shot.distance < 3.9
    assert gap[-1] @ way > max(0.5, 0.99 * np.linalg.norm(gap[-1]))
    assert take.drift[-1] == pytest.approx(5 * speed, abs=0.03)
    assert (take.ghost_is_moved[-1], take.ghost_is_moved[take.drift < 0.3].any()) == (True, False)
    assert np.abs(np.diff(take.ghost.qpos[50:-30, :2], 2, axis=0)).max() < 0.002  # The robot's is 0.02.
