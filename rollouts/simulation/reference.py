"""A reference motion as a tracker sees it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rollouts.g1 import FPS
from rollouts.robots import G1, Robot
from rollouts.robots.kinematics import body_poses
from rollouts.robots.rotations import Array, angular_velocity, rate, root_rotation


class BodyMotion(NamedTuple):
    """A body's world `position` (frames x 3) and `rotation` (... x 3 x 3); velocities in its own frame."""

    position: Array
    rotation: Array
    linear_velocity: Array
    angular_velocity: Array


@dataclass(frozen=True, eq=False)
class Reference:
    """The whole motion at 50 Hz: `qpos` is frames x pose. Velocities are central differences."""

    qpos: Array
    name: str = ""
    robot: Robot = G1

    @cached_property
    def root(self) -> BodyMotion:
        """How the root moves."""
        return _body_motion(self.qpos[:, :3], root_rotation(self.qpos))

    @cached_property
    def qvel(self) -> Array:
        """As in MuJoCo: the root's linear velocity in the world, its angular one in its own frame, joints."""
        return np.hstack([rate(self.qpos[:, :3]), self.root.angular_velocity, rate(self.qpos[:, 7:])])

    @cached_property
    def backward_qvel(self) -> Array:
        """As `qvel`, but since the frame before, as in the HumanTracker benchmark. Frame 0 has frame 1's."""
        steps = FPS * np.diff(self.qpos, axis=0)[np.maximum(np.arange(len(self.qpos)) - 1, 0)]
        return np.hstack([steps[:, :3], angular_velocity(self.root.rotation, ahead=0), steps[:, 7:]])

    def body(self, name: str) -> BodyMotion:
        """How a body of the model, such as `torso_link`, moves."""
        poses = body_poses(self.qpos, (name,), self.robot)
        return _body_motion(poses.position[:, 0], poses.rotation[:, 0])


def _body_motion(position: Array, rotation: Array) -> BodyMotion:
    linear = np.einsum("fij,fi->fj", rotation, rate(position))
    return BodyMotion(position, rotation, linear, angular_velocity(rotation))
