"""Success and the other metrics of a rollout. docs/metrics.md defines them."""

from dataclasses import dataclass
from functools import cache, reduce
from itertools import combinations

import numpy as np

from rollouts.floor import floor_offset, levelled, shift_for
from rollouts.g1 import CONTACT_HEIGHT, FPS, SIDES
from rollouts.metric_table import METRICS, PROTOCOLS, Protocol
from rollouts.pose_errors import Compared, compare_poses
from rollouts.robots import Robot
from rollouts.robots.rotations import Array, rate
from rollouts.rollout import Rollout

MAX_HEIGHT_ERROR = 0.25
MAX_ROTATION_ERROR = 1.0
_FRAMES_AHEAD = 6

_VALUES_AT_ONCE = 200_000
"""A long rollout is measured a few joints at a time, to bound the memory."""

DIAGNOSTICS = {name: metric.direction for name, metric in list(METRICS.items())[:7]}
"""The metrics that a reward model is compared with, each with its direction: +1 where more is better."""


@dataclass(frozen=True)
class Metrics:
    """One episode's results, in the units of `METRICS`. One is None when too few frames exist to take it.

    `failed_at` is the first frame that breaks a rule: None for an episode that succeeds, or that only stops.
    `joints` is how many count in the means, and `floor_shift` how far the reference was raised, in metres.
    `about_to_fail`: its errors grow at its end so that a few more frames would break a rule.
    """

    success: bool
    frames_executed: int
    failed_at: int | None
    mpjpe: float | None
    mpjve: float | None
    keypoint_error: float | None
    joint_acc: float | None
    joint_jerk: float | None
    contact_accuracy: float | None
    foot_slip: float | None
    root_drift: float | None
    body_error: float | None
    body_error_local: float | None
    joints: int
    floor_shift: float
    about_to_fail: bool


def measure(rollout: Rollout, protocol: Protocol = "paper") -> Metrics:
    """Judge an episode. `paper` averages through the first failing frame, `released` over all frames."""
    return measure_both(rollout)[protocol]


def measure_both(
    rollout: Rollout, compared: Compared | None = None, *, whole: bool = False
) -> dict[Protocol, Metrics]:
    """The results under each protocol. With `whole`, `paper` too averages over all frames."""
    recorded = _Comparison(rollout, compared)
    shift = shift_for(recorded.floor, rollout.robot)
    level = _Comparison(levelled(rollout)) if shift else recorded
    return {
        "paper": level.metrics("paper", whole, shift),
        "released": recorded.metrics("released", True, 0.0),
    }


def diagnostics(rollout: Rollout) -> dict[str, float | None]:
    """Every diagnostic over all simulated frames, as validation takes them on a window."""
    metrics = measure_both(rollout, whole=True)["paper"]
    return {name: getattr(metrics, name) for name in DIAGNOSTICS}


def _counted_joints(rollout: Rollout) -> Array:
    """Protocols x joints: which count in the means. Readers leave an absent joint at exactly zero.

    Poses whose hips or elbows are zero too were written by hand. A reference may hold joints at zero on
    purpose, so it lacks only what a smaller build of the robot lacks. The authors count those all the same.
    """
    absent, ref_absent = ~np.array([poses[:, 7:].any(axis=0) for poses in (rollout.qpos, rollout.ref_qpos)])
    essential, smaller_builds = _joint_sets(rollout.robot)
    absent &= not absent[essential].any()
    ref_absent &= np.flatnonzero(ref_absent).tolist() in smaller_builds
    return ~np.array([absent | ref_absent, absent])


@cache
def _joint_sets(robot: Robot) -> tuple[Array, list[list[int]]]:
    """The joints that every build of the robot has, and those that each smaller one lacks."""

    def both(*parts: str) -> list[int]:
        return robot.group(*parts, *(f"{side}_{part}" for side in SIDES for part in parts))

    builds = [
        both(*parts) for count in (1, 2, 3) for parts in combinations(("wrist", "fingers", "head"), count)
    ]
    if robot.is_g1:
        basic = ("waist_roll", "waist_pitch", "wrist_pitch", "wrist_yaw")
        builds.append([index for index, name in enumerate(robot.joints) if name.endswith(basic)])
    return np.array(both("leg", "arm"), dtype=int), builds


