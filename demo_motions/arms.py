"""Poses of the left arm. The right arm takes the same ones, mirrored."""

from typing import NamedTuple

import numpy as np

from rollouts.g1 import MIRROR_SIGN
from rollouts.robots.rotations import Array


class Arm(NamedTuple):
    """In rad. A negative pitch lifts the arm forwards; the elbow is square at 0 and straight at 1.5."""

    pitch: float
    roll: float
    yaw: float
    elbow: float
    wrist_roll: float = 0.0
    wrist_pitch: float = 0.0
    wrist_yaw: float = 0.0


HANGING = Arm(0.15, 0.25, 0, 1.1)
BENT = Arm(0.15, 0.3, 0, 0)
FORWARD = Arm(-1.35, 0.15, 0, 1.25)
SIDEWAYS = Arm(0, 1.35, 0, 1.3)
OVERHEAD = Arm(-2.6, 0.35, 0, 1.2)
BACKWARD = Arm(0.75, 0.3, 0, 1.2)
GUARD = Arm(-0.55, 0.3, -0.05, -0.65)
HOLDING = Arm(-0.4, 0.2, -0.1, 0.35)


def both_arms(left: Array, right: Array) -> Array:
    """The 14 arm joints, from a left-arm pose for each side."""
    return np.concatenate([left, right * MIRROR_SIGN[-len(Arm._fields) :]], axis=-1)
