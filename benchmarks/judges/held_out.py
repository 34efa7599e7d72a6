"""Two scripted judges kept for the final test. Each gives one clip a utility; higher is better.

They see only poses. On full windows of real rollouts the median utility is about 0, and two trackers
typically differ by about 1.
"""

from collections.abc import Callable

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.special import expit

from rollouts.g1 import FPS, JOINTS, KEYPOINTS
from rollouts.robots.kinematics import Poses, body_poses
from rollouts.robots.rotations import Array, heading, rate
from rollouts.rollout import Rollout

_TORSO = KEYPOINTS.index("torso_link")
_HANDS = [KEYPOINTS.index(f"{side}_wrist_yaw_link") for side in ("left", "right")]
_KNEES = [7 + JOINTS.index(f"{side}_knee") for side in ("left", "right")]
_ANKLES = [KEYPOINTS.index(f"{side}_ankle_roll_link") for side in ("left", "right")]


def spectator(clip: Rollout) -> float:
    """Watches once, and remembers the worst moment and the ending.

    Sees only large things: the robot straying from where the ghost goes, facing elsewhere, lurching, or
    putting a hand in quite the wrong place. Forgives more when the motion looks hard.
    """
    if not len(clip.qpos):
        return -20.0
    qpos, ref, robot, ghost = _watch(clip)
    travel, ref_travel = (_glance(rate(q[:, :2]), 0.5) for q in (qpos, ref))
    gap = qpos[:, :2] - ref[:, :2]
    strayed = np.linalg.norm(gap - 0.75 * gap[0], axis=1)
    turned = np.abs(np.angle(np.exp(1j * (heading(qpos) - heading(ref)))))
    lurch = np.linalg.norm(travel - ref_travel, axis=1)
    hands, ref_hands = (poses.in_heading_frame().position[:, _HANDS] for poses in (robot, ghost))
    wrong_hand = np.linalg.norm(hands - ref_hands, axis=-1).max(axis=1)

    oddness = _glance(
        _noticed(strayed, 0.7)
        + 0.8 * _noticed(turned, 0.5)
        + 0.8 * _noticed(lurch, 0.5)
        + 0.7 * _noticed(wrong_hand, 0.25),
        0.4,
    )
    remembered = 0.5 * oddness.max() + 0.3 * oddness[-FPS:].mean() + 0.2 * oddness.mean()
    daring = np.tanh(np.linalg.norm(rate(ghost.position), axis=-1).mean())
    dislike = np.sqrt(0.02 + remembered / (1 + 0.6 * daring))
    return float((0.794 - dislike) / 0.1 - 7 * _collapse(clip, robot, ghost))


def physiotherapist(clip: Rollout) -> float:
    """Reads carriage and gait: a stoop, a crouch, a limp, dragged feet and a guarded stance.

    Lasting habits count and single moments do not. The worst habit colours the verdict. Ignores the arms,
    small delays and the path.
    """
    if not len(clip.qpos):
        return -20.0
    qpos, ref, robot, ghost = _watch(clip)
    spine, ref_spine = (poses.in_heading_frame().rotation[:, _TORSO, :, 2] for poses in (robot, ghost))
    stoop = np.median(np.linalg.norm(_glance(spine - ref_spine, 0.8) * [1, 1.5, 1], axis=1))

    bend = _glance(qpos[:, _KNEES] - ref[:, _KNEES], 1.0)
    crouch = np.mean(np.where(bend > 0, bend, -0.6 * bend))
    use = (qpos[:, _KNEES].std(axis=0) + 0.08) / (ref[:, _KNEES].std(axis=0) + 0.08)
    limp = abs(np.log(use[0] / use[1])) + abs(np.mean(bend[:, 0] - bend[:, 1]))

    lift, ref_lift = (p.feet[..., 2] - p.feet[..., 2].min(axis=1, keepdims=True) for p in (robot, ghost))
    clearance, ref_clearance = (np.sqrt(np.mean(np.clip(h, 0, 0.15) ** 2, axis=0)) for h in (lift, ref_lift))
    drag = np.max(np.maximum(ref_clearance - clearance, 0) / (ref_clearance + 0.02))

    ankles = [poses.position[:, _ANKLES, :2] for poses in (robot, ghost)]
    base, ref_base = (np.linalg.norm(pair[:, 0] - pair[:, 1], axis=1) for pair in ankles)
    guarded = np.median(np.abs(_glance(base - ref_base, 0.8)))

    habits = _noticed(np.array([stoop, crouch, limp, drag, guarded]), np.array([0.15, 0.2, 0.3, 0.45, 0.07]))
    dislike = habits.mean() + 0.5 * habits.max()
    return float((0.481 - dislike) / 0.117 - 7 * _collapse(clip, robot, ghost))


def _watch(clip: Rollout) -> tuple[Array, Array, Poses, Poses]:
    """The robot's and the ghost's `qpos`, then their bodies, for as long as both are on screen."""
    ref = np.asarray(clip.ref_qpos[: len(clip.qpos)], dtype=float)
    qpos = np.asarray(clip.qpos[: len(ref)], dtype=float)
    return qpos, ref, body_poses(qpos, robot=clip.robot), body_poses(ref, robot=clip.robot)


def _glance(signal: Array, seconds: float) -> Array:
    """The running mean over that long."""
    return np.asarray(uniform_filter1d(signal, round(seconds * FPS) | 1, axis=0, mode="reflect"))


def _noticed(amount: Array, obvious: Array | float) -> Array:
    """Next to nothing for a small amount, a half at `obvious`, and never more than 1."""
    return np.asarray(amount**2 / (amount**2 + obvious**2))


def _collapse(clip: Rollout, robot: Poses, ghost: Poses) -> float:
    """About 1 if the chest drops far below the ghost's or the clip stops early; more if that lasts."""
    chest, ref_chest = (
        poses.position[:, _TORSO, 2] + 0.25 * poses.rotation[:, _TORSO, 2, 2] for poses in (robot, ghost)
    )
    down = expit((ref_chest - chest - 0.42) / 0.04)
    down = np.pad(down, (0, len(clip.ref_qpos) - len(down)), constant_values=1)
    return float(down.max() + 0.5 * down.mean())


JUDGES: dict[str, Callable[[Rollout], float]] = {"spectator": spectator, "physiotherapist": physiotherapist}
