"""What each pane shows on each frame, worked out once for every painter."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from render.camera import frame_robots
from render.look import Look
from render.meshes import robot_surface
from rollouts.robots.kinematics import Poses, body_poses
from rollouts.robots.rotations import Array, aligned, heading
from rollouts.rollout import Rollout

_FAR = 1e6
"""A diverged simulation is drawn no farther out than this, in metres."""
_TALLEST_GHOST = 1.35
_UPRIGHT = np.array([0, 0, 0, 1, 0, 0, 0])


@dataclass(frozen=True, eq=False)
class Figure:
    """The robot or its ghost on stage: `qpos`, and the poses of the bodies that its surface lies on."""

    qpos: Array
    poses: Poses

    def at(self, frame: int) -> tuple[Array, Array]:
        """Every body's rotation and position."""
        return self.poses.rotation[frame], self.poses.position[frame]


@dataclass(frozen=True, eq=False)
class Take:
    """One pane's `recorded` frames. `eye` is the camera's position; `contact`, frames x 2, is boolean.

    When nothing was recorded the arrays hold one frame, of the reference, for the camera to look at.
    """

    recorded: int
    robot: Figure
    ghost: Figure
    eye: Array
    contact: Array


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
    figures = [_staged(clip, facing, look) for clip in clips]
    framing = frame_robots([_outline(*pair, look) for pair in figures], look.width / look.height)
    takes = [
        Take(clip.recorded, robot, ghost, eye, clip.signals.get("foot_contact", robot.poses.contact) > 0.5)
        for clip, (robot, ghost), eye in zip(clips, figures, framing.eyes, strict=True)
    ]
    return Shot(takes, max(clip.frames for clip in clips), framing.distance)


def _turn(qpos: Array, origin: Array) -> Array:
    """The turn about z that brings pose `origin` closest to each of `qpos`, as a complex number.

    A difference of headings would not do: a robot that lies on its back or its face has no steady heading.
    """
    w, x, y, z = np.moveaxis(qpos[..., 3:7].astype(np.float64), -1, 0)
    a, b, c, d = origin[3:7]
    return (w * a + x * b + y * c + z * d + 1j * (z * a - w * d + y * b - x * c)) ** 2


def _start_turn(clip: Rollout) -> float:
    return float(np.angle(_turn(clip.ref_qpos[0], _UPRIGHT)))


def _facing(clip: Rollout) -> complex:
    """The way that the reference mostly faces while the robot is shown, relative to its first frame."""
    return complex(_turn(clip.ref_qpos[: clip.recorded], _UPRIGHT).sum() * np.exp(-1j * _start_turn(clip)))


def _staged(clip: Rollout, facing: float, look: Look) -> tuple[Figure, Figure]:
    ghost = _at_origin(clip.ref_qpos[: clip.recorded or 1], -_start_turn(clip) - facing, look)
    if not clip.recorded:
        return ghost, ghost
    return _at_origin(clip.qpos, float(np.angle(_turn(ghost.qpos[0], clip.qpos[0]))), look), ghost


def _at_origin(qpos: Array, turn: float, look: Look) -> Figure:
    half = (heading(qpos[0]) + turn) / 2
    moved = np.clip(aligned(qpos, np.array([0, 0, 0, np.cos(half), 0, 0, np.sin(half)])), -_FAR, _FAR)
    return Figure(moved, body_poses(moved, robot_surface(look.robot).bodies, look.robot))


def _outline(robot: Figure, ghost: Figure, look: Look) -> Array:
    """Points that enclose the robot, and one above it as high as the ghost: frames x points x 3."""
    seen, corners = robot_surface(look.robot).corners()

    def boxes(poses: Poses) -> Array:
        points = corners @ poses.rotation[:, seen].swapaxes(2, 3) + poses.position[:, seen, None]
        points[..., 2] = points[..., 2].clip(min=0)  # What has sunk into the floor is not drawn.
        return points.reshape(len(points), -1, 3)

    points = boxes(robot.poses)
    if not look.ghost:
        return points
    headroom = points.mean(axis=1)
    tops = boxes(ghost.poses)[..., 2].max(axis=1)
    headroom[:, 2] = np.maximum(headroom[:, 2], tops.clip(max=_TALLEST_GHOST))
    return np.concatenate([points, headroom[:, None]], axis=1)
