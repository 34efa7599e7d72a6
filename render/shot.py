"""What each pane shows on each frame, worked out once for every painter.

Every robot is staged at the G1's height, so the camera, the tiles and the shadows suit them all.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from render.camera import frame_robots
from render.drift import ghost_shift
from render.look import Look
from render.meshes import robot_surface
from rollouts.robots.contact import footing
from rollouts.robots.kinematics import Poses, body_poses
from rollouts.robots.mjcf import bare_model, bodies_under
from rollouts.robots.rotations import Array, turned, yaw_between
from rollouts.rollout import Rollout

_FAR = 1e6
"""A diverged simulation is drawn no farther out than this, in metres."""
_CLOSE_UP, _SHIN = 0.45, 0.3
"""A close-up's nearest distance as a share of the usual one, and how much it shows above the lower foot."""
_VISIBLE_SHIFT = 0.05
_UPRIGHT = np.array([0, 0, 0, 1, 0, 0, 0])


@dataclass(frozen=True, eq=False)
class Figure:
    """The robot or its ghost on stage: its true-size `qpos`, and the poses of the bodies that are drawn."""

    qpos: Array
    poses: Poses

    def at(self, frame: int) -> tuple[Array, Array]:
        """Every body's rotation and position."""
        return self.poses.rotation[frame], self.poses.position[frame]


@dataclass(frozen=True, eq=False)
class Take:
    """One pane's `recorded` frames. `eye` is the camera's position; `contact`, frames x 2, marks feet.

    `ghost_shift` is how far the ghost was moved to stay in the picture, and `drift` its true distance in m.
    When nothing was recorded the arrays hold one frame, of the reference, for the camera to look at.
    """

    recorded: int
    robot: Figure
    ghost: Figure
    eye: Array
    contact: Array
    ghost_shift: Array
    drift: Array

    @cached_property
    def ghost_is_moved(self) -> Array:
        """For each frame, whether the ghost is drawn visibly nearer than it is."""
        return np.linalg.norm(self.ghost_shift, axis=1) > _VISIBLE_SHIFT


@dataclass(frozen=True, eq=False)
class Shot:
    """The panes from left to right, the video's length, and the camera's distance in metres."""

    takes: list[Take]
    frames: int
    distance: float


def plan_shot(clips: Sequence[Rollout], look: Look) -> Shot:
    """Stage the clips alike and frame them together. Exchanging the clips only exchanges the takes.

    Each reference is turned to face the camera at three quarters. Its robot is slid and turned on the floor
    to start where it does, so that drift from before the clip changes neither the angle nor the light.
    """
    facing = float(np.angle(sum(_facing(clip) for clip in clips)))
    closeness = _CLOSE_UP if look.close_up else 1.0
    takes = [_take(clip, facing, look, closeness) for clip in clips]
    framing = frame_robots([_outline(take, look) for take in takes], look.width / look.height, closeness)
    takes = [replace(take, eye=eye) for take, eye in zip(takes, framing.eyes, strict=True)]
    return Shot(takes, max(clip.frames for clip in clips), framing.distance)


def _start_turn(clip: Rollout) -> float:
    return float(yaw_between(clip.ref_qpos[0], _UPRIGHT))


def _facing(clip: Rollout) -> complex:
    """The way that the reference mostly faces while the robot is shown, relative to its first frame."""
    turns = yaw_between(clip.ref_qpos[: clip.recorded], _UPRIGHT) - _start_turn(clip)
    return complex(np.exp(1j * turns).sum())


def _take(clip: Rollout, facing: float, look: Look, closeness: float) -> Take:
    """The clip on stage, with no camera yet."""
    ghost = _at_origin(clip.ref_qpos[: clip.recorded or 1], -_start_turn(clip) - facing)
    poses = _at_origin(clip.qpos, float(yaw_between(ghost[0], clip.qpos[0]))) if clip.recorded else ghost
    scale, robot = look.robot.scale, _figure(poses, look)
    drift = np.linalg.norm(ghost[:, :2] - poses[:, :2], axis=1)
    shift = ghost_shift(poses[:, :3] / scale, ghost[:, :3] / scale, closeness)
    ghost[:, :3] += shift * scale
    contact = footing(poses, look.robot).contact if look.contacts else np.zeros((len(poses), 2), bool)
    return Take(clip.recorded, robot, _figure(ghost, look), np.empty((0, 3)), contact, shift, drift)


def _at_origin(qpos: Array, turn: float) -> Array:
    return np.clip(turned(qpos, turn, np.zeros(2)), -_FAR, _FAR)


def _figure(qpos: Array, look: Look) -> Figure:
    poses, scale = body_poses(qpos, robot_surface(look.robot).bodies, look.robot), look.robot.scale
    return Figure(qpos, Poses(poses.position / scale, poses.rotation, poses.feet / scale))


def _outline(take: Take, look: Look) -> Array:
    """Points that enclose the robot and its ghost, or in a close-up their feet: frames x points x 3."""
    surface, model = robot_surface(look.robot), bare_model(look.robot)
    seen, corners = surface.corners
    if look.close_up:
        feet = [body for foot in look.robot.feet for body in bodies_under(model, model.body(foot).id)]
        if (kept := np.isin(np.array(surface.bodies)[seen], feet)).any():
            seen, corners = seen[kept], corners[kept]

    def boxes(poses: Poses) -> Array:
        points = corners @ poses.rotation[:, seen].swapaxes(2, 3) + poses.position[:, seen, None]
        points[..., 2] = points[..., 2].clip(min=0)  # What has sunk into the floor is not drawn.
        return points.reshape(len(points), -1, 3)

    parts = [boxes(figure.poses) for figure in (take.robot, take.ghost)[: 1 + look.ghost]]
    if look.close_up:
        parts.append(take.robot.poses.feet * [1, 1, 0] + [0, 0, _SHIN])
    return np.concatenate(parts, axis=1)
