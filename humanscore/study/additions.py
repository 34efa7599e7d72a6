"""Taking rollouts into a workspace, and matching them with the motions and rollouts that it has."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from filelock import FileLock
from sqlalchemy import Connection

from db.benchmark import apply_benchmark
from db.catalogue import RolloutKey, rollout_keys, save_motions, save_rollouts
from db.groups import join_groups
from db.regrouping import Motion, groups_to_join, read_motions
from db.workspace import Workspace
from humanscore.results.result import Result
from rollouts.clips import store, stored_path, stored_reference
from rollouts.duplicates import find_landmarks, same_reference
from rollouts.files import AS_FOUND, ReadOptions, RolloutSource, read_named_rollout, source_name
from rollouts.metrics import measure
from rollouts.readers.names import family_key
from rollouts.robots.rotations import Array
from rollouts.rollout import Rollout
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.parallel import Workers, parallel_map
from rollouts.utils.progress import progress
from rollouts.utils.wording import counted
from rollouts.windows import fallen_windows

Reader = Callable[[Any, ReadOptions], Rollout]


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
    """A checked and stored file. `row` holds its columns of the `rollouts` table."""

    motion: str
    family: str
    source: str
    landmarks: Array
    warnings: tuple[str, ...]
    row: dict[str, Any]


def add_rollouts(
    workspace: Workspace,
    files: Sequence[RolloutSource],
    options: ReadOptions = AS_FOUND,
    jobs: int | None = None,
    *,
    read: Reader = read_named_rollout,
    replace: bool = True,
) -> AddResult:
    """Check and store rollout files. The good ones enter the database together, or not at all.

    Without `replace`, which suits an import, other versions of a known rollout are kept beside the
    current one and do not take its place.
    """
    outcome = AddResult()
    results = parallel_map(
        partial(_receive, workspace.rollouts, read, options), files, Workers(jobs), quick=True
    )
    parsed_files: dict[str, ParsedRollout] = {}
    first_file: dict[tuple[str, str, str], str] = {}
    for number, (source, result) in enumerate(progress(results, "Reading rollouts", len(files)), 1):
        path = source_name(source, number)
        if isinstance(result, HumanScoreError):
            outcome.refused.append(result)
            continue
        first = first_file.setdefault((result.row["tracker"], result.family, result.motion), path)
        if replace and first != path and parsed_files[first].row["content_id"] != result.row["content_id"]:
            outcome.refused.append(
                HumanScoreError(
                    f"{path}: {first} is also tracker {result.row['tracker']!r} on motion {result.motion!r}. "
                    "Add this file alone, with --tracker NAME to keep both or without to replace the other."
                )
            )
            continue
        parsed_files[path] = result
        outcome.warnings += result.warnings
    # The slow comparisons run under this lock, outside the database's, so that votes do not wait for them.
    with FileLock(workspace.root / "add.lock"):
        catalogue = Catalogue(workspace, replace)
        for path, parsed in parsed_files.items():
            catalogue.take(path, parsed, options, outcome)
        joined = catalogue.groups_to_join()
        with workspace.write() as connection:
            catalogue.save(connection)
            if joined and join_groups(connection, joined):
                outcome.warnings.append(
                    "New rollouts join motions from two sides of the split. They are now all in train and "
                    "older reports are stale: run `humanscore train` again."
                )
            apply_benchmark(connection)
    outcome.warnings = list(dict.fromkeys(outcome.warnings))
    return outcome


def _receive(folder: Path, read: Reader, options: ReadOptions, given: RolloutSource) -> ParsedRollout:
    rollout = read(given, options)
    metrics = measure(rollout)
    row = {
        "tracker": rollout.tracker,
        "content_id": store(rollout, folder).stem,
        "frames": rollout.frames,
        "recorded": rollout.recorded,
        "signals": ",".join(sorted(rollout.signals)),
        "fallen_windows": fallen_windows(rollout),
        "success": metrics.success,
        "frames_executed": metrics.frames_executed,
        "mpjpe": metrics.mpjpe,
        "glitch": rollout.glitch,
    }
    source = rollout.source or rollout.motion
    return ParsedRollout(
        rollout.motion,
        rollout.family,
        source,
        find_landmarks(rollout.ref_qpos, rollout.robot),
        rollout.warnings,
        row,
    )


class Catalogue:
    """The workspace's motions and rollouts in memory, with the changes that new rollouts make to them."""

    def __init__(self, workspace: Workspace, replacing: bool) -> None:
        self.replacing = replacing
        self.folder, self.robot = workspace.rollouts, workspace.robot
        with workspace.read() as connection:
            self.motions = read_motions(connection)
            self.stored = rollout_keys(connection)
        self.families = {family_key(motion.family): motion.family for motion in self.motions}
        self.stored_motions = len(self.motions)
        self.named: dict[str, list[Motion]] = defaultdict(list)
        for motion in self.motions:
            self.named[motion.name].append(motion)
        self.current = {key[:2]: key[2] for key, current in self.stored.items() if current}
        self.new_rows: dict[RolloutKey, dict[str, Any]] = {}
        self.changed: set[int] = set()

    def take(self, path: str, parsed: ParsedRollout, options: ReadOptions, outcome: AddResult) -> None:
        """Make this its tracker's current rollout of its motion, and count it."""
        tracker, content_id = parsed.row["tracker"], parsed.row["content_id"]
        parsed = replace(parsed, family=self.families.setdefault(family_key(parsed.family), parsed.family))
        motion = self._motion_of(path, parsed, outcome)
        if options.family and motion.family != parsed.family:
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
        return groups_to_join(self.motions, self.changed, self.folder, self.robot) if self.changed else {}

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

    def _motion_of(self, path: str, parsed: ParsedRollout, outcome: AddResult) -> Motion:
        tracker, content_id, frames = (parsed.row[name] for name in ("tracker", "content_id", "frames"))
        namesakes = self.named[parsed.motion]
        for motion in namesakes:
            if (motion.id, tracker, content_id) in self.stored:
                return motion
        for motion in namesakes:
            if same_reference(self._reference(motion.reference), self._reference(content_id)):
                if frames > motion.frames:
                    motion.frames, motion.reference, motion.landmarks = frames, content_id, parsed.landmarks
                    self.changed.add(motion.id)
                return motion
        if any(motion.family == parsed.family for motion in namesakes):
            outcome.warnings.append(
                f"{path}: its reference is not that of the other rollouts of {parsed.motion!r}, so it is "
                "kept as another motion and is not paired with them."
            )
        new_id = self.motions[-1].id + 1 if self.motions else 1
        names = (parsed.motion, parsed.family, parsed.source)
        motion = Motion(new_id, *names, frames, content_id, new_id, parsed.landmarks)
        self.motions.append(motion)
        namesakes.append(motion)
        self.changed.add(new_id)
        return motion

    def _reference(self, content_id: str) -> Array:
        return stored_reference(stored_path(self.folder, content_id))


def _row(motion: Motion) -> dict[str, Any]:
    return vars(motion) | {"points": motion.landmarks.astype("<f4").tobytes()}
