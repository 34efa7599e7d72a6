"""Motions on two feet: footsteps and gestures in, balanced poses out."""

import numpy as np
from scipy.linalg import solve_banded
from scipy.spatial.transform import Rotation

from demo_motions.arms import HANGING, Arm, both_arms
from demo_motions.skeleton import MASS, POINTS, SOLE, Skeleton
from demo_motions.timeline import TIMES, Track, softened
from rollouts.g1 import FPS, SIDES
from rollouts.robots.rotations import Array, about_z

STANDING = 0.77
"""The pelvis's height in metres."""
HALF_STANCE = 0.11
OUTWARDS = dict(zip(SIDES, (1, -1), strict=True))
OTHER = dict(zip(SIDES, reversed(SIDES), strict=True))

_ANKLE_HEIGHT, _MID_FOOT = 0.035, 0.03
_PENDULUM = 0.68 / 9.81  # The centre of mass's height over gravity, in s².
_BENT_LEGS = [-0.3, 0, 0, 0.6, -0.3, 0] * 2
_LEGS, _KNEES = slice(7, 19), [10, 16]
_FREEDOM = np.r_[0.3, 0.3, np.zeros(4), np.ones(12), np.zeros(17)]  # The root slides and the legs bend.


class Upright:
    """A motion being written. Times are seconds; each part's keys are given in order."""

    def __init__(self, half_stance: float = HALF_STANCE, arms: Arm = HANGING, stagger: float = 0.0) -> None:
        self.feet = {  # Position on the floor, heading and pitch.
            side: Track([sign * stagger, sign * half_stance, 0, 0]) for side, sign in OUTWARDS.items()
        }
        self.lift = {side: Track(0) for side in SIDES}
        self.arms = {side: Track(arms) for side in SIDES}
        self.height = Track(STANDING)
        self.trunk = Track(np.zeros(3))  # Twist, side bend and forward lean.
        self.pressure = Track(self._under(*SIDES))

    def gesture(self, time: float, left: Arm | None = None, right: Arm | None = None) -> None:
        """Have the arms in these poses. One that is left out stays as it was."""
        self.arms["left"].key(time, left)
        self.arms["right"].key(time, right)

    def posture(
        self, time: float, height: float = STANDING, lean: float = 0, twist: float = 0, bend: float = 0
    ) -> None:
        """Have the pelvis this high, and the trunk leaning forwards, twisted left and bent right."""
        self.height.key(time, height)
        self.trunk.key(time, [twist, bend, lean])

    def weigh(self, time: float, *sides: str) -> None:
        """Have the weight on one foot, or between both."""
        self.pressure.key(time, self._under(*sides))

    def step(self, side: str, start: float, end: float, to: Array | list[float], lift: float = 0.07) -> None:
        """Swing a foot to (x, y, heading), standing on the other."""
        self.weigh(start, OTHER[side])
        self.weigh(end, OTHER[side])
        self._swing(side, start, end, to, lift)

    def walk(
        self,
        start: float,
        count: int,
        beat: float,
        stride: tuple[float, float, float],
        *,
        lift: float = 0.07,
        swing: Arm | None = HANGING,
        first: str = "left",
        airtime: float = 0.8,
    ) -> None:
        """Take `count` steps of (forwards, leftwards, turning), the last bringing the feet together.

        The arms `swing` about that pose. A foot is in the air for `airtime` of a `beat`.
        """
        place = np.mean([foot.last[:3] for foot in self.feet.values()], axis=0)
        self.weigh(max(0, start - 0.3), *SIDES)
        for index in range(count):
            side, time, last = OTHER[first] if index % 2 else first, start + index * beat, index == count - 1
            if not last:
                place = place + about_z(place[2] + stride[2] / 2) @ stride
            to = place + about_z(place[2]) @ [0, OUTWARDS[side] * HALF_STANCE, 0]
            self.weigh(time + max(0, airtime - 0.8) * beat, OTHER[side])
            self.weigh(time + 0.8 * beat, OTHER[side])
            self._swing(side, time, time + airtime * beat, to, lift)
            if swing:
                reach = 0 if last else OUTWARDS[side] * (0.08 + 1.1 * stride[0])
                arms = (swing._replace(pitch=swing.pitch + sign * reach) for sign in (1, -1))
                self.gesture(time + 0.85 * beat, *arms)
        self.weigh(start + count * beat + 0.1, *SIDES)

    def jump(self, time: float, rise: float, forwards: float = 0, half_stance: float = HALF_STANCE) -> float:
        """Crouch, leave the floor at `time`, fly `rise` metres high, and return the time of landing."""
        flight = 2 * np.sqrt(2 * rise / 9.81)
        landing, dip = time + flight, 0.04 + rise
        self.posture(time - 0.22, STANDING - dip, lean=2.5 * dip)
        self.posture(time, STANDING, lean=0.08)
        self.height.key(time + flight / 2, STANDING + rise)
        self.posture(landing, STANDING - 0.01, lean=0.08)
        self.posture(landing + 0.18, STANDING - dip, lean=2.5 * dip)
        self.weigh(time, *SIDES)
        for side, sign in OUTWARDS.items():
            to = [self.feet[side].last[0] + forwards, sign * half_stance, 0]
            self._swing(side, time - 0.03, landing + 0.01, to, rise + 0.04)
        self.weigh(landing, *SIDES)
        return landing

    def kick(self, side: str, time: float, to: tuple[float, float, float], pitch: float = 0) -> None:
        """Draw a knee up, have the foot out by (forwards, outwards, up) at `time`, and put it back."""
        foot, home = self.feet[side], self.feet[side].last
        away = np.array([to[0], OUTWARDS[side] * to[1], 0, pitch])
        self.weigh(time - 0.8, *SIDES)
        self.weigh(time - 0.5, OTHER[side])
        for moment, out, up in ((-0.5, 0, 0), (-0.22, 0.3, 0.8), (0, 1, 1), (0.25, 0.3, 0.7), (0.55, 0, 0)):
            foot.key(time + moment, home + out * away)
            self.lift[side].key(time + moment, up * to[2])
        self.weigh(time + 0.55, OTHER[side])
        self.weigh(time + 0.8, *SIDES)

    def poses(self) -> Array:
        """The motion's `qpos`: the legs are solved to place the feet and to carry the centre of mass."""
        feet = {side: self.feet[side].sample() for side in SIDES}
        goals = {MASS: np.column_stack([_balance(self.pressure.sample()), np.full(len(TIMES), np.nan)])}
        for side, foot in feet.items():
            turn = Rotation.from_euler("ZY", foot[:, 2:])
            ankle = np.column_stack([foot[:, :2], self.lift[side].sample() + _ANKLE_HEIGHT])
            goals |= {f"{side}_{part}": ankle + turn.apply(POINTS[f"{side}_{part}"].centre) for part in SOLE}
        qpos = self._without_legs(goals[MASS], softened((feet["left"][:, 2] + feet["right"][:, 2]) / 2, 8))
        skeleton = Skeleton()
        for frame, guess in enumerate(qpos):
            guess[_LEGS] = qpos[max(0, frame - 1), _LEGS]
            guess[_KNEES] = guess[_KNEES].clip(min=0.4)  # A straight knee does not know which way to bend.
            qpos[frame] = skeleton.reach(guess, {name: goal[frame] for name, goal in goals.items()}, _FREEDOM)
        return softened(qpos, 0.7)

    def _without_legs(self, mass: Array, heading: Array) -> Array:
        twist, bend, lean = self.trunk.sample().T
        pelvis = Rotation.from_euler("ZYX", np.column_stack([heading + 0.3 * twist, 0.7 * lean, 0.5 * bend]))
        return np.column_stack(
            [
                mass[:, :2],
                self.height.sample(),
                pelvis.as_quat(scalar_first=True),
                np.tile(_BENT_LEGS, (len(TIMES), 1)),
                *(0.7 * twist, 0.5 * bend, 0.3 * lean),
                both_arms(*(self.arms[side].sample() for side in SIDES)),
            ]
        )

    def _swing(self, side: str, start: float, end: float, to: Array | list[float], lift: float) -> None:
        self.feet[side].key(start)
        self.feet[side].key(end, [*to, 0])
        for time, height in ((start, 0), (0.55 * start + 0.45 * end, lift), (end, 0)):
            self.lift[side].key(time, height)

    def _under(self, *sides: str) -> Array:
        feet = (self.feet[side].last for side in sides)
        return np.mean([foot[:2] + about_z(foot[2])[:2, 0] * _MID_FOOT for foot in feet], axis=0)


def _balance(pressure: Array) -> Array:
    """The path of the centre of mass that gives this centre of pressure, as a linear inverted pendulum."""
    stiffness = _PENDULUM * FPS**2
    bands = np.tile([[-stiffness], [1 + 2 * stiffness], [-stiffness]], len(pressure))
    bands[1, [0, -1]] -= stiffness  # At rest at both ends.
    return solve_banded((1, 1), bands, pressure)
