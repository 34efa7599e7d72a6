"""Two scripted judges to tune on. Each gives one clip a utility; higher is better.

They see only poses. On full windows of real rollouts the median utility is about 0, and two trackers
typically differ by about 1.
"""

from collections.abc import Callable

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from rollouts.g1 import KEYPOINTS
from rollouts.robots.kinematics import body_poses
from rollouts.robots.rotations import Array, rate, up_in_root
from rollouts.rollout import Rollout

_NOTHING_SHOWN = -30.0
_LIMB_LINKS = ("knee_link", "ankle_roll_link", "elbow_link", "wrist_yaw_link")
_LIMBS = [i for i, name in enumerate(KEYPOINTS) if name.endswith(_LIMB_LINKS)]


def choreographer(clip: Rollout) -> float:
    """Wants the shapes hit, on the beat and at full size. Minds neither tremor nor place on the floor.

    Watches whichever limbs the reference is moving, and most of all when they arrive at a held shape.
    """
    if not len(clip.qpos):
        return _NOTHING_SHOWN
    qpos, ref = _shown(clip)
    seen, wanted = (
        _blur(body_poses(q, robot=clip.robot).in_heading_frame().position, 2) for q in (qpos, ref)
    )
    seen, wanted = seen[:, _LIMBS], wanted[:, _LIMBS]
    move, ref_move = rate(seen), rate(wanted)
    speed, ref_speed = _size(move), _size(ref_move)

    lately = maximum_filter1d(ref_speed, 25, axis=0, mode="nearest")
    arrival = (lately - ref_speed) / (lately + 0.3)
    attention = (0.15 + np.tanh(lately)) * (1 + 3 * arrival)
    shape = np.average(np.tanh(_over(_size(seen - wanted), 0.03) / 0.15), weights=attention)

    together = (np.sum(move * ref_move, axis=-1) + 0.02) / (speed * ref_speed + 0.02)
    off_beat = np.average(_over(1 - together, 0.05), weights=ref_speed + 0.02)

    reach, ref_reach = _size(seen.std(axis=0)), _size(wanted.std(axis=0))
    fullness = (reach + 0.02) / (ref_reach + 0.02)
    size = np.average(_over(0.95 - fullness) + 0.3 * _over(fullness, 1.2), weights=ref_reach + 0.01)

    faults = shape + 1.2 * off_beat + 2 * np.tanh(size)
    return float((0.481 - faults) / 0.149 - 5 * _fall(clip))


def engineer(clip: Rollout) -> float:
    """Asks whether this would be safe on hardware: no chatter, no skidding, no stamping, no rocking.

    Chatter stands out when the reference is calm. Faults count by ratio, and a loose pose is let pass.
    """
    if not len(clip.qpos):
        return _NOTHING_SHOWN
    qpos, ref = _shown(clip)
    feet, ref_feet = body_poses(qpos, robot=clip.robot).feet, body_poses(ref, robot=clip.robot).feet

    calm = 1 / (1 + _blur(np.abs(rate(ref[:, 7:])).mean(axis=1), 10))
    buzz, ref_buzz = (_blur(_size(q[:, 7:] - _blur(q[:, 7:], 1.5)), 4) for q in (qpos, ref))
    chatter = _rms(calm * _over(buzz - 0.5 * ref_buzz, 0.003))

    step, ref_step = rate(feet), rate(ref_feet)
    planted = np.clip((0.03 - feet[..., 2]) / 0.015, 0, 1)
    skid = np.mean(planted * _over(_size(step[..., :2]), 0.1))

    drop, ref_drop = (_over(-v[..., 2]) for v in (step, ref_step))
    excused = maximum_filter1d(ref_drop, 21, axis=0, mode="nearest")
    stamp = np.max((feet[..., 2] < 0.04) * _over(drop - 0.7 * excused, 0.25))

    lean = up_in_root(qpos) - up_in_root(ref)
    rocking = _rms(_over(_size(lean - _blur(lean, 12)), 0.015))

    loose = _over(_rms(qpos[:, 7:] - ref[:, 7:]), 0.25)
    faults = (
        np.log1p(chatter / 0.003)
        + 0.8 * np.log1p(skid / 0.02)
        + 0.4 * np.log1p(stamp / 0.3)
        + 0.5 * np.log1p(rocking / 0.02)
        + np.tanh(loose / 0.2)
    )
    return float((4.67 - faults) / 0.502 - 8 * _fall(clip))


def _shown(clip: Rollout) -> tuple[Array, Array]:
    """The robot and the reference over the frames that have both."""
    frames = min(len(clip.qpos), len(clip.ref_qpos))
    return clip.qpos[:frames].astype(np.float64), clip.ref_qpos[:frames].astype(np.float64)


def _fall(clip: Rollout) -> float:
    """0 for staying up with the reference, 1 for a fall, and up to 2 the longer it is down or missing."""
    qpos, ref = _shown(clip)
    sunk = (ref[:, 2] - qpos[:, 2] - 0.2) / 0.2
    tipped = (up_in_root(ref)[:, 2] - up_in_root(qpos)[:, 2] - 0.35) / 0.4
    down = np.ones(len(clip.ref_qpos))
    down[: len(qpos)] = np.clip(np.maximum(sunk, tipped * (qpos[:, 2] < ref[:, 2] - 0.1)), 0, 1)
    return float(down.max() + down.mean())


def _blur(values: Array, frames: float) -> Array:
    return np.asarray(gaussian_filter1d(values, frames, axis=0, mode="nearest"))


def _over(values: Array | float, threshold: float = 0.0) -> Array:
    return np.asarray(np.maximum(values - threshold, 0))


def _size(vectors: Array) -> Array:
    return np.asarray(np.linalg.norm(vectors, axis=-1))


def _rms(values: Array) -> float:
    return float(np.sqrt(np.mean(values**2)))


JUDGES: dict[str, Callable[[Rollout], float]] = {"choreographer": choreographer, "engineer": engineer}
