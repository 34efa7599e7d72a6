"""Whether a simulated robot is written as its reference is.

The two often come from different programs. A rollout starts in its reference's pose, so frame 0 tells.
Later frames are never judged, because a falling robot can do anything.
"""

import numpy as np

from rollouts.errors import HumanScoreError
from rollouts.geometry import Array
from rollouts.reading.conventions import OTHER_QUAT, Convention
from rollouts.reading.joints import JointOrder

_SAME_PLACE = 0.15  # Metres.
_SAME_JOINTS, _OTHER_JOINTS = 0.1, 0.2  # Radians, as a mean over the joints.
_SAME_TURN, _OTHER_TURN = 0.2, 1.0


def settle_start(
    start: Array, target: Array, usual: Convention, orders: tuple[JointOrder, ...]
) -> Convention:
    """`usual`, unless the one-frame array `start` is the pose `target` only under another convention."""
    pose = usual.apply(start)[0]
    _check_units(pose, target)
    if not _same_place(pose[:3], target):
        return usual
    order, quat, notes = usual.joints, usual.quat, []
    if _apart(pose[7:], target) > _OTHER_JOINTS:
        order = next((o for o in orders if _apart(o.arrange(start[:, 7:])[0], target) < _SAME_JOINTS), order)
        if order != usual.joints:
            notes.append(f"the joints of 'qpos' are in {order.title}, and were read that way.")
        elif _apart(np.sort(pose[7:]), np.r_[target[:7], np.sort(target[7:])]) < 0.02:
            raise HumanScoreError(
                "'qpos' starts with the reference's angles in another joint order. Use one."
            )
    other = Convention(OTHER_QUAT[quat], order).apply(start)[0]
    if _apart(other[7:], target) < _SAME_JOINTS and _turn(other, target) < _SAME_TURN < _OTHER_TURN < _turn(
        pose, target
    ):
        quat = OTHER_QUAT[quat]
        notes.append(f"the quaternions of 'qpos' are {quat}, unlike the reference's, and were read that way.")
    return Convention(quat, order, tuple(notes))


def _check_units(pose: Array, target: Array) -> None:
    same_joints = _apart(pose[7:], target) < _OTHER_JOINTS
    if same_joints and pose[2] > 5 and any(abs(pose[2] / unit - target[2]) < 0.1 for unit in (100, 1000)):
        raise HumanScoreError("'qpos' looks like millimetres or centimetres. Convert it to metres.")
    if np.abs(pose[7:]).max() > 2 * np.pi and _apart(np.radians(pose[7:]), target) < _OTHER_JOINTS:
        raise HumanScoreError("the joint angles in 'qpos' look like degrees. Convert them to radians.")
    turned = any(_same_place(pose[[0, 2, 1]] * [1, sign, 1], target) for sign in (1, -1))
    if same_joints and turned and abs(pose[2] - target[2]) > 0.3:
        raise HumanScoreError("'qpos' looks y-up, unlike the reference. Turn it so that z is up.")


def _same_place(position: Array, target: Array) -> bool:
    return bool(np.abs(position - target[:3]).max() < _SAME_PLACE)


def _apart(joints: Array, target: Array) -> float:
    return float(np.abs(joints - target[7:]).mean())


def _turn(pose: Array, target: Array) -> float:
    cosine = abs(pose[3:7] @ target[3:7]) / np.linalg.norm(pose[3:7]) / np.linalg.norm(target[3:7])
    return float(2 * np.arccos(min(cosine, 1)))
