"""Spoiled copies of a rollout: ones that anyone watching would rank below the honest rollout.

A copy has a `kind` and a `size`, from 0 (small, but plain to see) to 1 (gross). A random generator draws the
rest: which limb, which direction, which rhythm and from when. Lengths grow with the robot.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter1d

from rollouts.g1 import FPS, SIDES
from rollouts.robots.kinematics import Poses, body_poses
from rollouts.robots.robot import KEYPOINT_PARTS
from rollouts.robots.rotations import Array, continuous
from rollouts.rollout import Rollout
from rollouts.utils.limits import check_choice, check_range
from rollouts.windows import fallen

FEWEST_FRAMES = FPS
_BENDS = 48
_UNDERIVABLE = ("action", "motor_target", "foot_force")
_ENDS = [index for index, part in enumerate(KEYPOINT_PARTS) if part.endswith(("ankle", "wrist"))]
_VISIBLE_ERROR, _VISIBLE_RATIO = 0.03, 1.3
"""A copy that is physically possible must put a limb this much further from the reference's: m, and times."""


class _Source:
    """The poses to spoil. Each method returns those of one kind of copy."""

    def __init__(self, rollout: Rollout, size: float, rng: Generator) -> None:
        self.robot, self.size, self.rng = rollout.robot, size, rng
        self.qpos = rollout.qpos.astype(np.float64)
        self.qpos[:, 3:7] = continuous(self.qpos[:, 3:7])  # A flip of sign would spoil averages.
        self.frames = self.shown = np.arange(len(self.qpos))
        self.start = 0 if rng.random() < 0.6 else int(rng.uniform(0, 0.5) * len(self.qpos))
        self.onset = np.clip((self.frames - self.start) / 15, 0, 1) if self.start else np.ones(len(self.qpos))

    def frozen(self) -> Array:
        return self._retimed(np.minimum(self.frames, (1 - self.size) * self.start))

    def stiff(self) -> Array:
        kept, rest = 1 - self._between(0.45, 0.95), self.qpos.mean(axis=0)
        moved = rest + kept * (self.qpos - rest)
        if self.rng.random() < 0.5:  # It still travels and turns as it did.
            moved[:, :7] = self.qpos[:, :7]
        return self._grounded(moved)

    def late(self) -> Array:
        return self._retimed(np.maximum(self.frames - FPS * self._between(0.2, 1.0), 0))

    def slow(self) -> Array:
        return self._retimed(self.frames * (1 - self._between(0.2, 0.7)))

    def smoothed(self) -> Array:
        spread = FPS * self._between(0.15, 0.8)
        return self._grounded(gaussian_filter1d(self.qpos, spread, axis=0, mode="nearest"))

    def limb_stuck(self) -> Array:
        limbs = self._limbs()
        moving = np.array([self.qpos[:, limb].var(axis=0).sum() + 1e-9 for limb in limbs])
        limb, start = (
            limbs[self.rng.choice(len(limbs), p=moving / moving.sum())],
            int((1 - self.size) * self.start),
        )
        moved = self.qpos.copy()
        moved[start:, limb] = moved[start, limb]
        return self._grounded(moved)

    def limb_astray(self) -> Array:
        limb = self._limb()
        offset = self.rng.normal(size=len(limb))
        offset *= self._between(0.5, 1.5) / np.abs(offset).max()
        sway = 1 + self.rng.uniform(0, 0.6) * self._wave(0.1, 1)
        return self._grounded(self._added(limb, (self.onset * sway)[:, None] * offset))

    def limb_trembling(self) -> Array:
        limb = self._limb()
        tremor = np.stack([self._wave(3, 15) for _ in limb], axis=1)
        if self.rng.random() < 0.3:
            tremor = 0.6 * self.rng.normal(size=tremor.shape)
        return self._added(limb, self._between(0.08, 0.3) * self.onset[:, None] * tremor)

    def foot_raised(self) -> Array:
        side = self.rng.integers(len(SIDES))
        leg, pose = 7 + np.array(self.robot.group(f"{SIDES[side]}_leg")), self.qpos[len(self.qpos) // 2]
        # Of some random bends, take the one that lifts the sole most and shifts it least.
        bends, bent = 0.4 * self.rng.normal(size=(_BENDS, len(leg))), np.tile(pose, (_BENDS + 1, 1))
        bent[1:, leg] += bends
        soles = body_poses(bent, robot=self.robot).feet[:, side]
        moves = soles[1:] - soles[0]
        best = np.argmax(moves[:, 2] - 0.2 * np.linalg.norm(moves[:, :2], axis=1))
        bend = bends[best] * np.clip(self._length(0.06, 0.2) / max(moves[best, 2], 1e-3), 0.5, 2)
        return self._grounded(self._added(leg, self.onset[:, None] * bend))

    def floating(self) -> Array:
        return self._raised(self._length(0.05, 0.5) - min(np.median(self._lowest), 0))

    def sunk(self) -> Array:
        return self._raised(-self._length(0.05, 0.3) - max(np.median(self._lowest), 0))

    def sliding(self) -> Array:
        bearing = self.rng.uniform(0, 2 * np.pi) + self.rng.choice([0, 2]) * self._wave(0.1, 0.4)
        steps = self._length(0.2, 1.2) / FPS * self.onset * [np.cos(bearing), np.sin(bearing)]
        return self._added([0, 1], steps.T.cumsum(axis=0))

    def jumping(self) -> Array:
        steps = np.zeros((len(self.qpos), 2))
        for frame in self.rng.integers(2, len(steps) - 2, self.rng.integers(1, 7)):
            bearing = self.rng.uniform(0, 2 * np.pi)
            steps[frame] = self._length(0.1, 0.8) * np.array([np.cos(bearing), np.sin(bearing)])
        return self._added([0, 1], steps.cumsum(axis=0))

    def hopping(self) -> Array:
        height = self._length(0.1, 0.4) - min(np.median(self._lowest), 0)
        return self._raised(height * np.maximum(self._wave(0.8, 3), 0))

    def _between(self, least: float, most: float) -> float:
        return float(least * (most / least) ** self.size)

    def _length(self, least: float, most: float) -> float:
        return self.robot.scale * self._between(least, most)

    def _wave(self, slowest: float, fastest: float) -> Array:
        return np.sin(
            2 * np.pi * (self.rng.uniform(slowest, fastest) * self.frames / FPS + self.rng.random())
        )

    def _limbs(self) -> list[Array]:
        """The columns of each arm and leg."""
        parts = (("arm", "wrist"), ("leg", "ankle"))
        limbs = [self.robot.group(*(f"{side}_{part}" for part in limb)) for limb in parts for side in SIDES]
        return [7 + np.array(limb) for limb in limbs if limb]

    def _limb(self) -> Array:
        limbs = self._limbs()
        return limbs[self.rng.integers(len(limbs))]

    def _added(self, columns: Array | list[int], change: Array) -> Array:
        moved = self.qpos.copy()
        moved[:, columns] += change
        return moved

    def _raised(self, height: Array | float) -> Array:
        return self._added([2], (height * self.onset)[:, None])

    def _retimed(self, frames: Array) -> Array:
        self.shown = frames.astype(int)
        before, after = self.qpos[self.shown], self.qpos[np.minimum(self.shown + 1, len(frames) - 1)]
        return before + (frames - self.shown)[:, None] * (after - before)

    def _grounded(self, qpos: Array) -> Array:
        """As near the floor as before, so that the copy shows its own fault and no other."""
        wanted = self._lowest if self.rng.random() < 0.5 else np.median(self._lowest)
        qpos[:, 3:7] /= np.linalg.norm(qpos[:, 3:7], axis=1, keepdims=True)
        lift = wanted - _lowest(body_poses(qpos, robot=self.robot))
        qpos[:, 2] += gaussian_filter1d(lift, 3, mode="nearest")
        return qpos

    @cached_property
    def _lowest(self) -> Array:
        return _lowest(body_poses(self.qpos, robot=self.robot))


IMPOSSIBLE = ("floating", "sunk", "sliding", "jumping", "hopping")
"""No physics allows these, so they lose also when they are made from the reference itself."""
KINDS = (
    "frozen",
    "stiff",
    "late",
    "slow",
    "smoothed",
    "limb_stuck",
    "limb_astray",
    "limb_trembling",
    "foot_raised",
    *IMPOSSIBLE,
)
"""`jumping` skips from one place to another, and `hopping` bounces with no push from the legs."""


def is_spoilable(rollout: Rollout) -> bool:
    """Whether it lasts a second and stays up to its end. No copy is plainly worse than a fall."""
    return rollout.frames >= FEWEST_FRAMES and not fallen(rollout).any()


def as_played(rollout: Rollout) -> Rollout:
    """The rollout without the signals that its poses imply, as its spoiled copies are."""
    return replace(rollout, signals={k: v for k, v in rollout.signals.items() if k in _UNDERIVABLE})


def spoil(
    rollout: Rollout, kind: str, size: float, rng: Generator, *, from_reference: bool = False
) -> Rollout:
    """A copy of a rollout that `is_spoilable`. It may not be plainly worse: see `plainly_worse_copy`.

    Actions, motor targets and forces stay as they were recorded, and keep time with the poses.
    """
    check_choice("The kind", kind, KINDS)
    check_range("The size", size, 0, 1)
    source = _Source(replace(rollout, qpos=rollout.ref_qpos) if from_reference else rollout, size, rng)
    method: Callable[[], Array] = getattr(source, kind)
    qpos = method()
    qpos[:, 3:7] /= np.linalg.norm(qpos[:, 3:7], axis=1, keepdims=True)
    signals = {name: values[source.shown] for name, values in as_played(rollout).signals.items()}
    return replace(rollout, qpos=qpos.astype(np.float32), signals=signals)


def plainly_worse_copy(
    rollout: Rollout, kind: str, size: float, rng: Generator, *, from_reference: bool = False
) -> Rollout | None:
    """`spoil`, or None where the fault would not show, as when a robot that should stand still is frozen."""
    if not is_spoilable(rollout):
        return None
    copy = spoil(rollout, kind, size, rng, from_reference=from_reference)
    return copy if kind in (*IMPOSSIBLE, "limb_trembling") or is_plainly_worse(rollout, copy) else None


def is_plainly_worse(rollout: Rollout, copy: Rollout) -> bool:
    """Whether the copy's hands and feet are further from the reference's, and one of them visibly."""
    wanted, before, after = (
        _limb_ends(body_poses(qpos, robot=rollout.robot))
        for qpos in (rollout.ref_qpos, rollout.qpos, copy.qpos)
    )
    error, worse = (np.linalg.norm(each - wanted, axis=-1).mean(axis=0) for each in (before, after))
    shows = (worse > np.maximum(error + _VISIBLE_ERROR, error * _VISIBLE_RATIO)).any()
    return bool(shows and worse.sum() > error.sum())


def _lowest(poses: Poses) -> Array:
    """About how far the robot is off the floor: its soles, or any keypoint less the flesh around it."""
    return np.minimum(poses.feet[..., 2].min(axis=1), poses.position[..., 2].min(axis=1) - 0.03 * poses.scale)


def _limb_ends(poses: Poses) -> Array:
    """Frames x 4 x 3: the ankles and wrists as the root sees them, at the G1's size."""
    return (poses.position[:, _ENDS] - poses.position[:, :1]) @ poses.rotation[:, 0] / poses.scale