class _Comparison:
    """A rollout beside its reference, frame by frame."""

    def __init__(self, rollout: Rollout, compared: Compared | None = None) -> None:
        self.rollout = rollout
        self.errors, (_, self.feet), (_, self.ref_feet) = compared or compare_poses(rollout)
        self.floor = floor_offset(rollout.ref_qpos, self.ref_feet)
        counted = _counted_joints(rollout)
        self.joints, self.weights = counted.sum(axis=1), (counted / counted.sum(axis=1, keepdims=True)).T
        width = max(_VALUES_AT_ONCE // rollout.frames, 1)
        self.blocks = [slice(first, first + width) for first in range(0, len(self.weights), width)]
        mpjpe, mpjve, acc, jerk = reduce(np.add, map(self._joint_sizes, self.blocks))
        self.joint_errors = {"mpjpe": mpjpe, "mpjve": mpjve}
        self.acc, self.jerk = acc[2:] * FPS**2, jerk[3:] * FPS**3

    def _joint_sizes(self, joints: slice) -> Array:
        """4 x frames x protocols: these joints' share of the two errors and of the two differences."""
        angles = self.rollout.qpos[:, 7:][:, joints].astype(np.float64)
        sizes = np.zeros((4, *angles.shape))
        np.subtract(angles, self.rollout.ref_qpos[: len(angles), 7:][:, joints], out=sizes[0])
        sizes[1] = rate(sizes[0])
        sizes[2, 2:] = angles[2:] - 2 * angles[1:-1] + angles[:-2]
        sizes[3, 3:] = sizes[2, 3:] - sizes[2, 2:-1]
        return np.abs(sizes, out=sizes) @ self.weights[joints]

    def metrics(self, protocol: Protocol, whole: bool, shift: float) -> Metrics:
        rollout, errors, row = self.rollout, self.errors, PROTOCOLS.index(protocol)
        height_limit = MAX_HEIGHT_ERROR * rollout.robot.scale
        used_up = np.maximum(errors.height[row] / height_limit, errors.rotation[row] / MAX_ROTATION_ERROR)
        failing, growth = used_up > 1, np.diff(used_up[-3:]).max(initial=0)
        failed_at = int(failing.argmax()) if failing.any() else None
        used = rollout.recorded if whole or failed_at is None else failed_at + 1
        mpjpe, mpjve = (_mean(values[:used, row]) for values in self.joint_errors.values())
        return Metrics(
            success=failed_at is None and rollout.recorded == rollout.frames,
            frames_executed=min((rollout.recorded if failed_at is None else failed_at) + 1, rollout.frames),
            failed_at=failed_at,
            mpjpe=mpjpe,
            mpjve=self._recorded_mpjve(mpjve or 0.0) if protocol == "released" else mpjve,
            keypoint_error=_mean(errors.keypoint[row, :used]),
            joint_acc=_mean(self.acc[: max(used - 2, 0), row]),
            joint_jerk=_mean(self.jerk[: max(used - 3, 0), row]),
            contact_accuracy=_mean(self._right_contact(protocol)[:used]),
            foot_slip=_mean(self.feet.speed[:used][self.feet.contact[:used]]),
            root_drift=float(errors.drift[:used].max()),
            body_error=_mean(errors.world[:used] * 1000),
            body_error_local=_mean(errors.local[:used] * 1000),
            joints=int(self.joints[row]),
            floor_shift=shift,
            about_to_fail=bool(failed_at is None and used_up[-1] + _FRAMES_AHEAD * growth > 1),
        )

    def _right_contact(self, protocol: Protocol) -> Array:
        if protocol == "paper":
            return self.feet.agrees_with(self.ref_feet, self.floor)
        low, ref_low = (
            feet.centre[..., 2] < CONTACT_HEIGHT * feet.scale for feet in (self.feet, self.ref_feet)
        )
        return low == (self.rollout.signals.get("ref_foot_contact", ref_low)[: len(low)] > 0.5)

    def _recorded_mpjve(self, from_poses: float) -> float:
        """The authors read recorded velocities. True ones show more error than the poses do, never less."""
        rollout, signals = self.rollout, self.rollout.signals
        own = signals.get("joint_vel", signals["qvel"][:, 6:] if "qvel" in signals else None)
        if own is None and "ref_joint_vel" not in signals:
            return from_poses
        error = 0.0
        for joints in self.blocks:
            actual, wanted = (
                rate(poses[:, 7:][:, joints]) if given is None else given[:, joints]
                for poses, given in ((rollout.qpos, own), (rollout.ref_qpos, signals.get("ref_joint_vel")))
            )
            error += float((np.abs(actual - wanted[: len(actual)]) @ self.weights[joints, 1]).mean())
        return max(from_poses, error)


def _mean(values: Array) -> float | None:
    return float(values.sum()) / values.size if values.size else None
