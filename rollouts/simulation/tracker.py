"""What a tracker is, and finding one from its name."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from rollouts.robots import Robot
from rollouts.robots.mjcf import bare_model
from rollouts.robots.rotations import Array
from rollouts.simulation.exported.description import description_files
from rollouts.simulation.exported.terms import State, Term
from rollouts.simulation.reference import Reference
from rollouts.simulation.trackers.exported import Exported
from rollouts.simulation.trackers.gmt import Gmt
from rollouts.simulation.trackers.humanoid_gpt import HumanoidGpt
from rollouts.simulation.trackers.sonic import DECODER, ENCODER, Sonic
from rollouts.simulation.trackers.twist2 import Twist2
from rollouts.simulation.user_files import load_file
from rollouts.utils.errors import HumanScoreError


class Tracker(Protocol):
    """A controller for one episode, made as `Class(reference, policy, **settings)`.

    `kp`, `kd` and an optional `torque_limit` are each one number, or one for each of the robot's joints.
    Optional `warnings` are sentences for the user.
    """

    kp: Any
    kd: Any

    def step(self, frame: int, qpos: Array, qvel: Array) -> tuple[Array, Array]:
        """The raw action, and a target in rad for each joint, that should take this state to `frame`."""


MakeTracker = Callable[[Reference], Tracker]

BUILT_IN: dict[str, type] = {
    "exported": Exported,
    "twist2": Twist2,
    "wbc": Exported,
    "gmt": Gmt,
    "sonic": Sonic,
    "humanoid-gpt": HumanoidGpt,
}


@dataclass(frozen=True)
class TrackerSource:
    """A tracker with its policy and settings. It is small, so it travels to workers.

    The tracker is the class `given`, or else the class called `name` in `file`. Beside a given class,
    `file` defines observation terms.
    """

    name: str
    given: type | None = None
    file: Path | None = None
    policy: Path | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def parse(
        cls,
        tracker: str | type,
        policy: Path | None = None,
        settings: Mapping[str, Any] | None = None,
        terms: Path | None = None,
    ) -> "TrackerSource":
        """From a built-in tracker's name, `FILE.py:Class`, or a class."""
        if policy and not policy.exists():
            raise HumanScoreError(f"{policy}: no such file. --policy takes the tracker's weights.")
        name, given, file = _named(tracker)
        if given in BUILT_IN.values() and not policy:
            raise HumanScoreError(
                f"{name} needs its weights: add --policy FILE. docs/policies.md says where to get them."
            )
        if terms and given is not Exported:
            raise HumanScoreError(f"--terms goes with --tracker exported, not with {name}.")
        file = file or terms
        return cls(
            name, given, file and file.expanduser().absolute(), policy and policy.absolute(), settings or {}
        )

    @property
    def is_built_in(self) -> bool:
        return self.given in BUILT_IN.values()

    def files(self) -> list[Path]:
        """The files that are known to shape its rollouts."""
        files = [*(load_file(self.file).files if self.file else []), self.policy]
        if policy := self.policy:
            files += map(policy.with_name, (f"{policy.name}.data", ENCODER, DECODER))
            files += description_files(policy).values() if self.given is Exported else []
        return [file for file in files if file and file.is_file()]

    @contextmanager
    def loaded(self) -> Iterator[MakeTracker]:
        """What makes the tracker for a reference. Use it, and the tracker, only inside the block."""
        if self.file and not self.file.is_file():
            raise HumanScoreError(f"{self.file}: no such file.")
        user = load_file(self.file) if self.file else None
        defined = vars(user.module) if user else {}
        with user.running() if user else nullcontext():
            tracker, keywords = self._configured(self.given or self._class_among(defined))
            terms = [_terms_among(defined)] if self.given and user else []
            yield lambda reference: tracker(reference, self.policy, *terms, **keywords)

    def check(self, robot: Robot) -> None:
        """Refuse, before any motion is read, a class that does not load or a policy that does not fit."""
        if self.is_built_in and self.given is not Exported and not robot.is_g1:
            raise HumanScoreError(f"{self.name} drives the robot g1, not {robot.name}.")
        with self.loaded() as make_tracker:
            if self.is_built_in:
                make_tracker(Reference(np.tile(bare_model(robot).qpos0, (2, 1)), robot=robot))

    def _class_among(self, defined: Mapping[str, Any]) -> type:
        names = [
            name for name, value in defined.items() if isinstance(value, type) and hasattr(value, "step")
        ]
        if self.name not in names:
            raise HumanScoreError(
                f"{self.file}: no class {self.name!r} with a step method. "
                f"It has: {', '.join(names) or 'none'}."
            )
        return defined[self.name]

    def _configured(self, tracker: type) -> tuple[type, dict[str, Any]]:
        """A setting is a keyword of the class, or else takes the place of one of its attributes."""
        parameters = list(inspect.signature(tracker).parameters.values())[2:]
        keywords = [p.name for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
        attributes = [
            name
            for name, value in inspect.getmembers(tracker)
            if not (
                name.startswith("_") or name in keywords or callable(value) or isinstance(value, property)
            )
        ]
        takes_any = any(p.kind == p.VAR_KEYWORD for p in parameters)
        if not takes_any and (unknown := set(self.settings) - {*keywords, *attributes}):
            raise HumanScoreError(
                f"{self.name} has no setting {min(unknown)!r}. "
                f"It has: {', '.join(keywords + attributes) or 'none'}."
            )
        replaced = {name: value for name, value in self.settings.items() if name in attributes}
        passed = {name: value for name, value in self.settings.items() if name not in attributes}
        return type(tracker.__name__, (tracker,), replaced) if replaced else tracker, passed


def _named(tracker: str | type) -> tuple[str, type | None, Path | None]:
    if isinstance(tracker, type) and hasattr(tracker, "step"):
        return tracker.__name__, tracker, None
    if (name := str(tracker).casefold().replace("_", "-")) in BUILT_IN:
        return name, BUILT_IN[name], None
    file, _, name = str(tracker).rpartition(":")
    if not file or not name.isidentifier():
        raise HumanScoreError(f"Unknown tracker {tracker!r}. Use {', '.join(BUILT_IN)} or FILE.py:Class.")
    return name, None, Path(file)


def _terms_among(defined: Mapping[str, Any]) -> dict[str, Term]:
    def flat(function: Term, state: State) -> Array:
        return np.array(function(state), float).ravel()

    return {name: partial(flat, value) for name, value in defined.items() if inspect.isfunction(value)}
