"""Retiring broken pairs and rollouts from queues, training, rankings and exports."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import Connection

from db.pairs import check_pairs
from db.retirement import (
    retire_pairs,
    retire_rollouts,
    retired_pairs,
    retired_rollouts,
    rollouts_named,
    search_rollouts,
)
from humanscore.results.result import Result, TextTable
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.limits import check_range
from rollouts.utils.wording import counted, some

MAX_REASON = 1000
RETIRED_ROLLOUT = "On the leaderboard a retired rollout is missing, which counts against its tracker."


@dataclass(frozen=True)
class RetiredItem:
    """A `pair` or a `rollout`, with the reason that was given."""

    kind: str
    id: int
    name: str
    reason: str


@dataclass(frozen=True)
class Retired(Result):
    """All that is retired now. `pairs` counts the pairs of retired rollouts too."""

    items: list[RetiredItem]
    pairs: int
    warnings: list[str]

    def sections(self) -> Iterator[str | TextTable]:
        if not self.items:
            yield "Nothing is retired."
            return
        rows = [[item.kind.capitalize(), item.name, item.reason] for item in self.items]
        yield TextTable("Retired", ["Kind", "Name", "Reason"], rows, names=3)
        yield f"That leaves out {counted(self.pairs, 'pair')}. Their labels are kept."
        if any(item.kind == "rollout" for item in self.items):
            yield RETIRED_ROLLOUT

    def records(self) -> list[dict[str, Any]]:
        return self.to_json()["items"]


class FoundRollout(NamedTuple):
    """A rollout in use. `retire` takes its `id` or its `name`."""

    id: int
    name: str
    success: bool


def find_in_use(connection: Connection, words: str, most: int) -> list[FoundRollout]:
    """Those that have every word in their name."""
    rows = search_rollouts(connection, words.split(), most)
    return [FoundRollout(row.id, _name(row), row.success) for row in rows]


def retire(
    connection: Connection, pairs: Sequence[int], rollouts: Sequence[str | int], reason: str, undo: bool
) -> Retired:
    """Retire all of these or bring them all back, or change nothing if one is unknown."""
    check_range("The length of --reason", len(reason), 0, MAX_REASON)
    if not pairs and not rollouts and (undo or reason):
        raise HumanScoreError("Say what is meant, with --pair or --rollout.")
    check_pairs(connection, pairs)
    mark = None if undo else reason.replace("\0", "").strip()
    retire_rollouts(connection, [each for name in rollouts for each in _meant(connection, name, undo)], mark)
    retire_pairs(connection, pairs, mark)
    return list_retired(connection, pairs if undo else ())


def list_retired(connection: Connection, wanted_back: Sequence[int] = ()) -> Retired:
    """What researchers have retired, with a warning for each pair that is `wanted_back` and is not."""
    pairs = retired_pairs(connection)
    items = [RetiredItem("rollout", r.id, _name(r), r.retirement) for r in retired_rollouts(connection)]
    items += [RetiredItem("pair", n, str(n), why) for n, why in sorted(pairs.items()) if why is not None]
    held = [f"Pair {n} stays out, since one of its rollouts is retired." for n in wanted_back if n in pairs]
    return Retired(items, len(pairs), held)


def _name(row: Any) -> str:
    """`tracker/family/motion`."""
    return f"{row.tracker}/{row.family}/{row.motion}"


def _meant(connection: Connection, name: str | int, undo: bool) -> list[int]:
    """A name retires the version in use, and brings back every version."""
    found = rollouts_named(connection, name if isinstance(name, int) else name.removesuffix(".npz"))
    if not found:
        raise HumanScoreError(f"No rollout here is {name!r}. Name one as TRACKER/MOTION, such as wbc/jog.")
    if len(names := sorted(set(map(_name, found)))) > 1:
        raise HumanScoreError(f"{name!r} fits several rollouts. Choose from: {some(names)}.")
    in_use = [row for row in found if row.current and not undo]
    return [row.id for row in in_use or found]
