"""Creating pairs and reading them back with their rollouts."""

import hashlib
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, Select, func, insert, select

from db.label_tables import pairs
from db.tables import motions, rollouts
from rollouts.g1 import FPS, WINDOW
from rollouts.utils.errors import HumanScoreError

ROLLOUT_A = rollouts.alias("a")
ROLLOUT_B = rollouts.alias("b")


class Candidate(NamedTuple):
    """What pairing needs to know of a rollout."""

    id: int
    motion_id: int
    tracker: str
    content_id: str
    frames: int
    recorded: int
    success: bool
    current: bool
    fps: float = FPS


class NewPair(NamedTuple):
    """Two rollouts of one motion, in either order, and a window of them."""

    first: Candidate
    second: Candidate
    start: int
    end: int


class StoredPair(NamedTuple):
    """A pair's id, and whether the rollout given as `first` is its candidate b."""

    id: int
    first_is_b: bool


def candidates(connection: Connection, *conditions: Any) -> list[Candidate]:
    """Rollouts that meet conditions on the `rollouts` and `motions` tables, oldest first."""
    query = select(*(rollouts.c[name] for name in Candidate._fields)).join(motions).where(*conditions)
    return [Candidate(*row) for row in connection.execute(query.order_by(rollouts.c.id))]


def rollouts_recording(connection: Connection, signals: Iterable[str]) -> Sequence[Any]:
    """The `content_id`, `frames` and `source_group` of each rollout in use that has all these signals."""
    recorded = [("," + rollouts.c.signals + ",").contains(f",{name},", autoescape=True) for name in signals]
    query = select(*rollouts.c["content_id", "frames"], motions.c.source_group).join_from(rollouts, motions)
    in_use = query.where(rollouts.c.current, rollouts.c.retirement.is_(None), *recorded)
    return connection.execute(in_use.order_by(rollouts.c.id)).all()


def window_end(first: Candidate, second: Candidate, start: int) -> int:
    """Where the window that begins at `start` ends for these two.

    A shorter file that failed is taken to have stopped there. One that succeeded was only given less of
    the motion, so the window stops with it and it is not made to look as if it fell.
    """
    completed = [candidate.frames for candidate in (first, second) if candidate.success]
    return min(start + WINDOW, max(first.frames, second.frames), *completed)


def ensure_pairs(connection: Connection, wanted: Sequence[NewPair]) -> list[StoredPair]:
    """Find or create each pair, in order. Which rollout becomes candidate a is a coin toss on content."""
    identity = (pairs.c.rollout_a, pairs.c.rollout_b, pairs.c.start_frame, pairs.c.end_frame)
    known = {tuple(row[1:]): row[0] for row in connection.execute(select(pairs.c.id, *identity))}
    benchmark = set(connection.scalars(select(motions.c.id).where(motions.c.benchmark)))
    out = set(connection.scalars(select(rollouts.c.id).where(rollouts.c.retirement.is_not(None))))
    newest = connection.scalar(select(func.max(pairs.c.id))) or 0
    places, fresh = [], {}
    for pair in wanted:
        key, a, b = _file_order(pair)
        place = (a.id, b.id, pair.start, pair.end)
        places.append((place, a.id != pair.first.id))
        if place not in known:
            row = dict(zip((column.name for column in identity), place, strict=True))
            retired = a.motion_id in benchmark or a.id in out or b.id in out
            fresh[place] = row | {"key": key, "motion_id": a.motion_id, "retired": retired}
    if fresh:
        connection.execute(insert(pairs), list(fresh.values()))
        added = connection.execute(select(pairs.c.id, *identity).where(pairs.c.id > newest))
        known |= {tuple(row[1:]): row[0] for row in added}
    return [StoredPair(known[place], first_is_b) for place, first_is_b in places]


def _file_order(pair: NewPair) -> tuple[str, Candidate, Candidate]:
    a, b = sorted((pair.first, pair.second), key=lambda candidate: (candidate.content_id, candidate.tracker))
    digest = hashlib.sha256(f"{a.content_id}{b.content_id}{pair.start}-{pair.end}".encode()).digest()
    return (digest[:16].hex(), b, a) if digest[-1] % 2 else (digest[:16].hex(), a, b)


def pair_details() -> Select[Any]:
    """A query for pairs with their motion, trackers and content ids. Add conditions and an order to it."""
    return (
        select(
            pairs.c.id.label("pair_id"),
            *pairs.c["key", "motion_id", "start_frame", "end_frame", "retired", "gold"],
            motions.c.name.label("motion"),
            *motions.c["family", "source", "source_group"],
            motions.c.side.label("split"),
            ROLLOUT_A.c.tracker.label("tracker_a"),
            ROLLOUT_B.c.tracker.label("tracker_b"),
            ROLLOUT_A.c.content_id.label("content_a"),
            ROLLOUT_B.c.content_id.label("content_b"),
            ROLLOUT_A.c.fps.label("fps_a"),
            ROLLOUT_B.c.fps.label("fps_b"),
        )
        .select_from(pairs)
        .join(motions, motions.c.id == pairs.c.motion_id)
        .join(ROLLOUT_A, ROLLOUT_A.c.id == pairs.c.rollout_a)
        .join(ROLLOUT_B, ROLLOUT_B.c.id == pairs.c.rollout_b)
    )


def pairs_in_use(connection: Connection) -> Sequence[Row[Any]]:
    """The details of every pair that is not retired, oldest first."""
    return connection.execute(pair_details().where(~pairs.c.retired).order_by(pairs.c.id)).all()


def pairs_in_pool(connection: Connection) -> Sequence[Any]:
    """The `pair_details` of every pair that is not retired, oldest first."""
    return connection.execute(pair_details().where(~pairs.c.retired).order_by(pairs.c.id)).all()


def pairs_by_id(connection: Connection, ids: Iterable[int]) -> list[Row[Any]]:
    """The details of a few pairs, in the order asked for."""
    ids = list(ids)
    rows = {row.pair_id: row for row in connection.execute(pair_details().where(pairs.c.id.in_(ids)))}
    return [rows[pair_id] for pair_id in ids]


def check_pairs(connection: Connection, ids: Iterable[int]) -> None:
    """Refuse a number that no pair has."""
    for pair_id in ids:
        if not 0 < pair_id < 2**31 or not connection.scalar(select(pairs.c.id).where(pairs.c.id == pair_id)):
            raise HumanScoreError(f"No pair has the number {pair_id}.")
