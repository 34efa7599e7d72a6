"""Keeping the ghost in the picture when the robot drifts far from it.

Backing the camera away would make both robots small. So a far ghost is drawn nearer, in its true direction,
and the picture says how far it really is.
"""

import numpy as np

from render.camera import AWAY, RIGHT, followed
from rollouts.robots.rotations import Array

_AXES = np.array([RIGHT, AWAY])
_LIMITS = np.array([0.85, 0.55])
"""How far from the robot its ghost may be drawn, in metres: across the picture, and into it."""
_TRUE_SHARE = 0.6
"""Up to this share of the limit, the ghost is drawn where it is."""
_SMOOTHING = 0.25
"""In seconds. Only the slow part of the drift is taken out, so the ghost never shakes with the robot."""
_HIGHEST = 1.0
"""A robot flung higher than this above its ghost takes the ghost along."""


def ghost_shift(robot_root: Array, ghost_root: Array, closeness: float = 1.0) -> Array:
    """Frames x 3: what to add to the ghost's positions. `closeness` shrinks the limits, for a close-up."""
    drift = followed(ghost_root - robot_root, _SMOOTHING)
    flat = drift @ _AXES.T
    share = np.maximum(np.linalg.norm(flat / (_LIMITS * closeness), axis=1, keepdims=True), _TRUE_SHARE)
    drawn = _TRUE_SHARE + (1 - _TRUE_SHARE) * np.tanh((share - _TRUE_SHARE) / (1 - _TRUE_SHARE))
    shift = (flat * (drawn / share - 1)) @ _AXES
    shift[:, 2] = np.maximum(-drift[:, 2] - _HIGHEST, 0)
    return shift
