"""The choices that change how a video looks. Importing this loads no painter."""

from dataclasses import dataclass
from typing import Literal

from rollouts.robots import G1, Robot

PainterName = Literal["numba", "mujoco"]

LONGEST_VIDEO = 30_000
"""In frames: ten minutes."""

_PICTURE_VERSION = 1
"""Raise it with any change to the picture, so that stored videos are rendered again."""


@dataclass(frozen=True)
class Look:
    """`width` and `height` are one pane's, in pixels.

    `contacts` marks the feet that touch the floor. `best` spares the picture and not the file's size.
    """

    painter: PainterName = "numba"
    width: int = 640
    height: int = 480
    ghost: bool = True
    contacts: bool = False
    best: bool = False
    robot: Robot = G1

    @property
    def name(self) -> str:
        """Such as `v1-numba-640x480-ghost`."""
        extras = [name for name in ("ghost", "contacts", "best") if getattr(self, name)]
        extras += [self.robot.key] * (self.robot != G1)
        return "-".join([f"v{_PICTURE_VERSION}", self.painter, f"{self.width}x{self.height}", *extras])
