"""Telling which of a file's labels are new, which the study has already, and which contradict it."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Literal, NamedTuple

from sqlalchemy import Connection

from db.history import labels_after, rollouts_of_motions_named
from db.pairs import NewPair
from db.selection import filter_values
from db.verdicts import choice_of, verdict_of
from humanscore.datasets.pseudonyms import Pseudonyms, also_as_exported, is_pseudonym
from humanscore.datasets.rows import BadRow, LabelRow, Place, Problems, clip_name
from humanscore.datasets.tables.cells import loosely

Status = Literal["new", "known", "undone", "repeated"]
_Slot = tuple[int, int, int, int, str, str]
"""What has one standing label at most: two rollout ids in rising order, a window, a kind and an annotator."""


class Entry(NamedTuple):
    """A row with its pair, and its annotator's name in this study."""

    row: LabelRow
    pair: NewPair
    annotator: str


class _Label(NamedTuple):
    """`verdict` takes the rollout with the lower id as candidate a. `place` is None for a stored label."""

    slot: _Slot
    verdict: str
    origin: str | None
    retracted_at: float | None
    place: Place | None


class People:
    """The study's annotators, as files may name them."""

    def __init__(self, connection: Connection) -> None:
        names = filter_values(connection, "annotator")
        pseudonyms = Pseudonyms.stored(connection)
        self._exact = {pseudonyms.annotator(name): name for name in names} if pseudonyms else {}
        self._exact |= {name: name for name in names}
        self._spellings: dict[str, list[str]] = defaultdict(list)
        for name in names:
            self._spellings[loosely(name)].append(name)

    def recognise(self, rows: Iterable[LabelRow], index: "LabelIndex") -> None:
        """Learn who is who from labels that the study holds under a name and the file under a pseudonym.

        Otherwise a person would be two, and could label a pair twice. It works the other way round too.
        """
        for row in rows:
            stored = None if row.annotator in self._exact else index.annotator_of(row.label_id)
            if stored and (is_pseudonym(stored) or is_pseudonym(row.annotator)):
                self._exact[row.annotator] = stored

    def named(self, row: LabelRow) -> str:
        """Who gave this label. In rows without an id, which people type, `alice` is `Alice`."""
        name = row.annotator
        if name not in self._exact:
            alike = self._spellings[loosely(name)]
            if row.label_id or not alike:
                alike.append(name)
            elif len(alike) > 1:
                raise BadRow(
                    f"annotator {name!r} could be {' or '.join(map(repr, alike))}. Write one exactly."
                )
            self._exact[name] = alike[-1]
        return self._exact[name]


class LabelIndex:
    """The labels stored after the one numbered `after`, undone ones too, and the new ones since."""

    def __init__(self, connection: Connection, problems: Problems, after: int = 0) -> None:
        self.newest = after
        self.problems = problems
        self._by_id: dict[str, _Label] = {}
        self._standing: dict[_Slot, _Label] = {}
        self._rulings: dict[tuple[int, ...], _Label] = {}
        self._undone: dict[tuple[_Slot, str], float] = {}
        self._clips = rollouts_of_motions_named(connection, "__clip_")
        for row in labels_after(connection, after):
            a, b, start, end, kind, verdict, origin, retracted_at, label_id, self.newest, name = row
            slot = (min(a, b), max(a, b), start, end, kind, name)
            label = _Label(slot, verdict_of(choice_of(verdict, False), a > b), origin, retracted_at, None)
            self._by_id[label_id] = label
            if retracted_at is None:
                self._standing[slot] = label
                if kind == "ruling":
                    self._rulings[slot[:4]] = label
            else:
                self._undone[slot, label.verdict] = retracted_at
        self._by_id = also_as_exported(connection, self._by_id)

    def annotator_of(self, label_id: str | None) -> str | None:
        """Who gave the label with this id, if it is known."""
        return self._by_id[label_id].slot[5] if label_id in self._by_id else None

    def classify(self, entry: Entry) -> Status:
        """Say what the entry is. A new one counts as standing from here on."""
        row, (left, right, start, end), annotator = entry
        flipped = left.id > right.id
        low, high = (right.id, left.id) if flipped else (left.id, right.id)
        slot = (low, high, start, end, row.kind or "vote", annotator)
        label = _Label(slot, verdict_of(row.choice, flipped), row.origin, None, row.place)
        if row.label_id in self._by_id:
            return self._same_id(row, label, self._by_id[row.label_id])
        if row.label_id:
            self._by_id[row.label_id] = label
        standing = self._standing.get(slot)
        if standing and standing.verdict == label.verdict:
            return _status(standing)
        retracted_at = self._undone.get((slot, label.verdict))
        if retracted_at is not None and (row.created_at or 0) <= retracted_at:
            return "undone"
        if standing:
            raise BadRow(
                f"{annotator!r} chose {row.choice} here but {choice_of(standing.verdict, flipped)} "
                f"{self._where(standing)}, for the same pair with sides as in this row. One person labels a "
                "pair once: delete the row, or revise the stored label in the app."
            )
        ruling = self._rulings.get(slot[:4]) if row.kind == "ruling" else None
        if ruling and ruling.verdict != label.verdict:
            raise BadRow(
                f"{ruling.slot[5]!r} has settled this pair otherwise in the workspace. Delete the row, or "
                "withdraw that ruling in the app."
            )
        self._standing[slot] = label
        return "new"

    def _same_id(self, row: LabelRow, label: _Label, other: _Label) -> Status:
        names = (label.slot[5], other.slot[5])
        label = self._on_clips(row, label, other) or label
        differs = {
            "pair": label.slot[:4] != other.slot[:4],
            "kind": bool(row.kind) and label.slot[4] != other.slot[4],
            "choice": label.verdict != other.verdict,
            "origin": bool(label.origin and other.origin) and label.origin != other.origin,
            # Another study may have passed the label on under its own pseudonym.
            "annotator": names[0] != names[1] and not any(map(is_pseudonym, names)),
        }
        if any(differs.values()):
            raise BadRow(
                f"label_id {row.label_id!r} has another {next(filter(differs.get, differs))} "
                f"{self._where(other)}. If this is a different label, empty its label_id."
            )
        return _status(other)

    def _on_clips(self, row: LabelRow, label: _Label, stored: _Label) -> _Label | None:
        """The row's label on the stored pair, if that is the clips of the row's window in whole rollouts."""
        clips = [self._clips.get(rollout) for rollout in stored.slot[:2]]
        name = clip_name(row.motion, *label.slot[2:4])
        left, right = (name, row.left), (name, row.right)
        if clips not in ([left, right], [right, left]):
            return None
        verdict = verdict_of(row.choice, clips[0] == right)
        return label._replace(slot=(*stored.slot[:4], *label.slot[4:]), verdict=verdict)

    def _where(self, label: _Label) -> str:
        return "in the workspace" if label.place is None else f"on {self.problems.name(label.place)}"


def _status(earlier: _Label) -> Status:
    if earlier.place is not None:
        return "repeated"
    return "known" if earlier.retracted_at is None else "undone"
