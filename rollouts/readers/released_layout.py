"""The arrays of a HumanTracker rollout, each with its rule for a reflection in the world's x-z plane."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from rollouts.g1 import MIRROR_SIGN, OPPOSITE_JOINT, OPPOSITE_KEYPOINT
from rollouts.robots.rotations import Array

_ACTION_WIDTH = 25


@dataclass(frozen=True)
class _Mirror:
    """A mirrored frame is `frame[columns] * signs`."""

    columns: Sequence[int]
    signs: Sequence[float]


def _parts(signs: Sequence[float], opposites: Sequence[int] = (0,)) -> _Mirror:
    """Parts with the same components, such as feet or keypoints, that change places."""
    columns = [part * len(signs) + component for part in opposites for component in range(len(signs))]
    return _Mirror(columns, [*signs] * len(opposites))


_VECTOR, _SPIN = (1, -1, 1), (-1, 1, -1)
_FEET = (1, 0)
_POSE = _parts((*_VECTOR, 1, *_SPIN))
_PLANAR = _parts((1, -1, -1))
_JOINTS = _Mirror(OPPOSITE_JOINT, MIRROR_SIGN)
_MATRICES = _parts(np.outer((*_VECTOR, 1), (*_VECTOR, 1)).ravel().tolist(), OPPOSITE_KEYPOINT)
_TWISTS = _parts((*_SPIN, *_VECTOR), OPPOSITE_KEYPOINT)
# Actions are taken to be in MuJoCo's order. The left elbow and wrist have no opposite among them, and stay.
_ACTION = _Mirror(
    [other if other < _ACTION_WIDTH else own for own, other in enumerate(OPPOSITE_JOINT[:_ACTION_WIDTH])],
    MIRROR_SIGN[:_ACTION_WIDTH],
)

_LAYOUT = {
    "ref_pose": _POSE,
    "ref_root_navi_vel": _PLANAR,
    "ref_joint_pos": _JOINTS,
    "ref_joint_vel": _JOINTS,
    "ref_foot_contact": _parts((1,), _FEET),
    "sensor_pose": _POSE,
    "imu_pose": _POSE,
    "action": _ACTION,
    "motor_target": _JOINTS,
    "joint_pos": _JOINTS,
    "joint_vel": _JOINTS,
    "foot_contact": _parts((1,), _FEET),
    "foot_force": _parts((1, 1, -1), _FEET),  # Normal, along the foot, across it.
    "foot_vel": _parts(_VECTOR, _FEET),
    "foot_acc": _parts(_VECTOR, _FEET),
    "linvel_pelvis": _parts(_VECTOR),
    "root_navi_vel": _parts((*_SPIN, *_VECTOR)),
    "acu_root2gv_lin_vel": _parts(_VECTOR),
    "acu_root2gv_ang_vel": _parts(_SPIN),
    "acu_kpt2gv_pose": _MATRICES,
    "acu_kpt_cvel_in_gv": _TWISTS,
    "next_ref2acu_gv_vel": _PLANAR,
    "next_ref2acu_kpt_pose": _MATRICES,
    "next_ref2acu_kpt_cvel": _TWISTS,
}

RELEASED_KEYS = tuple(_LAYOUT)
"""In the order of the authors' files."""
RELEASED_WIDTHS = {key: len(mirror.columns) for key, mirror in _LAYOUT.items()}


def mirror_released(arrays: Mapping[str, Array]) -> dict[str, Array]:
    """Any of these arrays, each ... x width, as the mirrored rollout would have them."""
    return {
        key: values[..., _LAYOUT[key].columns] * np.asarray(_LAYOUT[key].signs, values.dtype)
        for key, values in arrays.items()
    }
