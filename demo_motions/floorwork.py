"""Motions on the floor: rough key poses in, poses that rest on the floor without sliding out."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.spatial.transform import Rotation

from demo_motions.arms import HANGING, Arm, both_arms
from demo_motions.skeleton import MASS, SOLE, Skeleton, on_floor
from demo_motions.timeline import TIMES, Track, softened
from rollouts.g1 import SIDES
from rollouts.robots.rotations import Array

Leg = tuple[float, float, float]
"""Hip pitch, knee and ankle pitch, in rad."""

_LEG_FREEDOM, _ARM_FREEDOM = [1, 0.5, 0.3, 1, 1, 1], [1, 0.3, 0.2, 1, 0, 0.5, 0]
_FREEDOM = np.array([1, 1, 1, 0.1, 0.4, 0.1, *_LEG_FREEDOM * 2, 0, 0.1, 0.4, *_ARM_FREEDOM * 2])
_SPREAD = 0.06


@dataclass(frozen=True)
class Pose:
    """A side view of the body, and the points that touch the floor. The angles need only be close.

    In `touching`, `foot` is a whole sole, and a limb's point named without a side is on both sides.
    """

    touching: str
    pitch: float
    left: Leg
    right: Leg | None = None
    arm: Arm = HANGING
    right_arm: Arm | None = None
    waist: float = 0.0
    twist: float = 0.0

    @property
    def points(self) -> list[str]:
        """The names of the points on the floor."""
        names = []
        for word in self.touching.split():
            side, _, part = word.rpartition("_")
            if part in ("seat", "back"):
                names.append(part)
            else:
                parts = SOLE if part == "foot" else [part]
                names += [f"{each}_{piece}" for each in ([side] if side else SIDES) for piece in parts]
        return names

    @property
    def qpos(self) -> Array:
        """The pose in the air above the origin."""
        legs = [
            [hip, sign * _SPREAD, 0, knee, ankle, 0]
            for sign, (hip, knee, ankle) in ((1, self.left), (-1, self.right or self.left))
        ]
        arms = both_arms(np.array(self.arm), np.array(self.right_arm or self.arm))
        root = Rotation.from_rotvec([0, self.pitch, 0]).as_quat(scalar_first=True)
        return np.concatenate([[0, 0, 1], root, *legs, [self.twist, 0, self.waist], arms])


@dataclass(frozen=True)
class Floorwork:
    """Key poses by their time in seconds, from 0. A point that touches in two keys stays put between them."""

    keys: dict[float, Pose]

    def poses(self) -> Array:
        """The motion's `qpos`."""
        skeleton = Skeleton()
        track = Track(_settle(skeleton, self.keys[0], {}))
        spans = []
        for (start, before), (end, after) in pairwise(self.keys.items()):
            places = skeleton.locate(track.last)
            pins = {name: places[name] for name in after.points if name in before.points}
            track.key(end, _settle(skeleton, after, pins))
            spans.append((np.flatnonzero((start <= TIMES) & (end > TIMES)), pins))
        qpos = track.sample()
        for frames, pins in spans:
            for frame in frames:
                qpos[frame] = skeleton.reach(qpos[frame], pins, _FREEDOM)
        return softened(qpos, 2)


def _settle(skeleton: Skeleton, pose: Pose, pins: dict[str, Array]) -> Array:
    """Rest the pose on the floor with `pins` in place, and balance it if it is on its feet alone."""
    goals = {name: on_floor(name) for name in pose.points} | pins
    qpos = pose.qpos
    places = skeleton.locate(qpos)
    qpos[:3] += np.nan_to_num(
        np.mean([goal - places[name] for name, goal in (pins or goals).items()], axis=0)
    )
    qpos = skeleton.reach(qpos, goals, _FREEDOM)
    if all(name.endswith(SOLE) for name in goals):
        places = skeleton.locate(qpos)
        goals[MASS] = np.mean([places[name] for name in goals], axis=0) * [1, 1, np.nan]
        qpos = skeleton.reach(qpos, goals, _FREEDOM)
    return qpos
