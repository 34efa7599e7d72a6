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


def heading(qpos: Array) -> Array:
    """The angle about z of the root's x axis, projected on the floor."""
    w, x, y, z = np.moveaxis(qpos[..., 3:7].astype(np.float64), -1, 0)
    return np.arctan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)


def up_in_root(qpos: Array) -> Array:
    """The world's up direction in the root's frame: ... x 3."""
    w, x, y, z = np.moveaxis(qpos[..., 3:7].astype(np.float64), -1, 0)
    return np.stack([2 * (x * z - w * y), 2 * (y * z + w * x), w * w - x * x - y * y + z * z], axis=-1)


def about_z(angle: Array) -> Array:
    """Rotation matrices, ... x 3 x 3, for turns about the vertical."""
    cos, sin, zero = np.cos(angle), np.sin(angle), np.zeros_like(angle)
    return np.stack([cos, -sin, zero, sin, cos, zero, zero, zero, zero + 1], -1).reshape(*cos.shape, 3, 3)


def rotation_angle(matrices: Array) -> Array:
    """How far each 3 x 3 rotation turns, in rad."""
    return np.arccos(np.clip((np.trace(matrices, axis1=-2, axis2=-1) - 1) / 2, -1, 1))


def aligned(qpos: Array, to: Array) -> Array:
    """`qpos` slid and turned on the floor so that its first frame has the place and heading of pose `to`."""
    turn = heading(to) - heading(qpos[0])
    moved = qpos.astype(np.float64)
    moved[:, :2] = (moved[:, :2] - moved[0, :2]) @ about_z(turn)[:2, :2].T + to[:2]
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
    if len(values) < 2:
        return np.zeros(values.shape)
    return np.gradient(values.astype(np.float64), axis=0) * FPS
