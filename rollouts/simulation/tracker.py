"""What a tracker is, and finding one from its name."""

import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, Protocol

from rollouts.robots.mjcf import bare_model
from rollouts.robots.rotations import Array
from rollouts.simulation.reference import Reference
from rollouts.simulation.trackers.exported import Exported
from rollouts.simulation.trackers.twist2 import Twist2
from rollouts.utils.errors import HumanScoreError


class Tracker(Protocol):
    """A controller for one episode, made as `Class(reference, policy)`.

    `kp`, `kd` and an optional `torque_limit` are each one number, or 29 in MuJoCo's joint order.
    """

    kp: Any
    kd: Any

    def step(self, frame: int, qpos: Array, qvel: Array) -> tuple[Array, Array]:
        """The raw action, and the 29 joint targets in rad, that should take this state to `frame`."""


BUILT_IN: dict[str, Callable[..., Tracker]] = {"twist2": Twist2, "wbc": Exported, "exported": Exported}


@dataclass(frozen=True)
class TrackerSource:
    """A built-in tracker or a class in `file`, with its policy. It is small, so it travels to workers."""

    name: str
    file: Path | None = None
    policy: Path | None = None

    @classmethod
    def parse(cls, text: str, policy: Path | None = None) -> "TrackerSource":
        """From `twist2`, `wbc` or `FILE.py:Class`."""
        if policy and not policy.is_file():
            raise HumanScoreError(f"{policy}: no such file. --policy takes the tracker's weights file.")
        policy = policy and policy.absolute()
        if text.casefold() in BUILT_IN:
            if not policy:
                raise HumanScoreError(
                    f"{text} needs its ONNX file: add --policy FILE. docs/trackers.md says where to get it."
                )
            return cls(text.casefold(), policy=policy)
        file, _, name = text.rpartition(":")
        if not file or not name.isidentifier():
            raise HumanScoreError(f"Unknown tracker {text!r}. Use {', '.join(BUILT_IN)} or FILE.py:Class.")
        return cls(name, Path(file).expanduser().absolute(), policy)

    def load(self) -> Callable[..., Tracker]:
        """The tracker's class. This runs the user's file, once in each process."""
        if not self.file:
            return BUILT_IN[self.name]
        code = self.file.read_bytes()
        with self.blamed():
            module = _run_file(self.file, code)
        classes = {name: value for name, value in vars(module).items() if isinstance(value, type)}
        trackers = [name for name, value in classes.items() if hasattr(value, "step")]
        if self.name not in trackers:
            raise HumanScoreError(
                f"{self.file}: no class {self.name!r} with a step method. "
                f"It has: {', '.join(trackers) or 'none'}."
            )
        return classes[self.name]

    def check(self) -> None:
        """Refuse, before any motion is read, a class that does not load or a policy that does not fit."""
        make_tracker = self.load()
        if not self.file:
            make_tracker(Reference(bare_model().qpos0[None]), self.policy)

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Turn an exception from the user's tracker into a message with the line that raised it."""
        try:
            yield
        except (Exception, SystemExit) as error:
            if not self.file or isinstance(error, HumanScoreError):
                raise
            stack = traceback.extract_tb(error.__traceback__)
            lines = [f", line {entry.lineno}" for entry in stack if entry.filename == str(self.file)]
            raise HumanScoreError(
                f"{self.file}{lines[-1] if lines else ''}: {type(error).__name__}: {error}. "
                "docs/trackers.md shows what a tracker must do."
            ) from error


@cache
def _run_file(file: Path, code: bytes) -> ModuleType:
    module = sys.modules["humanscore_tracker"] = ModuleType("humanscore_tracker")
    module.__file__ = str(file)
    sys.path.append(str(file.parent))  # So that it can import the files beside it.
    exec(compile(code, file, "exec"), vars(module))
    return module
