"""A robot's kinematic tree as plain arrays, for code that moves it without MuJoCo."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import mujoco
import numpy as np

from rollouts.robots.mjcf import bare_model
from rollouts.robots.robot import ORIGIN, Point, Robot
from rollouts.robots.rotations import Array
from rollouts.utils.errors import HumanScoreError


class Frames(NamedTuple):
    """Frames fixed to links: the `link` of each, and its 4 x 4 `pose` in that link."""

    link: Array
    pose: Array


@dataclass(frozen=True, eq=False)
class Tree:
    """Link 0 is the root body. Joint j moves link j + 1 about its own z axis, or along it if it `slides`:

        world[j + 1] = world[joints.link[j]] @ joints.pose[j] @ turn_about_z(qpos[7 + j])

    A link comes after its parent. `keypoints` has the robot's 14, and `feet` the middles of its soles.
    """

    joints: Frames
    slides: Array
    keypoints: Frames
    feet: Frames


@cache
def kinematic_tree(robot: Robot) -> Tree:
    """The robot's tree. It is shared, so do not change it."""
    model, (links, _, body_link) = bare_model(robot), _at_zero(robot)
    bodies = model.jnt_bodyid[1:]
    first_of_body = model.body_jntadr[bodies] == np.arange(1, model.njnt)
    parents = np.where(first_of_body, body_link[model.body_parentid[bodies]], np.arange(model.njnt - 1))
    return Tree(
        Frames(parents, np.linalg.inv(links[parents]) @ links[1:]),
        model.jnt_type[1:] == mujoco.mjtJoint.mjJNT_SLIDE,
        body_frames(robot, robot.keypoints, robot.keypoint_offsets),
        body_frames(robot, robot.feet, robot.sole_centres),
    )


def body_frames(robot: Robot, bodies: Sequence[str | int], offsets: Sequence[Point] | None = None) -> Frames:
    """The frames of bodies, given by name or by id, each moved to an offset within it."""
    model, (links, poses, body_link) = bare_model(robot), _at_zero(robot)
    try:
        ids = [model.body(body).id for body in bodies]
    except KeyError as error:
        raise HumanScoreError(f"The robot {robot.name} lacks a body. {error.args[0]}") from error
    shifts = np.tile(np.eye(4), (len(ids), 1, 1))
    shifts[:, :3, 3] = offsets or ORIGIN
    return Frames(body_link[ids], np.linalg.inv(links[body_link[ids]]) @ poses[ids] @ shifts)


@cache
def _at_zero(robot: Robot) -> tuple[Array, Array, Array]:
    """With every joint at zero: the poses of the links and of the bodies, and the link of each body."""
    model = bare_model(robot)
    data = mujoco.MjData(model)
    data.qpos[7:] = 0
    mujoco.mj_kinematics(model, data)
    links, bodies = (np.tile(np.eye(4), (count, 1, 1)) for count in (model.njnt, model.nbody))
    bodies[:, :3, :3], bodies[:, :3, 3] = data.xmat.reshape(-1, 3, 3), data.xpos
    across = np.cross(np.eye(3)[np.abs(data.xaxis).argmin(axis=1)], data.xaxis)
    across /= np.linalg.norm(across, axis=1, keepdims=True)
    links[:, :3] = np.stack([across, np.cross(data.xaxis, across), data.xaxis, data.xanchor], axis=-1)
    links[0] = bodies[model.jnt_bodyid[0]]
    welds = model.body_weldid
    return links, bodies, np.maximum(model.body_jntadr[welds] + model.body_jntnum[welds] - 1, 0)
