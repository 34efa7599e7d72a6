"""What the user says about the files to read."""

from dataclasses import dataclass, field
from typing import Any

from rollouts.robots import Robot, load_robot


@dataclass(frozen=True)
class ReadOptions:
    """Names to use in place of those found, and the `fps` and `quat` of files that leave them open."""

    tracker: str | None = None
    family: str | None = None
    fps: float | None = None
    quat: str | None = None
    motion: str | None = None
    robot: Robot | None = None
    """A name or a file will do. With None, a file is for the robot that it records, or else for the G1."""
    level: bool = True
    """Whether a motion that floats or sinks is moved to the floor."""
    known: tuple[Any, ...] = field(default=(), repr=False, compare=False)
    """References at 50 Hz that the rollout may follow. One that it does follow settles its conventions."""

    def __post_init__(self) -> None:
        for name in ("tracker", "family", "motion"):  # A checkpoint's step, say, is given as a number.
            if not isinstance(value := getattr(self, name), str | None):
                object.__setattr__(self, name, str(value))
        if self.robot is not None:
            object.__setattr__(self, "robot", load_robot(self.robot))


AS_FOUND = ReadOptions()
