"""How the root is turned in one `qpos`. Trackers ask at every step, where floats are quicker than arrays."""

import math

import mujoco
import numpy as np

from rollouts.robots.rotations import Array


def gravity_in_root(qpos: Array) -> tuple[float, float, float]:
    """The direction of gravity in the root's frame."""
    w, x, y, z = qpos[3:7].tolist()
    return 2 * (w * y - x * z), -2 * (y * z + w * x), 2 * (x * x + y * y) - 1


def roll_pitch(qpos: Array) -> tuple[float, float]:
    """Of the rotation Rz(yaw) Ry(pitch) Rx(roll)."""
    forward, left, up = gravity_in_root(qpos)
    return math.atan2(-left, -up), math.asin(max(-1, min(1, forward)))


def yaw(qpos: Array) -> float:
    """Of the same rotation."""
    w, x, y, z = qpos[3:7].tolist()
    return math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))


def root_matrix(qpos: Array) -> Array:
    """The rotation from the root's frame to the world."""
    matrix = np.empty(9)
    mujoco.mju_quat2Mat(matrix, qpos[3:7].astype(float))
    return matrix.reshape(3, 3)
