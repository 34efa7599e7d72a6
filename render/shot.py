"""What each pane shows on each frame, worked out once for every painter."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from render.camera import frame_robots
from render.look import Look
from render.meshes import Surface, robot_surface
from rollouts.geometry import Array, aligned, heading
from rollouts.kinematics import Poses, body_poses
from rollouts.rollout import Rollout

_FAR = 1e6
"""A diverged simulation is drawn no farther out than this, in metres."""


@dataclass(frozen=True, eq=False)
class Take:
    """One pane, for its recorded frames: the robot's and the ghost's `qpos`, and the camera's position.

    `eye` has one frame even when nothing was recorded. `contact`, frames x 2, is None unless recorded.
    """

    robot: Array
    ghost: Array
    eye: Array
    contact: Array | None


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
    staged = [_staged(clip, facing) for clip in clips]
    surface = robot_surface(robot_file(look))
    outlines = [_outline(robot if len(robot) else ghost[:1], ghost, surface, look) for robot, ghost in staged]
    framing = frame_robots(outlines, look.width / look.height)
    takes = [
        Take(robot, ghost[: len(robot)], eye, clip.signals.get("foot_contact"))
        for (robot, ghost), eye, clip in zip(staged, framing.eyes, clips, strict=True)
    ]
    return Shot(takes, max(clip.frames for clip in clips), framing.distance)


def robot_file(look: Look) -> Path | None:
    """The MJCF to draw, or None for the default G1."""
    return Path(look.robot) if look.robot else None


def surface_poses(qpos: Array, look: Look) -> Poses:
    """The poses of the bodies that the robot's surface lies on."""
    robot = robot_file(look)
    return body_poses(qpos, robot_surface(robot).bodies, robot)


def _turn(qpos: Array, origin: Array) -> Array:
    """The turn about z that brings pose `origin` closest to each of `qpos`, as a complex number.

    A difference of headings would not do: a robot that lies on its back or its face has no steady heading.
    """
    w, x, y, z = np.moveaxis(qpos[..., 3:7].astype(np.float64), -1, 0)
    a, b, c, d = origin[3:7]
    return (w * a + x * b + y * c + z * d + 1j * (z * a - w * d + y * b - x * c)) ** 2


def _start_turn(clip: Rollout) -> float:
    return float(np.angle(_turn(clip.ref_qpos[0], _UPRIGHT)))


_UPRIGHT = np.array([0, 0, 0, 1, 0, 0, 0])


def _facing(clip: Rollout) -> complex:
    """The way that the reference mostly faces while the robot is shown, relative to its first frame."""
    return complex(_turn(clip.ref_qpos[: clip.recorded], _UPRIGHT).sum() * np.exp(-1j * _start_turn(clip)))


def _staged(clip: Rollout, facing: float) -> tuple[Array, Array]:
    ghost = _at_origin(clip.ref_qpos, -_start_turn(clip) - facing)
    if not clip.recorded:
        return ghost[:0], ghost
    return _at_origin(clip.qpos, float(np.angle(_turn(ghost[0], clip.qpos[0])))), ghost


def _at_origin(qpos: Array, turn: float) -> Array:
    half = (heading(qpos[0]) + turn) / 2
    return np.clip(aligned(qpos, np.array([0, 0, 0, np.cos(half), 0, 0, np.sin(half)])), -_FAR, _FAR)


def _outline(robot: Array, ghost: Array, surface: Surface, look: Look) -> Array:
    """Points that enclose the robot, and one above it as high as the ghost: frames x points x 3."""
    seen, corners = surface.corners()

    def boxes(qpos: Array) -> Array:
        poses = surface_poses(qpos, look)
        points = corners @ poses.rotation[:, seen].swapaxes(2, 3) + poses.position[:, seen, None]
        return points.reshape(len(qpos), -1, 3)

    points = boxes(robot)
    if not look.ghost:
        return points
    headroom = points.mean(axis=1)
    headroom[:, 2] = np.maximum(headroom[:, 2], boxes(ghost[: len(robot)])[..., 2].max(axis=1).clip(max=2))
    return np.concatenate([points, headroom[:, None]], axis=1)
