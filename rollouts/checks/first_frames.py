"""Whether a simulated robot is written as its reference is.

The two often come from different programs. A rollout starts in its reference's pose, or soon takes it up,
so its first moments tell. A robot that fits no better under another convention is taken as written, because
a falling one can do anything.
"""

import numpy as np

from rollouts.checks.conventions import OTHER_QUAT, Convention
from rollouts.checks.plausibility import check_quaternions
from rollouts.readers.joints import JointOrder
from rollouts.robots.rotations import Array, root_rotation
from rollouts.utils.errors import HumanScoreError

_SAME_POSE = 0.1  # In every number but x and y. No other convention can then be clearly better.
_SAME_HEIGHT = 0.15  # Metres. Simulators set each robot at its own origin, so x and y say nothing.
_OTHER_JOINTS = 0.2  # Radians, as a mean over the joints.
_SAME_TURN, _OTHER_TURN = 0.2, 1.0


def settle_start(
    early: Array, targets: Array, usual: Convention, orders: tuple[JointOrder, ...]
) -> Convention:
    """`usual`, unless the `early` frames follow the poses `targets` only under another convention."""
    start = usual.apply(early[:1])[0]
    if np.abs(start[2:] - targets[0, 2:]).max() < _SAME_POSE:
        return usual
    check_quaternions(early)
    _check_units(start, targets[0])
    order, quat, notes = _joint_order(early[:, 7:], targets[:, 7:], usual.joints, orders), usual.quat, []
    if order != usual.joints:
        notes.append(f"the joints of 'qpos' are in {order.title}, and were read that way.")
    written, other = (Convention(q, order).apply(early[:1])[0] for q in (quat, OTHER_QUAT[quat]))
    turns = zip(_turns(other, targets[0]), _turns(written, targets[0]), strict=True)
    if abs(written[2] - targets[0, 2]) < _SAME_HEIGHT and any(
        a < _SAME_TURN and b > _OTHER_TURN for a, b in turns
    ):
        quat = OTHER_QUAT[quat]
        notes.append(f"the quaternions of 'qpos' are {quat}, unlike the reference's, and were read that way.")
    return Convention(quat, order, tuple(notes))


def _joint_order(
    joints: Array, targets: Array, usual: JointOrder, orders: tuple[JointOrder, ...]
) -> JointOrder:
    written = usual.arrange(joints)
    apart = _apart(written, targets)
    if apart[0] < _OTHER_JOINTS / 2:
        return usual
    for order in orders:
        closer = _apart(order.arrange(joints), targets) < np.minimum(apart / 2, _OTHER_JOINTS)
        if closer[apart > _OTHER_JOINTS].any():
            return order
    if _apart(np.sort(written[0]), np.sort(targets[0])) < 0.02:
        raise HumanScoreError(
            "'qpos' starts with the reference's angles in another joint order. Save both in MuJoCo's order."
        )
    return usual


def _check_units(pose: Array, target: Array) -> None:
    if np.abs(pose[7:]).max() > 2 * np.pi and _apart(np.radians(pose[7:]), target[7:]) < 2 * _OTHER_JOINTS:
        raise HumanScoreError("the joint angles in 'qpos' look like degrees. Convert them to radians.")
    if _apart(pose[7:], target[7:]) > 2 * _OTHER_JOINTS or abs(pose[2] - target[2]) < 2 * _SAME_HEIGHT:
        return
    if pose[2] > 5 and any(abs(pose[2] / unit - target[2]) < _SAME_HEIGHT for unit in (100, 1000)):
        raise HumanScoreError("'qpos' looks like millimetres or centimetres. Convert it to metres.")
    if abs(pose[1] - target[2]) < _SAME_HEIGHT:
        raise HumanScoreError("'qpos' looks y-up, unlike the reference. Turn it so that z is up.")


def _apart(joints: Array, targets: Array) -> Array:
    return np.abs(joints - targets).mean(axis=-1)


def _turns(pose: Array, target: Array) -> tuple[float, float]:
    """The angle between two roots, and the part of it that is not heading."""
    own, wanted = root_rotation(np.stack([pose[:7], target[:7]]))
    between = own @ wanted.T
    angle, tilt = np.arccos(np.clip([(between.trace() - 1) / 2, between[2, 2]], -1, 1))
    return angle, tilt
