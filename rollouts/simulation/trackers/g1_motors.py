"""Gains that follow from the G1's motors by BeyondMimic's rule, which SONIC and Humanoid-GPT use."""

from typing import NamedTuple

import numpy as np

from rollouts.g1 import JOINTS
from rollouts.robots.rotations import Array

# Unitree's motors: the reflected inertia in kg m², and the greatest torque in N m.
M5020, M7520_14, M7520_22, M4010 = (0.003609725, 25), (0.01017752, 88), (0.025101925, 139), (0.00425, 5)
_TWO_5020 = (2 * M5020[0], 2 * M5020[1])
_FREQUENCY, _DAMPING_RATIO = 2 * np.pi * 10, 2


class Motors(NamedTuple):
    """One value for each joint."""

    kp: Array
    kd: Array
    torque_limit: Array
    action_scale: Array


def motors(hip_pitch: tuple[float, float] = M7520_14) -> Motors:
    """Each joint is a well damped spring of 10 Hz, and an action of 1 asks for a quarter of its torque."""
    leg = [hip_pitch, M7520_22, M7520_14, M7520_22, _TWO_5020, _TWO_5020]
    arm = [M5020] * 5 + [M4010] * 2
    inertia, torque = np.array([*leg, *leg, M7520_14, _TWO_5020, _TWO_5020, *arm, *arm]).T
    kp = inertia * _FREQUENCY**2
    return Motors(kp, 2 * _DAMPING_RATIO * inertia * _FREQUENCY, torque, torque / kp / 4)


def bent_pose(**angles: float) -> Array:
    """The pose with these angles in the joints of both sides. The right side's rolls are the opposite."""
    signs = [-1 if joint.startswith("right") and joint.endswith("roll") else 1 for joint in JOINTS]
    return np.array([angles.get(joint.partition("_")[2], 0.0) for joint in JOINTS]) * signs
