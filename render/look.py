"""The choices that change how a video looks. Importing this loads no painter."""

from dataclasses import dataclass
from typing import Literal, get_args

from rollouts.robots import G1, Robot
from rollouts.utils.limits import check_choice

PainterName = Literal["numba", "mujoco"]

LONGEST_VIDEO = 30_000
"""In frames: ten minutes."""

_PICTURE_VERSION = 2
"""Raise it with any change to the picture, so that stored videos are rendered again."""


@dataclass(frozen=True)
class Look:
    """`width` and `height` are one pane's, in pixels.

    `contacts` marks the feet that touch the floor, `trails` draws where they have been, and `close_up` frames
    the feet alone. `best` keeps every detail, in a larger file.
    """

    painter: PainterName = "numba"
    width: int = 640
    height: int = 480
    ghost: bool = True
    contacts: bool = False
    best: bool = False
    robot: Robot = G1
    trails: bool = False
    close_up: bool = False

    def __post_init__(self) -> None:
        check_choice("--painter", self.painter, get_args(PainterName))

    @property
    def name(self) -> str:
        """Such as `v2-numba-640x480-ghost`."""
        extras = [name for name in ("ghost", "contacts", "best", "trails", "close_up") if getattr(self, name)]
        extras += [self.robot.key] * (self.robot != G1)
        return "-".join([f"v{_PICTURE_VERSION}", self.painter, f"{self.width}x{self.height}", *extras])
