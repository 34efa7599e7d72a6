"""Success and the diagnostic metrics of a rollout."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from rollouts.g1 import FPS, KEYPOINTS
from rollouts.robots.kinematics import Poses, body_poses
from rollouts.robots.rotations import Array, rate, rotation_angle
from rollouts.rollout import Rollout

Protocol = Literal["paper", "released"]

MAX_HEIGHT_ERROR = 0.25
MAX_ROTATION_ERROR = 1.0
_WATCHED = [
    index for index, name in enumerate(KEYPOINTS) if any(p in name for p in ("pelvis", "ankle", "wrist"))
]

DIAGNOSTICS = {
    "mpjpe": -1,
    "mpjve": -1,
    "keypoint_error": -1,
    "joint_acc": -1,
    "joint_jerk": -1,
    "contact_accuracy": +1,
    "foot_slip": -1,
}
"""Each diagnostic with its direction: +1 where more is better."""


@dataclass(frozen=True)
class Metrics:
    """One episode's results, in rad, m and s. A diagnostic is None when too few frames exist to take it."""

    success: bool
    frames_executed: int
    mpjpe: float | None
    mpjve: float | None
    keypoint_error: float | None
    joint_acc: float | None
    joint_jerk: float | None
    contact_accuracy: float | None
    foot_slip: float | None


def measure(rollout: Rollout, protocol: Protocol = "paper") -> Metrics:
    """Judge an episode. `paper` averages through the first failing frame, `released` over all frames."""
    comparison = _Comparison(rollout)
    failing = np.flatnonzero(comparison.failing(protocol))
    first_failure = int(failing[0]) if len(failing) else rollout.recorded
    executed = min(first_failure + 1, rollout.frames)
    averaged = executed if protocol == "paper" else rollout.frames
    return Metrics(first_failure == rollout.frames, executed, **comparison.diagnostics(averaged))


def diagnostics(rollout: Rollout) -> dict[str, float | None]:
    """Every diagnostic over all simulated frames, as validation takes them on a window."""
    return _Comparison(rollout).diagnostics(rollout.recorded)


def keypoint_errors(simulated: Poses, reference: Poses) -> tuple[Array, Array]:
    """Translation and rotation of each keypoint's reference pose as seen from its simulated pose.

    Each robot is taken in its own heading frame, so drift across the floor plays no part.
    """
    simulated, reference = simulated.in_heading_frame(), reference.in_heading_frame()
    offset = (reference.position - simulated.position)[..., None, :] @ simulated.rotation
    return offset[..., 0, :], simulated.rotation.swapaxes(-1, -2) @ reference.rotation


class _Comparison:
    """A rollout beside its reference, over the frames that were simulated."""

    def __init__(self, rollout: Rollout) -> None:
        self.rollout = rollout
        self.simulated = body_poses(rollout.qpos, robot=rollout.robot)
        self.reference = body_poses(rollout.ref_qpos[: rollout.recorded], robot=rollout.robot)
        self.translation, self.rotation = keypoint_errors(self.simulated, self.reference)

    def failing(self, protocol: Protocol) -> Array:
        if protocol == "paper":
            rotation, offset = self.rotation, self.reference.position - self.simulated.position
        else:
            rotation = self.rotation @ self.rotation[:1].swapaxes(-1, -2)
            offset = self.translation - (rotation @ self.translation[:1, ..., None])[..., 0]
        too_far = np.abs(offset[:, _WATCHED, 2]) > MAX_HEIGHT_ERROR
        return too_far.any(axis=1) | (rotation_angle(rotation[:, 0]) > MAX_ROTATION_ERROR)

    def diagnostics(self, frames: int) -> dict[str, float | None]:
        rollout, used = self.rollout, slice(min(frames, self.rollout.recorded))
        angles = rollout.qpos[used, 7:].astype(np.float64)
        expected_contact = rollout.signals.get("ref_foot_contact", self.reference.contact)[used] > 0.5
        planted = rollout.signals.get("foot_contact", self.simulated.contact)[used] > 0.5
        foot_speed = np.linalg.norm(rate(self.simulated.feet[..., :2])[used], axis=-1)
        return {
            "mpjpe": _mean_size(angles - rollout.ref_qpos[used, 7:]),
            "mpjve": _mean_size(rollout.joint_vel[used] - rollout.ref_joint_vel[used]),
            "keypoint_error": _mean_size(self.translation[used]),
            "joint_acc": _mean_size(np.diff(angles, 2, axis=0) * FPS**2),
            "joint_jerk": _mean_size(np.diff(angles, 3, axis=0) * FPS**3),
            "contact_accuracy": _mean_size(self.simulated.contact[used] == expected_contact),
            "foot_slip": _mean_size(foot_speed[planted]),
        }


def _mean_size(values: Array) -> float | None:
    return float(np.abs(values.astype(np.float64)).mean()) if values.size else None
