"""What an episode runs under: the simulator's set-up, faulty motors or floor, and a repeat's disturbance."""

import hashlib
import zlib
from collections.abc import Mapping
from dataclasses import astuple, dataclass, field
from numbers import Integral
from typing import NamedTuple

import numpy as np

from rollouts.g1 import FPS
from rollouts.robots.rotations import Array
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.limits import check_choice, check_range

FRICTION_RANGE = (0.01, 2)
"""With less friction MuJoCo's contacts turn unstable, and with more the robot sinks into the floor."""
_SECONDS_BETWEEN_PUSHES = (1, 3)


@dataclass(frozen=True)
class Setup:
    """How the simulator is run. The last three fields change the G1's model.

    With `implicit_damping`, MuJoCo integrates the motors' damping, which is stable for any gains. Otherwise
    the torque is held for each physics step. `from_rest` starts at rest at x = y = 0 and at the reference's
    height, in place of with the reference's velocity, and sets neither robot nor reference on the floor.
    `torque_limits` (N m) and `armatures` (kg m²) are by the ending of a joint's name, and `bodies` gives a
    body's mass and its centre.
    """

    substeps: int = 10
    implicit_damping: bool = True
    from_rest: bool = False
    torque_limits: Mapping[str, float] = field(default_factory=dict)
    armatures: Mapping[str, float] = field(default_factory=dict)
    bodies: Mapping[str, tuple[float, tuple[float, ...]]] = field(default_factory=dict)


SETUPS = {
    "default": Setup(),
    "released": Setup(
        substeps=20,
        implicit_damping=False,
        from_rest=True,
        torque_limits={"hip_pitch": 139, "wrist_pitch": 13.4, "wrist_yaw": 13.4}
        | dict.fromkeys(("ankle_pitch", "ankle_roll", "waist_roll", "waist_pitch"), 35),
        armatures={"hip_pitch": 0.025101925, "wrist_pitch": 0.01, "wrist_yaw": 0.01},
        bodies={
            "left_wrist_pitch_link": (0.684, (0.0273524, -0.0005404, -0.0005414)),
            "right_wrist_pitch_link": (0.684, (0.0273524, 0.0005404, -0.0005414)),
        },
    ),
}
"""`released` is the G1 as the HumanTracker authors' code runs it. Its armatures best fit their rollouts."""


@dataclass(frozen=True)
class Variation:
    """The most by which repeats differ: a `push` in m/s, `start` angles in rad, and shares of the others."""

    push: float = 0.5
    start: float = 0.05
    mass: float = 0.1
    friction: float = 0.3

    def __post_init__(self) -> None:
        check_range("--push", self.push, 0, 10)
        for name in ("start", "mass", "friction"):
            check_range(f"--vary-{name}", getattr(self, name), 0, 0.9)


class Disturbance(NamedTuple):
    """What one repeat meets: offsets of the first joint angles, two factors, and pushes by frame in m/s."""

    start: Array | float = 0.0
    mass: float = 1.0
    friction: float = 1.0
    pushes: Mapping[int, Array] = {}


@dataclass(frozen=True)
class Conditions:
    """What makes variants of one policy, and repeats of one motion.

    `noise` is the standard deviation, in rad, of what is added to each motor target. `delay` is how many
    milliseconds a target takes to reach the motors. `friction` replaces the floor's coefficient. Repeats are
    numbered from 1, and `repeat` 0 is the undisturbed episode.
    """

    noise: float = 0.0
    delay: float = 0.0
    friction: float | None = None
    seed: int = 0
    setup: str = "default"
    repeat: int = 0
    variation: Variation = field(default_factory=Variation)

    def __post_init__(self) -> None:
        check_range("--noise", self.noise, 0, 10)
        check_range("--delay", self.delay, 0, 10_000)
        check_range("--friction", self.friction, *FRICTION_RANGE)
        check_choice("--setup", self.setup, SETUPS)
        if not (isinstance(self.seed, Integral) and self.seed >= 0):
            raise HumanScoreError(f"--seed must be a whole number from 0, not {self.seed!r}.")
        if 0 < self.delay < self.step_ms:
            raise HumanScoreError(
                f"--delay is in milliseconds, and {self.delay} is less than one physics step. "
                f"Use 0, or at least {self.step_ms:.0f}."
            )

    @property
    def step_ms(self) -> float:
        """The length of a physics step."""
        return 1000 / (FPS * SETUPS[self.setup].substeps)

    def describe(self) -> str:
        """What a rollout records of them, the setup first. A repeat's disturbance shows in its name."""
        amounts = {"noise {:g} rad": self.noise, "delay {:g} ms": self.delay, "friction {:g}": self.friction}
        return ", ".join([f"{self.setup} setup", *(text.format(x) for text, x in amounts.items() if x)])

    def name_for(self, motion: str) -> str:
        """A repeat is a motion of its own, such as `walk@3fa9c2-1`. Equal names mean equal disturbances."""
        if not self.repeat:
            return motion
        settings = [float(value) for value in (self.seed, *astuple(self.variation))]
        return f"{motion}@{hashlib.sha256(repr(settings).encode()).hexdigest()[:6]}-{self.repeat}"

    def disturbance(self, motion: str, frames: int, joints: int) -> Disturbance:
        """It follows from the seed, the repeat and the motion's name, so every tracker meets the same."""
        if not self.repeat:
            return Disturbance()
        most = self.variation
        rng = np.random.default_rng([self.seed, self.repeat, zlib.crc32(motion.encode())])
        mass, friction = 1 + rng.uniform(-1, 1, 2) * (most.mass, most.friction)
        start = rng.uniform(-1, 1, joints) * most.start
        pushes, frame = {}, 0
        while (frame := frame + round(FPS * rng.uniform(*_SECONDS_BETWEEN_PUSHES))) < frames:
            direction = rng.uniform(0, 2 * np.pi)
            pushes[frame] = rng.uniform(0.5, 1) * most.push * np.array([np.cos(direction), np.sin(direction)])
        return Disturbance(start, mass, friction, pushes)


IDEAL = Conditions()
