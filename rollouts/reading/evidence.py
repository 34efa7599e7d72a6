"""How physical a reference looks under one reading of its columns.

A misread motion breaks joint limits, puts its elbows inside its torso, hangs in the air or sinks into the
floor, and stands off balance on tilted feet that skate. Only a sample of frames is looked at.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from rollouts.g1 import JOINTS, KEYPOINTS, MIRROR_SIGN, OPPOSITE_JOINT
from rollouts.geometry import Array
from rollouts.kinematics import body_poses
from rollouts.robot import bare_model

FLAT = 0.25
"""The most tilt, in rad, of a sole that bears weight."""

_SAMPLES = 16
_STRIDE = 0.1  # Seconds over which a foot's speed is taken.
_STANDING_HEIGHT = 0.55  # A pelvis above this is carried by the feet.
_FLOATING, _SUNK = 0.15, 0.25  # Metres that retargeting can leave between the lowest body and the floor.
_LIMIT_SLACK = 0.05
_SOLE = 0.08  # Metres by which the weight can lie beside the line between the feet.
_FAR_BACK = 0.9  # Radians of shoulder pitch.
_KNEE_GAP = 0.22  # Metres. The hips are a little wider than this.
_TORSO_RADIUS = 0.125  # From the spine to the middle of an elbow that touches the torso.
_SHOULDER_PITCH = [i for i, name in enumerate(JOINTS) if "shoulder_pitch" in name]
_TORSO = KEYPOINTS.index("torso_link")
_ANKLES, _KNEES, _ELBOWS = (
    [i for i, name in enumerate(KEYPOINTS) if part in name] for part in ("ankle", "knee", "elbow")
)


def sample_frames(frames: int, fps: float) -> tuple[Array, float]:
    """Frames spread over a motion, followed by those a moment later; and that moment in seconds."""
    stride = min(max(round(_STRIDE * fps), 1), frames - 1)
    first = ((np.arange(_SAMPLES) + 0.5) * (frames - stride) / _SAMPLES).astype(int)
    return np.concatenate([first, first + stride]), max(stride, 1) / fps


def past_limits(joints: Array) -> Array:
    """How far each angle, frames x 29, lies outside its joint's range, in rad."""
    low, high = bare_model().jnt_range[1:].T
    return np.maximum(np.maximum(low - joints, joints - high) - _LIMIT_SLACK, 0)


def oddness(joints: Array) -> float:
    """How far angles, frames x 29, are out of range, lopsided, or hold the arms back as no person can."""
    usual = joints.mean(axis=0)
    lopsided = np.abs(usual - usual[OPPOSITE_JOINT] * MIRROR_SIGN).mean()
    held_back = np.maximum(usual[_SHOULDER_PITCH] - _FAR_BACK, 0).sum()
    return float(past_limits(joints).sum(axis=1).mean() + lopsided / 2 + held_back)


def clearly_better(misfit: float, rival: float) -> bool:
    return rival > 1.5 * misfit + 0.03


@dataclass(frozen=True)
class Stance:
    """How a figure meets the floor under one reading of its root, frame by frame.

    `clearance` is the lowest body's height. `tilt` (rad) and `skating` (m/s) are those of the better foot.
    `lean` is how far the weight lies outside the feet, in metres. Those three are zero unless `standing`,
    so that lying and kneeling cost nothing.
    """

    clearance: Array
    standing: Array
    tilt: Array
    skating: Array
    lean: Array

    @property
    def misfit(self) -> float:
        """Up to about 0.5 for real motion."""
        gap = np.maximum(np.maximum(self.clearance - _FLOATING, -self.clearance - _SUNK), 0)
        return float(3 * gap.mean() + self.tilt.mean() + self.skating.mean() + 3 * self.lean.mean())

    @property
    def resting(self) -> float:
        """The share of frames in which the lowest body touches the floor."""
        return float(((self.clearance > -0.04) & (self.clearance < 0.13)).mean())

    @property
    def upright(self) -> float:
        """The share of frames in which the robot stands in balance on a flat foot, at whatever height."""
        return float((self.standing & (self.tilt < FLAT) & (self.lean < 0.05)).mean())


class Figure:
    """The robot's shape at the sampled frames, ready to be set on any reading of the root."""

    def __init__(self, joints: Array, moment: float) -> None:
        root = np.broadcast_to([0, 0, 0, 1, 0, 0, 0], (len(joints), 7))
        poses = body_poses(np.hstack([root, joints]))
        self.points = np.concatenate([poses.position, poses.feet], axis=1)
        self.soles = poses.rotation[..., 2][:, _ANKLES]
        self.moment = moment
        elbows = (poses.position[:, _ELBOWS] - poses.position[:, _TORSO, None]) @ poses.rotation[:, _TORSO]
        self.overlap = np.maximum(_TORSO_RADIUS - np.hypot(elbows[..., 0], elbows[..., 1]).min(axis=1), 0)
        self.excess = past_limits(joints)
        self.crossing = np.maximum(_KNEE_GAP + np.diff(poses.position[:, _KNEES, 1])[:, 0], 0)

    @property
    def strain(self) -> float:
        """Zero where the joints are in range and the elbows outside the torso."""
        return float(self.excess.sum(axis=1).mean() + 10 * self.overlap.mean())

    def stance(self, root: Array) -> Stance:
        """`root` is frames x 7, with wxyz quaternions."""
        points, soles = self._placed(root)
        standing = root[:, 2] > _STANDING_HEIGHT
        tilt = np.arccos(np.clip(soles[..., 2].max(axis=1), -1, 1))
        feet = points[:, -2:]
        speed = np.linalg.norm(feet[_SAMPLES:] - feet[:_SAMPLES], axis=-1).min(axis=1) / self.moment
        skating = np.minimum(speed, 1) * standing[:_SAMPLES]
        lean = np.maximum(_beside(points[:, [0, _TORSO], :2].mean(axis=1), feet[..., :2]) - _SOLE, 0)
        return Stance(points[..., 2].min(axis=1), standing, tilt * standing, skating, lean * standing)

    def distance_to(self, bodies: Array, root: Array) -> float:
        """The mean distance from a keypoint to the nearest of a file's own bodies, frames x bodies x 3."""
        keypoints = self._placed(root)[0][:, :-2, None]
        return float(np.linalg.norm(keypoints - bodies[:, None], axis=-1).min(axis=-1).mean())

    def _placed(self, root: Array) -> tuple[Array, Array]:
        turn = Rotation.from_quat(root[:, 3:], scalar_first=True).as_matrix().swapaxes(1, 2)
        return self.points @ turn + root[:, None, :3], self.soles @ turn


def _beside(point: Array, ends: Array) -> Array:
    """The distance from each point, frames x 2, to the line between its two `ends`."""
    line, offset = ends[:, 1] - ends[:, 0], point - ends[:, 0]
    along = np.clip((offset * line).sum(axis=1) / ((line**2).sum(axis=1) + 1e-9), 0, 1)
    return np.linalg.norm(offset - along[:, None] * line, axis=1)
