"""Finding the two rollouts and the window that a row means."""

from collections import defaultdict
from collections.abc import Iterable
from difflib import get_close_matches
from itertools import product
from typing import NamedTuple

from sqlalchemy import Connection

from db.catalogue import stored_motions
from db.history import pair_windows
from db.pairs import Candidate, NewPair, candidates, window_end
from humanscore.datasets.rows import BadRow, LabelRow
from humanscore.datasets.tables.cells import loosely
from rollouts.g1 import WINDOW
from rollouts.readers.names import family_key

_SUGGESTIONS = 10


class Named(NamedTuple):
    """A rollout with its motion's name and family."""

    motion: str
    family: str
    rollout: Candidate

    @property
    def identity(self) -> tuple[str, str, str | None]:
        """What stays the same in any workspace: motion, tracker and content id."""
        return self.motion, self.rollout.tracker, self.rollout.content_id


def stored_rollouts(connection: Connection) -> list[Named]:
    """Every rollout of the workspace, replaced ones too."""
    names = {row.id: (row.name, row.family) for row in stored_motions(connection)}
    return [Named(*names[rollout.motion_id], rollout) for rollout in candidates(connection)]


class PairLookup:
    """Matches names exactly where it can, and else without their case. It never picks between two matches."""

    def __init__(self, connection: Connection, known: Iterable[Named]) -> None:
        self._motions: dict[str, list[Named]] = defaultdict(list)
        for named in known:
            self._motions[named.motion].append(named)
        self._spellings: dict[str, list[str]] = defaultdict(list)
        for name in self._motions:
            self._spellings[loosely(name)].append(name)
        self._ends: dict[tuple[int, int, int], list[int]] = defaultdict(list)
        for a, b, start, end in pair_windows(connection):
            self._ends[min(a, b), max(a, b), start].append(end)
        self._found: dict[tuple[str | None, ...], tuple[Candidate, Candidate]] = {}
        self._suggested = 0

    def pair(self, row: LabelRow) -> NewPair:
        """The row's pair, with its left rollout first."""
        names = (row.motion, row.family, row.left, row.right, row.left_content_id, row.right_content_id)
        if (found := self._found.get(names)) is None:
            found = self._found[names] = self._rollouts(row)
        left, right = found
        start, frames = row.start_frame, max(left.frames, right.frames)
        end = self._usual_end(left, right, start) if row.end_frame is None else row.end_frame
        if start >= max(left.recorded, right.recorded) or (row.end_frame is None and end <= start):
            last = max(left.recorded, right.recorded) if end > start else end
            raise BadRow(
                f"start_frame {start} is too late: these rollouts of {row.motion!r} end at frame {last}."
            )
        if not start < end <= min(start + WINDOW, frames):
            raise BadRow(f"end_frame {end} must be from {start + 1} to {min(start + WINDOW, frames)}.")
        return NewPair(left, right, start, end)

    def _usual_end(self, left: Candidate, right: Candidate, start: int) -> int:
        ends = self._ends.get((min(left.id, right.id), max(left.id, right.id), start))
        if ends and len(ends) > 1:
            raise BadRow(
                f"it could mean the windows that end at frames {sorted(ends)}. Add an end_frame column."
            )
        return ends[0] if ends else window_end(left, right, start)

    def _rollouts(self, row: LabelRow) -> tuple[Candidate, Candidate]:
        known = self._motion(row.motion)
        lefts = _versions(known, "left", row.left, row.left_content_id)
        rights = _versions(known, "right", row.right, row.right_content_id)
        options = [(a, b) for a, b in product(lefts, rights) if a.rollout.motion_id == b.rollout.motion_id]
        if not options:
            raise BadRow(
                f"{row.left!r} and {row.right!r} followed different references called {row.motion!r}."
            )
        options = [(a, b) for a, b in options if a.rollout.id != b.rollout.id]
        if not options:
            raise BadRow(f"left and right are both {row.left!r}. A pair needs two rollouts.")
        family = family_key(row.family or "")
        options = [(a, b) for a, b in options if family_key(a.family) == family] or options
        if len(options) > 1:
            listed = "; or ".join(f"{a.rollout.content_id}, {b.rollout.content_id}" for a, b in options[:4])
            raise BadRow(
                f"it could mean more than one rollout of {row.motion!r}: a file was replaced, or two share "
                "a name. Say which with the columns left_content_id and right_content_id (oldest first): "
                f"{listed}."
            )
        return options[0][0].rollout, options[0][1].rollout

    def _motion(self, name: str) -> list[Named]:
        if name in self._motions:
            return self._motions[name]
        loose = loosely(name)
        if spellings := self._spellings.get(loose) or self._spellings.get(loose.removesuffix(".npz")):
            return [named for spelling in spellings for named in self._motions[spelling]]
        self._suggested += 1
        close = (
            get_close_matches(name[:200], self._motions, 1, 0.5) if self._suggested <= _SUGGESTIONS else []
        )
        hint = f" The nearest name is {close[0]!r}." if close else ""
        raise BadRow(
            f"no motion is called {name[:200]!r}.{hint} Correct it, or `humanscore add` its rollouts."
        )


def _versions(known: list[Named], side: str, tracker: str, content_id: str | None) -> list[Named]:
    found = [named for named in known if named.rollout.tracker == tracker] or [
        named for named in known if loosely(named.rollout.tracker) == loosely(tracker)
    ]
    if not found:
        trackers = ", ".join(sorted({named.rollout.tracker for named in known}))
        raise BadRow(f"{side} is {tracker[:200]!r}, but the trackers of {known[0].motion!r} are {trackers}.")
    if content_id:
        found = [named for named in found if named.rollout.content_id == content_id.lower()]
    if not found:
        raise BadRow(
            f"no rollout of {known[0].motion!r} by {tracker!r} has the {side}_content_id {content_id!r}, so "
            "the label is about another file. `humanscore add` the rollouts that were labelled."
        )
    return found
