"""How physical a reference looks under one reading of its columns.

A misread motion breaks joint limits, hangs in the air or sinks into the floor, and stands on tilted feet that
skate. Only a sample of frames is looked at, so the cost does not grow with the length.
"""

import numpy as np
from scipy.spatial.transform import Rotation

from rollouts.g1 import KEYPOINTS
from rollouts.geometry import Array
from rollouts.kinematics import body_poses
from rollouts.robot import bare_model

_SAMPLES = 16
_STRIDE = 0.1  # Seconds over which a foot's speed is taken.
_ANKLES = [index for index, name in enumerate(KEYPOINTS) if "ankle" in name]
_STANDING_HEIGHT = 0.55  # A pelvis above this is carried by the feet.
_FLOATING, _SUNK = 0.15, 0.25  # Metres that retargeting can leave between the lowest body and the floor.
_LIMIT_SLACK = 0.05


def sample_frames(frames: int, fps: float) -> tuple[Array, float]:
    """Frames spread over a motion, followed by those a moment later; and that moment in seconds."""
    stride = min(max(round(_STRIDE * fps), 1), frames - 1)
    first = ((np.arange(_SAMPLES) + 0.5) * (frames - stride) / _SAMPLES).astype(int)
    return np.concatenate([first, first + stride]), max(stride, 1) / fps


def past_limits(joints: Array) -> Array:
    """How far each angle, frames x 29, lies outside its joint's range, in rad."""
    low, high = bare_model().jnt_range[1:].T
    return np.maximum(np.maximum(low - joints, joints - high) - _LIMIT_SLACK, 0)


def clearly_better(misfit: float, rival: float) -> bool:
    return rival > 1.5 * misfit + 0.03


class Figure:
    """The robot's shape at the sampled frames, ready to be set on any reading of the root."""

    def __init__(self, joints: Array, moment: float) -> None:
        root = np.broadcast_to([0, 0, 0, 1, 0, 0, 0], (len(joints), 7))
        poses = body_poses(np.hstack([root, joints]))
        self.points = np.concatenate([poses.position, poses.feet], axis=1)
        self.soles = poses.rotation[..., 2][:, _ANKLES]
        self.moment = moment

    def placed(self, root: Array) -> tuple[Array, Array]:
        """The keypoints and feet, and the soles' normals, in the world. `root` has wxyz quaternions."""
        turn = Rotation.from_quat(root[:, 3:], scalar_first=True).as_matrix().swapaxes(1, 2)
        return self.points @ turn + root[:, None, :3], self.soles @ turn

    def clearance(self, root: Array) -> Array:
        """The height of the lowest body at each frame."""
        return self.placed(root)[0][..., 2].min(axis=1)

    def misfit(self, root: Array) -> float:
        """Near 0.1 for real motion. Feet count only while standing, so that lying poses cost nothing."""
        points, soles = self.placed(root)
        lowest = points[..., 2].min(axis=1)
        gap = np.maximum(np.maximum(lowest - _FLOATING, -lowest - _SUNK), 0)
        standing = root[:, 2] > _STANDING_HEIGHT
        tilt = np.arccos(np.clip(soles[..., 2].max(axis=1), -1, 1))
        feet = points[:, -2:]
        skating = np.linalg.norm(feet[_SAMPLES:] - feet[:_SAMPLES], axis=-1).min(axis=1) / self.moment
        skating = np.minimum(skating, 1) * standing[:_SAMPLES]
        return float(3 * gap.mean() + (tilt * standing).mean() + skating.mean())

    def distance_to(self, bodies: Array, root: Array) -> float:
        """The mean distance from a keypoint to the nearest of a file's own bodies, frames x bodies x 3."""
        keypoints = self.placed(root)[0][:, :-2, None]
        return float(np.linalg.norm(keypoints - bodies[:, None], axis=-1).min(axis=-1).mean())
