"""Matching new rollouts with the motions and rollouts that a workspace has."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from sqlalchemy import Connection

from db.catalogue import RolloutKey, resampled_rollouts, rollout_keys, save_motions, save_rollouts
from db.regrouping import Motion, groups_to_join, read_motions
from db.workspace import Workspace
from humanscore.results.result import Result
from rollouts.clips import stored_path, stored_reference
from rollouts.duplicates import same_reference
from rollouts.files import ReadOptions, RolloutSource
from rollouts.g1 import FPS
from rollouts.motions import motion_name
from rollouts.readers.names import family_key
from rollouts.robots import G1, Robot
from rollouts.robots.rotations import Array
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.wording import counted


@dataclass
class AddResult(Result):
    """What `add_rollouts` did. `replaced` counts the added rollouts that took an older one's place."""

    added: int = 0
    replaced: int = 0
    known: int = 0
    warnings: list[str] = field(default_factory=list)
    refused: list[HumanScoreError] = field(default_factory=list)

    def sections(self) -> Iterator[str]:
        rest = f"{self.known:,} already there, {len(self.refused):,} refused"
        yield f"Added {counted(self.added, 'rollout')}; {rest}."
        if self.replaced:
            yield f"{self.replaced:,} replaced an older version, which existing pairs and labels go on using."


@dataclass(frozen=True)
class ParsedRollout:
    """A checked and stored file. `row` holds its columns of the `rollouts` table.

    `reference` is a digest of its `ref_qpos`. `robot` is None unless the file is of an unexpected one.
    """

    motion: str
    family: str
    source: str
    reference: bytes
    landmarks: Array
    robot: Robot | None
    warnings: tuple[str, ...]
    row: dict[str, Any]


