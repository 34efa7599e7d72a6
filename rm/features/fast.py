"""What the `fast` preset reads: how the robot moves and how that differs from the reference.

All but the forces comes from poses, so it is the same whichever optional arrays a file has. Nothing depends
on the place on the floor, the heading or a quaternion's sign. Limbs are seen from the pelvis and not from a
heading frame, which spins when a robot lies down.
"""

from collections.abc import Callable, Collection, Iterator

import numpy as np
from scipy.special import expit

from rm.features.columns import Block, ahead, change, fault, normal_force
from rollouts.g1 import CONTACT_HEIGHT, JOINTS, KEYPOINTS, OPPOSITE_KEYPOINT
from rollouts.robots.kinematics import body_poses
from rollouts.robots.rotations import Array, about_z
from rollouts.rollout import Rollout
from rollouts.windows import FALLEN_DROP, FALLEN_TILT


def _averager(*parts: tuple[str, ...]) -> Array:
    """Joints x parts: averages over the joints whose names start with one of a part's prefixes."""
    member = np.array([[name.startswith(part) for part in parts] for name in JOINTS], dtype=np.float32)
    return member / member.sum(axis=0)


_CENTRE = _averager(("",), ("waist",))
_LIMB_PARTS = (("hip", "knee"), ("ankle",), ("shoulder", "elbow"), ("wrist",))
_LIMBS = _averager(
    *(tuple(f"{side}_{joint}" for joint in part) for side in ("left", "right") for part in _LIMB_PARTS)
)
_TORSO = KEYPOINTS.index("torso_link")
_LEFT = [KEYPOINTS.index(f"left_{name}_link") for name in ("knee", "ankle_roll", "elbow", "wrist_yaw")]
_ENDS = np.array([_LEFT, [OPPOSITE_KEYPOINT[index] for index in _LEFT]])
_MIRROR_RIGHT = np.array([[[1, 1, 1]], [[1, -1, 1]]], dtype=np.float32)
_FLOOR = np.array([1, 1, 0], dtype=np.float32)
_CONTACT_BLUR, _FALL_BLUR = 0.004, 0.1
"""Thresholds are soft, so that rounding cannot tip a frame over one."""


class _Body:
    """One robot's motion. Arrays are frames x ..., and a side axis has the left first."""

    def __init__(self, qpos: Array) -> None:
        qpos = qpos.astype(np.float64)
        qpos[:, :2] -= qpos[0, :2]
        poses = body_poses(qpos)
        self.joints = qpos[:, 7:].astype(np.float32)
        self.joint_vel = change(self.joints)
        self.joint_acc = change(self.joints, 2)
        self.points = poses.position.astype(np.float32)
        self.root = self.points[:, 0]
        self.turn = poses.rotation[:, 0].astype(np.float32)
        self.local = (self.points - self.root[:, None]) @ self.turn
        self.over_floor = self.points - self.root[:, None] * _FLOOR
        self.up = poses.rotation[:, [0, _TORSO], 2].astype(np.float32)
        self.velocity = change(self.root)
        spin = self.turn.swapaxes(1, 2) @ change(self.turn)
        self.spin = (spin[:, [2, 0, 1], [1, 2, 0]] - spin[:, [1, 2, 0], [2, 0, 1]]) / 2
        self.local_velocity = (self.velocity[:, None] @ self.turn)[:, 0]
        self.foot_height = poses.feet[..., 2].astype(np.float32)
        self.foot_velocity = change(poses.feet.astype(np.float32))
        self.contact = expit((CONTACT_HEIGHT - self.foot_height) / _CONTACT_BLUR)
        self.slip = self.contact * _size(self.foot_velocity[..., :2])


def fast_blocks(window: Rollout, signals: Collection[str]) -> Iterator[Block]:
    """The blocks of a window whose frames were all recorded."""
    robot, reference = _Body(window.qpos), _Body(window.ref_qpos)
    yaw = _yaw_between(robot.turn, reference.turn)
    yield from _kinematics(robot)
    yield from _root_motion(robot)
    yield from _contact(robot, reference)
    yield from _pose_errors(robot, reference, yaw)
    yield from _motion_errors(robot, reference, yaw)
    if "foot_force" in signals:
        force = normal_force(window)
        yield Block("foot_force", _stack(force), unit=50)
        yield fault("foot_force", _stack(np.abs(change(force))), unit=500)
    if "future_reference" in signals:
        yield from _by_part("future_reference", ahead(reference.joints) - robot.joints, unit=0.02)
        yield Block("future_reference", _stack(_size(ahead(reference.velocity) - robot.velocity)), unit=0.05)


def _kinematics(robot: _Body) -> Iterator[Block]:
    yield from _by_part("kinematics", robot.joint_vel, unit=0.1)
    yield from _by_part("kinematics", robot.joint_acc, unit=2, kind=fault)
    yield from _by_part("kinematics", change(robot.joints, 3), unit=50, kind=fault)
    yield Block("kinematics", _stack(robot.root[:, 2], *robot.up[:, :, 0].T, *robot.up[:, :, 2].T))
    yield Block("kinematics", robot.up[:, :, 1], odd=True)
    ends = robot.local[:, _ENDS[:, 1::2]] * _MIRROR_RIGHT
    yield Block("kinematics", ends.reshape(len(ends), 2, -1))
    yield fault("kinematics", _size(change(robot.local[:, _ENDS], 2)), unit=0.5)


