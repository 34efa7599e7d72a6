"""Settling the order of joints and quaternions by comparison with a file's bodies or a known motion."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from rollouts.checks.conventions import ROOT_COLUMNS, Convention, Evidence, Recording, sound
from rollouts.checks.plausibility import wrong_order
from rollouts.duplicates import JOINT_TOLERANCE, same_reference
from rollouts.readers.joints import JointOrder, every_order
from rollouts.readers.resampling import resample, resample_poses
from rollouts.robots.kinematics import body_poses
from rollouts.robots.rotations import Array

_SAMPLES = 16
_FEWEST_BODIES = 8
_EXACT, _FITS = 0.002, 0.03  # Metres. Releases of one robot's model differ by a centimetre or so.
_MAY_LACK = 2  # Keypoints, such as the wrists of a robot that has none.
_COMPARED = 1000  # Frames.


def shown_by_bodies(recording: Recording, bodies: Array | None, *, local: bool = False) -> Evidence | None:
    """The reading that puts the robot's keypoints on the file's `bodies`, frames x bodies x 3, if one does.

    `local` bodies are in the root's frame, and so say nothing about its quaternion.
    """
    poses, robot = recording.poses, recording.robot
    if bodies is None or bodies.shape[1] < _FEWEST_BODIES:
        return None
    frames = np.linspace(0, len(poses) - 1, _SAMPLES).astype(int)
    frames = frames[sound(poses[frames]) & np.isfinite(bodies[frames]).all(axis=(1, 2))]
    sample, points = poses[frames].astype(np.float64), bodies[frames].astype(np.float64)
    if local:
        sample[:, :3] = 0
    own = [index for index, offset in enumerate(robot.keypoint_offsets) if not any(offset)]

    def gaps(order: JointOrder, quat: str) -> Array:
        """Each keypoint's mean distance from the nearest body."""
        qpos = Convention(quat, order).apply(sample).copy()
        qpos[:, 3:7] = [1, 0, 0, 0] if local else qpos[:, 3:7]
        keypoints = body_poses(qpos, robot=robot).position[:, own, None]
        return np.linalg.norm(keypoints - points[:, None], axis=-1).min(axis=-1).mean(axis=0) / robot.scale

    orders = every_order(recording.orders)
    # Bodies that do not include the root are another robot's, or are in another frame.
    if not len(frames) or gaps(orders[0], "wxyz")[0] > _FITS:
        return None
    found: dict[JointOrder, dict[str, Array]] = {}
    for order in orders:
        found[order] = {quat: gaps(order, quat) for quat in ROOT_COLUMNS}
        if min(gap.max() for gap in found[order].values()) < _EXACT:
            break
    mean = {order: min(gap.mean() for gap in by_quat.values()) for order, by_quat in found.items()}
    best = min(mean, key=mean.__getitem__)
    best = best if 1.5 * mean[best] + _EXACT / 4 < mean[orders[0]] else orders[0]
    quat, other = sorted(ROOT_COLUMNS, key=lambda quat: found[best][quat].mean())
    if (worst := np.sort(found[best][quat])[-1 - _MAY_LACK]) < _FITS:
        clear = 2 * found[best][quat].mean() + _EXACT < found[best][other].mean()
        return Evidence(best, quat if clear else None, "its body positions", certain=True)
    whole_robot = points.shape[1] > len(robot.joints) and np.ptp(points, axis=1).any()
    if whole_robot and worst > 2 * _FITS and not recording.joint_names:
        cause = f"its joint angles put the robot's bodies {100 * worst * robot.scale:.0f} cm from its own"
        raise wrong_order(f"{cause} body positions")
    return None


def shown_by_known(recording: Recording, known: Sequence[Array]) -> Evidence | None:
    """The reading under which the poses are one of these references, at 50 Hz, if there is one."""
    poses = recording.poses[: round(_COMPARED * recording.fps / 50)]
    for roughly, reference in product((False, True), known):  # Either may have been logged at another rate.
        matched = [] if recording.joint_names else _matched_order(recording, poses, reference)
        for order in (*every_order(recording.orders), *matched):
            for quat in ROOT_COLUMNS:
                read = resample_poses(Convention(quat, order).apply(poses), recording.fps)
                if same_reference(reference, read, roughly=roughly):
                    return Evidence(order, quat, "the study's copy of this motion", certain=False)
    return None


def _matched_order(recording: Recording, poses: Array, reference: Array) -> list[JointOrder]:
    """The order in which each of the reference's joints has exactly one column that moves as it does."""
    columns, joints = resample(poses[:, 7:], recording.fps), recording.robot.joints
    frames = min(len(columns), len(reference))
    gaps = [np.abs(columns[:frames] - angles[:, None]).max(axis=0) for angles in reference[:frames, 7:].T]
    alike = np.array(gaps) < JOINT_TOLERANCE
    if (alike.sum(axis=1) != 1).any() or (alike.sum(axis=0) > 1).any():
        return []
    names = tuple(joints[column.argmax()] if column.any() else "" for column in alike.T)
    return [JointOrder("another order", names, joints)]
