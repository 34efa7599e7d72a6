"""Operations on poses. A row of `qpos` is a position in metres, a wxyz quaternion, and joints in rad."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rollouts.g1 import FPS
from rollouts.robots.robot import G1, Robot

Array = NDArray[Any]


def _quaternion_products() -> Array:
    """16 x 9: from the products of a unit quaternion's components to its rotation matrix."""
    eye = np.eye(3)
    products = np.zeros((4, 4, 3, 3))
    products[0, 0] = eye
    products[0, 1:] = 2 * np.cross(eye, eye[:, None])
    products[1:, 1:] = 2 * np.einsum("ai,bj->abij", eye, eye) - np.einsum("ab,ij->abij", eye, eye)
    return products.reshape(16, 9)


_PRODUCTS = _quaternion_products()


def root_rotation(qpos: Array) -> Array:
    """Frames x 3 x 3: the root's axes in the world, as columns."""
    quaternion = qpos[:, 3:7].T.astype(np.float64, order="C")
    products = (quaternion[:, None] * quaternion).reshape(16, -1) / (quaternion * quaternion).sum(axis=0)
    return (products.T @ _PRODUCTS).reshape(-1, 3, 3)


def continuous(quat: Array) -> Array:
    """The same rotations, with signs that do not jump from frame to frame."""
    turns = np.copysign(1, (quat[1:] * quat[:-1]).sum(axis=1))
    return quat * np.cumprod(np.r_[1, turns])[:, None]


def heading(qpos: Array) -> Array:
    """The angle about z of the root's x axis, projected on the floor, as HumanTracker takes it."""
    w, x, y, z = np.moveaxis(qpos[..., 3:7].astype(np.float64), -1, 0)
    return np.arctan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)


def up_in_root(qpos: Array) -> Array:
    """The world's up direction in the root's frame: ... x 3."""
    quaternion = qpos[..., 3:7].astype(np.float64)
    return (quaternion[..., None] * quaternion[..., None, :]).reshape(*qpos.shape[:-1], 16) @ _PRODUCTS[:, 6:]


def about_z(angle: Array) -> Array:
    """Rotation matrices, ... x 3 x 3, for turns about the vertical."""
    matrices = np.zeros((*np.shape(angle), 3, 3))
    matrices[..., 0, 0] = matrices[..., 1, 1] = np.cos(angle)
    matrices[..., 1, 0], matrices[..., 2, 2] = np.sin(angle), 1
    matrices[..., 0, 1] = -matrices[..., 1, 0]
    return matrices


def rotation_angle(matrices: Array) -> Array:
    """How far each 3 x 3 rotation turns, in rad."""
    return np.arccos(np.clip((np.trace(matrices, axis1=-2, axis2=-1) - 1) / 2, -1, 1))


def yaw_between(qpos: Array, other: Array) -> Array:
    """The turn about the vertical that brings the root of `other` closest to that of `qpos`, in rad.

    Use this and not a difference of headings: a robot that lies on its back or face has no steady heading.
    """
    own, theirs = qpos[..., 3:7].astype(np.float64), other[..., 3:7].astype(np.float64)
    half = (own * theirs).sum(axis=-1) + 1j * (own[..., ::-1] * theirs * [1, 1, -1, -1]).sum(axis=-1)
    return np.angle(half * half)


def aligned(qpos: Array, to: Array) -> Array:
    """`qpos` slid and turned on the floor so that its first frame lies as near to pose `to` as it can."""
    return turned(qpos, yaw_between(to, qpos[0]), to[:2])


def turned(qpos: Array, turn: Array | float, start: Array) -> Array:
    """`qpos` turned about the vertical by `turn` rad, and slid so that it starts above the point `start`."""
    moved = qpos.astype(np.float64)
    moved[:, :2] = (moved[:, :2] - moved[0, :2]) @ about_z(np.asarray(turn))[:2, :2].T + start
    w, x, y, z = qpos[:, 3:7].T
    cos, sin = np.cos(turn / 2), np.sin(turn / 2)
    moved[:, 3:7] = np.stack([cos * w - sin * z, cos * x - sin * y, cos * y + sin * x, cos * z + sin * w], -1)
    return moved


def mirror_joints(values: Array, robot: Robot = G1) -> Array:
    """Joint angles or velocities, ... x joints, with left and right exchanged."""
    return values[..., robot.opposite_joint] * np.asarray(robot.mirror_sign, dtype=values.dtype)


def mirror_qpos(qpos: Array, robot: Robot = G1) -> Array:
    """The poses reflected in the world's x-z plane."""
    root = qpos[..., :7] * np.asarray([1, -1, 1, 1, -1, 1, -1], dtype=qpos.dtype)
    return np.concatenate([root, mirror_joints(qpos[..., 7:], robot)], axis=-1)


def rate(values: Array) -> Array:
    """The change a second of a 50 Hz signal, by central differences; zero where there is one frame."""
    change = np.zeros(values.shape)
    if len(values) > 1:  # `np.gradient` gives the same, at several times the cost on a short signal.
        np.subtract(values[2:], values[:-2], out=change[1:-1], dtype=np.float64)
        for end, later, earlier in ((0, 1, 0), (-1, -1, -2)):
            change[end] = 2 * np.subtract(values[later], values[earlier], dtype=np.float64)
        change *= FPS / 2
    return change


def angular_velocity(rotation: Array, ahead: int = 1) -> Array:
    """In rad/s in the body's own frame, from its rotation matrices at 50 Hz: frames x 3.

    It is the turn from the frame before to the one `ahead`, or to the nearest that there are.
    """
    before = np.clip(np.arange(len(rotation)) - 1, 0, max(len(rotation) - 2, 0))
    after = np.clip(np.arange(len(rotation)) + ahead, min(1, len(rotation) - 1), len(rotation) - 1)
    turn = rotation[after] @ rotation[before].swapaxes(1, 2)
    axis = (turn - turn.swapaxes(1, 2))[:, [2, 0, 1], [1, 2, 0]] / 2
    sine = np.linalg.norm(axis, axis=1)
    angle = np.arctan2(sine, (np.trace(turn, axis1=1, axis2=2) - 1) / 2)
    world = axis * (FPS * angle / np.maximum(sine, 1e-15) / np.maximum(after - before, 1))[:, None]
    return np.einsum("fij,fi->fj", rotation, world)
