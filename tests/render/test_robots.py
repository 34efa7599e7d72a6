"""Robots other than the G1, against MuJoCo's own rays."""

import mujoco
import numpy as np
import pytest

from render.camera import lens
from render.look import Look
from render.panes import make_painter
from render.shot import plan_shot
from rollouts.robots import load_robot
from rollouts.robots.mjcf import MENAGERIE, MENAGERIE_G1, compile_robot, robot_spec
from rollouts.rollout import Rollout
from tests.render.test_painter import coverage


def capsule_robot(folder):
    """The G1's collision shapes alone, which MuJoCo hides."""
    lines = MENAGERIE_G1.with_name("g1_mjx.xml").read_text().splitlines()
    (folder / "capsules.xml").write_text(
        "\n".join(x for x in lines if "<mesh " not in x and 'mesh="' not in x)
    )
    return folder / "capsules.xml"


@pytest.mark.parametrize("name", ["capsules", "robotis_op3/scene.xml"])
def test_the_silhouette_is_that_of_the_model_at_any_size(name, tmp_path):
    robot = load_robot(capsule_robot(tmp_path) if name == "capsules" else MENAGERIE / name)
    model, look = compile_robot(robot_spec(robot)), Look(width=160, height=120, robot=robot)
    poses = model.qpos0[None] + np.r_[0, 0, 0.05, np.zeros(model.nq - 3)]
    (take,) = plan_shot([Rollout(poses, poses, robot=robot)], look).takes
    drawn = coverage(make_painter(look), take, 0) > 0.5
    data = mujoco.MjData(model)
    data.qpos = take.robot.qpos[0]
    mujoco.mj_kinematics(model, data)
    groups = np.array([1, 1, 1, *[name == "capsules"] * 3], dtype=np.uint8)
    eye, to_ray = take.eye[0] * robot.scale, np.linalg.inv(lens(look.width, look.height))
    hit = np.zeros_like(drawn)
    for y, x in np.ndindex(hit.shape):
        hit[y, x] = mujoco.mj_ray(model, data, eye, to_ray @ [x + 0.5, y + 0.5, 1], groups, 0, -1, None) > 0
    assert np.ptp(np.flatnonzero(drawn.any(axis=1))) > 0.7 * look.height
    assert (drawn & hit).sum() / (drawn | hit).sum() > 0.9