class Catalogue:
    """The workspace's motions and rollouts in memory, with the changes that new rollouts make to them."""

    def __init__(
        self, workspace: Workspace, options: ReadOptions, outcome: AddResult, replacing: bool
    ) -> None:
        self.workspace, self.options, self.outcome, self.replacing = workspace, options, outcome, replacing
        self.folder = workspace.rollouts
        self.robot: Robot | None = None
        with workspace.read() as connection:
            self.motions = read_motions(connection)
            self.stored = rollout_keys(connection)
            self.resampled = resampled_rollouts(connection)
        self.families = {family_key(motion.family): motion.family for motion in self.motions}
        self.stored_motions = len(self.motions)
        self.named: dict[str, list[Motion]] = defaultdict(list)
        for motion in self.motions:
            self.named[motion.name].append(motion)
        self.current = {key[:2]: key[2] for key, current in self.stored.items() if current}
        self.new_rows: dict[RolloutKey, dict[str, Any]] = {}
        self.changed: set[int] = set()
        self.taken: set[str] = set()
        self.by_reference: dict[tuple[str, bytes], Motion] = {}
        self.first_files: dict[tuple[str, str, str], tuple[str, str]] = {}

    def other_references(
        self, source: RolloutSource, parsed: ParsedRollout | HumanScoreError
    ) -> tuple[Array, ...]:
        """The references of the study's motions of this name, if the rollout seems to follow none of them."""
        if isinstance(parsed, ParsedRollout):
            name = "" if self._match(parsed) else parsed.motion
        else:
            own = source.get("motion") if isinstance(source, Mapping) else None
            name = self.options.motion or (motion_name(source) if isinstance(source, Path) else str(own))
        return tuple(self._reference(motion.reference) for motion in self.named.get(name, ()))

    def take(self, path: str, parsed: ParsedRollout) -> None:
        """Make this its tracker's current rollout of its motion, and count it."""
        tracker, content_id, outcome = parsed.row["tracker"], parsed.row["content_id"], self.outcome
        try:
            self._check(path, parsed)
        except HumanScoreError as error:
            outcome.refused.append(error)
            return
        outcome.warnings += parsed.warnings
        self.taken.add(content_id)
        parsed = replace(parsed, family=self.families.setdefault(family_key(parsed.family), parsed.family))
        motion = self._motion_of(path, parsed)
        if self.options.family and motion.family != parsed.family:
            motion.family = parsed.family
            self.changed.add(motion.id)
        key = (motion.id, tracker, content_id)
        seen = key in self.stored or key in self.new_rows
        if self.current.get(key[:2]) == content_id or (seen and not self.replacing):
            outcome.known += 1
            return
        outcome.added += 1
        slots = [(other.id, tracker) for other in self.named[motion.name] if other.family == motion.family]
        older = [slot for slot in slots if slot in self.current]
        if self.replacing or not older:
            for slot in older:
                del self.current[slot]
            self.current[key[:2]] = content_id
            outcome.replaced += bool(older)
        if key not in self.stored:
            self.new_rows[key] = parsed.row | {"motion_id": motion.id}

    def groups_to_join(self) -> dict[int, int]:
        robot = self.workspace.robot
        return groups_to_join(self.motions, self.changed, self.folder, robot) if self.changed else {}

    def save(self, connection: Connection) -> None:
        """Write the changes."""
        older, new = self.motions[: self.stored_motions], self.motions[self.stored_motions :]
        save_motions(connection, list(map(_row, new)), [_row(m) for m in older if m.id in self.changed])
        save_rollouts(
            connection,
            [row | {"current": self._is_current(key)} for key, row in self.new_rows.items()],
            {key: not was for key, was in self.stored.items() if was != self._is_current(key)},
        )

    def _is_current(self, key: RolloutKey) -> bool:
        return self.current.get(key[:2]) == key[2]

    def _check(self, path: str, parsed: ParsedRollout) -> None:
        """Refuse a rollout of another robot, and a second version of one rollout."""
        own = parsed.robot or self.options.robot or G1
        self.robot = self.robot or self.workspace.use_robot(own)
        self.robot.require(own, "the study", path)
        tracker, content_id = parsed.row["tracker"], parsed.row["content_id"]
        first, first_id = self.first_files.setdefault(
            (tracker, parsed.family, parsed.motion), (path, content_id)
        )
        if self.replacing and first_id != content_id:
            raise HumanScoreError(
                f"{path}: {first} is also tracker {tracker!r} on motion {parsed.motion!r}. Add this file "
                "alone, with --tracker NAME to keep both or without to replace the other."
            )

    def _match(self, parsed: ParsedRollout) -> Motion | None:
        """The motion of this name whose reference the rollout follows."""
        tracker, content_id = parsed.row["tracker"], parsed.row["content_id"]
        key, namesakes = (parsed.motion, parsed.reference), self.named[parsed.motion]
        if parsed.row["fps"] != FPS:
            self.resampled.add(content_id)
        for motion in namesakes:
            if (motion.id, tracker, content_id) in self.stored:
                return motion
        for motion in () if key in self.by_reference else namesakes:
            references = map(self._reference, (motion.reference, content_id))
            roughly = not self.resampled.isdisjoint((motion.reference, content_id))
            if same_reference(*references, roughly=roughly):
                return self.by_reference.setdefault(key, motion)
        return self.by_reference.get(key)

    def _motion_of(self, path: str, parsed: ParsedRollout) -> Motion:
        content_id, frames = parsed.row["content_id"], parsed.row["frames"]
        namesakes = self.named[parsed.motion]
        if motion := self._match(parsed):
            if frames > motion.frames:
                motion.frames, motion.reference, motion.landmarks = frames, content_id, parsed.landmarks
                self.changed.add(motion.id)
            return motion
        if any(motion.family == parsed.family for motion in namesakes):
            self.outcome.warnings.append(
                f"{path}: its reference is not that of the other rollouts of {parsed.motion!r}, so it is "
                "kept as another motion and is not paired with them."
            )
        new_id = self.motions[-1].id + 1 if self.motions else 1
        names = (parsed.motion, parsed.family, parsed.source)
        motion = Motion(new_id, *names, frames, content_id, new_id, parsed.landmarks)
        self.motions.append(motion)
        namesakes.append(motion)
        self.by_reference[parsed.motion, parsed.reference] = motion
        self.changed.add(new_id)
        return motion

    def _reference(self, content_id: str) -> Array:
        return stored_reference(stored_path(self.folder, content_id))


def _row(motion: Motion) -> dict[str, Any]:
    return vars(motion) | {"points": motion.landmarks.astype("<f4").tobytes()}
