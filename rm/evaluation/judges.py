"""Scripted judges: noisy stand-ins for annotators, for tests, benchmarks and the demo.

Each gives a window a utility from its poses alone. They are made differently on purpose, so that a model
cannot suit them all by copying one formula. Agreeing with them says nothing about agreeing with people.
"""

from collections.abc import Callable
from random import Random

import numpy as np

from rollouts.g1 import FPS
from rollouts.robots.contact import floor_speed
from rollouts.robots.kinematics import body_poses
from rollouts.robots.rotations import Array, about_z, rate, up_in_root, yaw_between
from rollouts.rollout import Rollout
from rollouts.utils.errors import HumanScoreError
from rollouts.windows import fallen

NOISE = 0.15
"""The standard deviation of what a judge sees in a window, in units of utility."""
TIE_GAP = 0.12
"""Closer utilities than this are a tie: both good above zero, both bad below."""
_FEWEST_FRAMES = 4
_NOTHING_SHOWN = -12.0


def _smoothness(window: Rollout) -> float:
    """Jitter matters most, then sliding feet, then following the reference."""
    poses = body_poses(window.qpos, robot=window.robot)
    jerk = np.abs(np.diff(window.qpos[:, 7:], 3, axis=0)).mean() * FPS**3
    sliding = (
        floor_speed(poses.feet) * poses.contact
    ).mean() / poses.scale  # A foot near the floor looks down.
    error = np.abs(window.qpos[:, 7:] - window.ref_qpos[:, 7:]).mean()
    return -np.log(0.1 + jerk / 800) - 0.6 * np.log(0.2 + sliding / 0.1) - 0.5 * np.log(0.2 + error / 0.1)


def _worst_moment(window: Rollout) -> float:
    """Only the worst 0.4 s counts: a limb out of place, a lurch of the trunk or a jolt."""
    robot, reference = (
        body_poses(qpos, robot=window.robot).position / window.robot.scale
        for qpos in (window.qpos, window.ref_qpos)
    )
    seen, ref_seen = (points - points[:, :1] * [1, 1, 0] for points in (robot, reference))
    apart = seen - ref_seen @ about_z(-yaw_between(window.qpos, window.ref_qpos))
    misplaced = np.linalg.norm(apart, axis=-1).max(axis=1)
    lurch = np.linalg.norm(up_in_root(window.qpos) - up_in_root(window.ref_qpos), axis=1)
    jolt = np.linalg.norm(rate(rate(robot[:, 0])), axis=1)
    badness = misplaced / 0.3 + lurch / 0.4 + jolt / 15
    return 0.5 - 2 * np.log(0.1 + _moving_mean(badness, 20).max())


def _rhythm(window: Rollout) -> float:
    """Feet rise and land when the reference's do, and the limbs swing as widely and at the same time."""
    lift, ref_lift = (
        body_poses(qpos, robot=window.robot).feet[..., 2] for qpos in (window.qpos, window.ref_qpos)
    )
    airborne, ref_airborne = (
        height - height.min(axis=0) > 0.03 * window.robot.scale for height in (lift, ref_lift)
    )
    off_beat = (airborne != ref_airborne).mean()
    swing, ref_swing = (qpos[:, 7:] - qpos[:, 7:].mean(axis=0) for qpos in (window.qpos, window.ref_qpos))
    size, ref_size = (np.sqrt((values**2).mean()) + 0.01 for values in (swing, ref_swing))
    in_step = (swing * ref_swing).mean() / (size * ref_size)
    return 1.5 - 6 * off_beat - 5 * abs(np.log(size / ref_size)) - 3 * (1 - in_step)


JUDGES: dict[str, Callable[[Rollout], float]] = {
    "smoothness": _smoothness,
    "worst_moment": _worst_moment,
    "rhythm": _rhythm,
}
DEFAULT_JUDGE = "smoothness"


def check_judge(judge: str) -> None:
    """Refuse a name that is no judge's."""
    if judge not in JUDGES:
        raise HumanScoreError(f"No scripted judge is called {judge!r}. Choose from: {', '.join(JUDGES)}.")


def utility(window: Rollout, judge: str) -> float:
    """What the judge thinks of a window, without noise. Every judge minds a fall or an early end most."""
    if window.recorded < _FEWEST_FRAMES:
        return _NOTHING_SHOWN
    down = fallen(window)
    return float(JUDGES[judge](window.window(0, window.recorded)) - 2 * down.any() - 4 * down.mean())


def noisy_verdict(utility_a: float, utility_b: float, rng: Random) -> str:
    """`a`, `b`, `both_good` or `both_bad`."""
    a, b = rng.gauss(utility_a, NOISE), rng.gauss(utility_b, NOISE)
    if abs(a - b) < TIE_GAP:
        return "both_good" if a + b > 0 else "both_bad"
    return "a" if a > b else "b"


def _moving_mean(values: Array, frames: int) -> Array:
    frames = min(frames, len(values))
    return np.convolve(values, np.full(frames, 1 / frames), mode="valid")
