"""Matching arriving rollouts with the motions and rollouts that a workspace has."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from sqlalchemy import Connection, insert, select, update

from db.tables import landmarks, motions, rollouts
from db.workspace import Workspace
from humanscore.grouping import Motion, groups_to_join
from rollouts.clips import stored_path, stored_reference
from rollouts.errors import HumanScoreError
from rollouts.files import ReadOptions
from rollouts.geometry import Array
from rollouts.reading.names import family_key
from rollouts.sameness import LANDMARK_WIDTH, same_reference


@dataclass
class Intake:
    """What `add_rollouts` did. `replaced` counts the added rollouts that took an older one's place."""

    added: int = 0
    replaced: int = 0
    known: int = 0
    warnings: list[str] = field(default_factory=list)
    refused: list[HumanScoreError] = field(default_factory=list)


@dataclass(frozen=True)
class Arrival:
    """A checked and stored file. `row` holds its columns of the `rollouts` table."""

    motion: str
    family: str
    source: str
    landmarks: Array
    warnings: tuple[str, ...]
    row: dict[str, Any]


_Key = tuple[int, str, str]
_KEY_COLUMNS = ("motion_id", "tracker", "content_id")


class Catalogue:
    """The workspace's motions and rollouts in memory, with the changes that arrivals make to them."""

    def __init__(self, workspace: Workspace, replacing: bool) -> None:
        self.replacing = replacing
        self.folder = workspace.rollouts
        columns = motions.c["id", "name", "family", "source", "frames", "reference", "source_group"]
        with workspace.read() as connection:
            rows = connection.execute(
                select(*columns, landmarks.c.points.label("landmarks")).join(landmarks).order_by(motions.c.id)
            )
            self.motions = [_stored_motion(row._asdict()) for row in rows]
            stored = connection.execute(select(*rollouts.c[_KEY_COLUMNS], rollouts.c.current)).all()
        self.families = {family_key(motion.family): motion.family for motion in self.motions}
        self.stored_motions = len(self.motions)
        self.named: dict[str, list[Motion]] = defaultdict(list)
        for motion in self.motions:
            self.named[motion.name].append(motion)
        self.stored: dict[_Key, bool] = {row[:3]: row.current for row in stored}
        self.current = {key[:2]: key[2] for key, current in self.stored.items() if current}
        self.new_rows: dict[_Key, dict[str, Any]] = {}
        self.changed: set[int] = set()

    def take(self, path: Path, arrival: Arrival, options: ReadOptions, intake: Intake) -> None:
        """Make the arrival its tracker's current rollout of its motion, and count it."""
        tracker, content_id = arrival.row["tracker"], arrival.row["content_id"]
        arrival = replace(
            arrival, family=self.families.setdefault(family_key(arrival.family), arrival.family)
        )
        motion = self._motion_of(path, arrival, intake)
        if options.family and motion.family != arrival.family:
            motion.family = arrival.family
            self.changed.add(motion.id)
        key = (motion.id, tracker, content_id)
        seen = key in self.stored or key in self.new_rows
        if self.current.get(key[:2]) == content_id or (seen and not self.replacing):
            intake.known += 1
            return
        intake.added += 1
        slots = [(other.id, tracker) for other in self.named[motion.name] if other.family == motion.family]
        older = [slot for slot in slots if slot in self.current]
        if self.replacing or not older:
            for slot in older:
                del self.current[slot]
            self.current[key[:2]] = content_id
            intake.replaced += bool(older)
        if key not in self.stored:
            self.new_rows[key] = arrival.row | {"motion_id": motion.id}

    def groups_to_join(self) -> dict[int, int]:
        return groups_to_join(self.motions, self.changed, self.folder) if self.changed else {}

    def save(self, connection: Connection) -> None:
        """Write the changes."""
        for motion in self.motions[: self.stored_motions]:
            if motion.id in self.changed:
                values = {"family": motion.family, "frames": motion.frames, "reference": motion.reference}
                connection.execute(update(motions).where(motions.c.id == motion.id).values(values))
                own = update(landmarks).where(landmarks.c.motion_id == motion.id)
                connection.execute(own.values(points=_packed(motion)))
        if new := self.motions[self.stored_motions :]:
            connection.execute(insert(motions), [vars(motion) for motion in new])
            connection.execute(insert(landmarks), [{"motion_id": m.id, "points": _packed(m)} for m in new])
        if self.new_rows:
            rows = [row | {"current": self._is_current(key)} for key, row in self.new_rows.items()]
            connection.execute(insert(rollouts), rows)
        for key, was_current in self.stored.items():
            if was_current != self._is_current(key):
                row = update(rollouts).filter_by(**dict(zip(_KEY_COLUMNS, key, strict=True)))
                connection.execute(row.values(current=not was_current))

    def _is_current(self, key: _Key) -> bool:
        return self.current.get(key[:2]) == key[2]

    def _motion_of(self, path: Path, arrival: Arrival, intake: Intake) -> Motion:
        tracker, content_id, frames = (arrival.row[name] for name in ("tracker", "content_id", "frames"))
        namesakes = self.named[arrival.motion]
        for motion in namesakes:
            if (motion.id, tracker, content_id) in self.stored:
                return motion
        for motion in namesakes:
            if same_reference(self._reference(motion.reference), self._reference(content_id)):
                if frames > motion.frames:
                    motion.frames, motion.reference, motion.landmarks = frames, content_id, arrival.landmarks
                    self.changed.add(motion.id)
                return motion
        if any(motion.family == arrival.family for motion in namesakes):
            intake.warnings.append(
                f"{path}: its reference is not that of the other rollouts of {arrival.motion!r}, so it is "
                "kept as another motion and is not paired with them."
            )
        new_id = self.motions[-1].id + 1 if self.motions else 1
        names = (arrival.motion, arrival.family, arrival.source)
        motion = Motion(new_id, *names, frames, content_id, new_id, arrival.landmarks)
        self.motions.append(motion)
        namesakes.append(motion)
        self.changed.add(new_id)
        return motion

    def _reference(self, content_id: str) -> Array:
        return stored_reference(stored_path(self.folder, content_id))


def _packed(motion: Motion) -> bytes:
    return motion.landmarks.astype("<f4").tobytes()


def _stored_motion(fields: dict[str, Any]) -> Motion:
    fields["landmarks"] = np.frombuffer(fields["landmarks"], "<f4").reshape(-1, LANDMARK_WIDTH)
    return Motion(**fields)