def _root_motion(robot: _Body) -> Iterator[Block]:
    speeds = _stack(_size(robot.velocity[:, :2]), np.abs(robot.velocity[:, 2]), _size(robot.spin) / 4)
    yield Block("root_velocity", speeds, unit=0.05)
    jolts = _stack(_size(change(robot.root, 2)), _size(change(robot.spin)) / 4)
    yield fault("root_velocity", jolts, unit=0.5)
    yield Block("root_velocity", _stack(robot.local_velocity[:, 0], robot.velocity[:, 2]))
    yield Block("root_velocity", _stack(robot.local_velocity[:, 1], robot.spin[:, 2]), odd=True)


def _contact(robot: _Body, reference: _Body) -> Iterator[Block]:
    left, right = robot.contact.T
    yield Block("contact", _stack(left * right, (1 - left) * (1 - right)))
    yield Block("contact", _stack(robot.contact, np.abs(change(robot.contact))))
    yield Block(
        "contact", _stack(np.maximum(robot.foot_height, 0), np.abs(robot.foot_velocity[..., 2])), unit=0.02
    )
    yield fault("contact", _stack(robot.slip), unit=0.02)
    yield Block("contact reference", _stack(reference.contact))
    off_beat = np.abs(robot.contact - reference.contact)
    off_height = np.abs(robot.foot_height - reference.foot_height) * 5
    off_pace = np.abs(robot.foot_velocity[..., 2] - reference.foot_velocity[..., 2])
    yield fault("contact reference", _stack(off_beat, off_height, off_pace), unit=0.04)


def _pose_errors(robot: _Body, reference: _Body, yaw: Array) -> Iterator[Block]:
    yield from _by_part("reference", robot.joints - reference.joints, unit=0.02, kind=fault)
    apart = _size(robot.local - reference.local)
    yield fault("reference", apart[:, _ENDS], unit=0.02)
    # The same distances with gravity kept upright, as the eye compares a robot with its ghost.
    upright = _size(robot.over_floor - reference.over_floor @ about_z(-yaw).astype(np.float32))
    heights = robot.points[..., 2] - reference.points[..., 2]
    overall = [
        summary(each, axis=1) for each in (apart, upright, np.abs(heights)) for summary in (np.mean, np.max)
    ]
    yield fault("reference", _stack(*overall, np.abs(heights[:, 0])), unit=0.02)
    tilts = _size(robot.up - reference.up)
    yield fault("reference", tilts, unit=0.05)
    down = np.maximum(-heights[:, 0] / FALLEN_DROP, tilts[:, 0] / FALLEN_TILT)
    yield fault("reference", _stack(expit((down - 1) / _FALL_BLUR)), unit=0.05)
    yield Block("reference", _stack(heights[:, 0], reference.root[:, 2], reference.up[:, 0, 2]))


def _motion_errors(robot: _Body, reference: _Body, yaw: Array) -> Iterator[Block]:
    yield from _by_part("reference", robot.joint_vel - reference.joint_vel, unit=0.1, kind=fault)
    yield from _by_part("reference", reference.joint_vel, unit=0.1)
    # How far each robot swings from its own average pose shows stiffness and flailing.
    swing, ref_swing = (body.joints - body.joints.mean(axis=0) for body in (robot, reference))
    yield from _by_part("reference", swing - ref_swing, unit=0.02, kind=fault)
    reach, ref_reach = (np.abs(each).mean() + 0.01 for each in (swing, ref_swing))
    pace, ref_pace = (np.abs(body.joint_vel).mean() + 0.05 for body in (robot, reference))
    vigour = np.log([reach / ref_reach, pace / ref_pace])
    too_much_or_little = np.maximum(np.r_[vigour, -vigour], 0).astype(np.float32)
    yield fault("reference", np.broadcast_to(too_much_or_little, (len(swing), 4)), unit=0.1)
    drift = robot.root[:, :2] - reference.root[:, :2] @ about_z(yaw[0])[:2, :2].T
    veer = np.abs((yaw - yaw[0] + np.pi) % (2 * np.pi) - np.pi)
    yield fault("reference", _stack(_size(drift), veer), unit=0.1)
    off_speed, off_spin = robot.local_velocity - reference.local_velocity, robot.spin - reference.spin
    off_bob = np.abs(robot.velocity[:, 2] - reference.velocity[:, 2])
    yield fault("root_velocity reference", _stack(_size(off_speed), _size(off_spin) / 4, off_bob), unit=0.05)
    yield Block("root_velocity reference", _stack(_size(reference.velocity)), unit=0.05)


def _yaw_between(turn: Array, other: Array) -> Array:
    """The turn about the vertical that best carries `other` onto `turn`. It holds lying down too."""
    between = turn @ other.swapaxes(1, 2)
    return np.arctan2(between[:, 1, 0] - between[:, 0, 1], between[:, 0, 0] + between[:, 1, 1])


def _by_part(
    signal: str, per_joint: Array, unit: float, kind: Callable[[str, Array, float], Block] = Block
) -> Iterator[Block]:
    """The size of a per-joint quantity over the whole body, the waist, and each part of each limb."""
    size = np.abs(per_joint)
    yield kind(signal, size @ _CENTRE, unit)
    yield kind(signal, (size @ _LIMBS).reshape(len(size), 2, -1), unit)


def _size(vectors: Array) -> Array:
    return np.sqrt(np.einsum("...i,...i->...", vectors, vectors))


def _stack(*columns: Array) -> Array:
    return np.stack(columns, axis=-1)
