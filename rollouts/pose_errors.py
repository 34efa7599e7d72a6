"""How far a robot's body is from its reference's, frame by frame."""

from typing import NamedTuple

import numpy as np

from rollouts.robots import KEYPOINT_PARTS
from rollouts.robots.contact import Footing, foot_columns, footing_of
from rollouts.robots.kinematics import CHUNK, link_poses, place
from rollouts.robots.rotations import Array, about_z, rotation_angle, yaw_between
from rollouts.robots.tree import kinematic_tree
from rollouts.rollout import Rollout

_WATCHED = [index for index, part in enumerate(KEYPOINT_PARTS) if part.endswith(("root", "ankle", "wrist"))]
_SAME_PLACE, _SAME_HEADING = 0.1, 0.1
"""A robot that starts this near its reference, in m and rad, is in the same world frame."""


class PoseErrors(NamedTuple):
    """A value for each simulated frame, in m and rad. The first three have a row for each protocol."""

    height: Array
    rotation: Array
    keypoint: Array
    drift: Array
    world: Array
    local: Array


class Figure(NamedTuple):
    """A robot or its reference: the keypoints' `position` (frames x 14 x 3, float32), and its `feet`."""

    position: Array
    feet: Footing


class Compared(NamedTuple):
    """The `errors`, the `robot` over its simulated frames, and the whole `reference`."""

    errors: PoseErrors
    robot: Figure
    reference: Figure


def compare_poses(rollout: Rollout) -> Compared:
    """Move the robot and its reference, and set them side by side. Memory is bounded by working in chunks."""
    robot, both = rollout.robot, (rollout.qpos, rollout.ref_qpos)
    positions = [np.empty((len(poses), len(KEYPOINT_PARTS), 3), np.float32) for poses in both]
    feet = [np.empty((len(poses), 2, 5)) for poses in both]
    rows = np.empty((9, rollout.recorded))
    for start in range(0, rollout.frames, CHUNK):
        part = slice(start, start + CHUNK)
        # Each chunk begins with frame 0, which errors are taken relative to.
        qpos, ref_qpos = (np.concatenate([poses[:1], poses[part]]) for poses in both)
        links, count = link_poses(np.concatenate([qpos, ref_qpos]), robot), len(qpos)
        poses = place(links, kinematic_tree(robot).keypoints).transpose(2, 0, 1, 3)
        for (own, theirs), values in ((positions, poses[..., 3]), (feet, foot_columns(links, robot))):
            own[part], theirs[part] = values[1:count], values[count + 1 :]
        if start < rollout.recorded:
            yaw = yaw_between(qpos, ref_qpos[:count])
            rows[:, part] = _errors(poses[:count], poses[count : 2 * count], yaw, robot.scale)[:, 1:]
    figures = (Figure(at, footing_of(columns, robot)) for at, columns in zip(positions, feet, strict=True))
    return Compared(PoseErrors(rows[:2], rows[2:4], rows[4:6], *rows[6:]), *figures)


def _errors(poses: Array, ref_poses: Array, yaw: Array, scale: float) -> Array:
    """The rows of `PoseErrors`, from keypoint poses that are frames x 14 x 3 x 4."""
    rotation, ref_rotation = poses[..., :3], ref_poses[..., :3]
    floor, ref_floor = (each[..., 0, 3] + 1j * each[..., 1, 3] for each in (poses, ref_poses))
    reach, ref_reach = floor - floor[:, :1], ref_floor - ref_floor[:, :1]
    rise = ref_poses[..., 2, 3] - poses[..., 2, 3]

    # `paper` turns the reference to fit best. `released` lines up headings, which flip when lying flat.
    heading, ref_heading = (np.arctan2(each[:, 0, 1, 0], each[:, 0, 0, 0]) for each in (poses, ref_poses))
    turns = np.array([yaw, heading - ref_heading])
    across = ref_reach * np.exp(1j * turns)[..., None] - reach
    x, y, z = (rotation[..., axis, :].transpose(2, 0, 1).copy()[:, None] for axis in range(3))
    seen = x * across.real + y * across.imag + z * rise  # 3 x protocols x frames x 14, in each body's frame.
    tilt = np.arccos(np.clip((rotation[:, 0, 2] * ref_rotation[:, 0, 2]).sum(axis=1), -1, 1))

    between = rotation[:, _WATCHED].swapaxes(2, 3) @ about_z(turns[1])[:, None] @ ref_rotation[:, _WATCHED]
    since_start = between @ between[0].swapaxes(1, 2).copy()
    along_body = seen[2, 1][:, _WATCHED] - (since_start[:, :, 2] * seen[:, 1, 0, _WATCHED].T).sum(axis=2)

    shared = abs(floor[0, 0] - ref_floor[0, 0]) < _SAME_PLACE * scale and abs(yaw[0]) < _SAME_HEADING
    apart = floor - (
        ref_floor if shared else (ref_floor - ref_floor[0, 0]) * np.exp(1j * yaw[0]) + floor[0, 0]
    )
    return np.array(
        [
            np.abs(rise[:, _WATCHED]).max(axis=1),
            np.abs(along_body).max(axis=1),
            tilt,
            rotation_angle(since_start[:, 0]),
            *np.abs(seen).sum(axis=(0, 3)) / (3 * len(KEYPOINT_PARTS)),
            np.abs(apart[:, 0]),
            _mean_distance(apart, rise),
            _mean_distance(apart - apart[:, :1], rise - rise[:, :1]),
        ]
    )


def _mean_distance(across: Array, rise: Array) -> Array:
    return np.sqrt(across.real**2 + across.imag**2 + rise**2).sum(axis=1) / len(KEYPOINT_PARTS)
