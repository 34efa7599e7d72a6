"""How many people should label each pair, and the bookkeeping that finds the next free pair in flat time.

Two facts are kept in step with the labels: `pairs.filled`, and each person's place in the pool,
`annotators.passed`. Whatever frees a pair must rewind the people who have gone past it.
"""

from collections.abc import Collection
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Integer, bindparam, case, exists, func, or_, select, update

from db.doubt import MOST_VOTES, measure_everyone, sure_pairs
from db.judgments import counted
from db.label_tables import annotators, labels, pairs, tasks
from db.settings import get_setting, set_setting
from rollouts.utils.limits import check_range

MAX_OVERLAP = 100
# Fibonacci numbers, so that any share of the slots lies evenly over the pool. A larger share keeps a smaller.
_STRIDE, _SLOTS = 4181, 6765


class Overlap(NamedTuple):
    """`labels` people label each of a `share` of the pairs. The other pairs get one label.

    With `adaptive` neither applies: a pair gets one vote at a time for as long as its answer is in doubt.
    """

    labels: int = 1
    share: float = 1.0
    adaptive: bool = False

    def parameters(self) -> dict[str, int]:
        """The values that `TARGET` needs."""
        labels, share = (MOST_VOTES, 1.0) if self.adaptive else (self.labels, self.share)
        return {"overlap": labels, "slots": round(share * _SLOTS)}


_slot = pairs.c.id % _SLOTS * _STRIDE % _SLOTS
TARGET = case((_slot < bindparam("slots"), bindparam("overlap", type_=Integer)), else_=1)
_human = select(func.count()).select_from(labels.join(annotators)).where(*counted("human"))
_human = _human.where(labels.c.pair_id == pairs.c.id).correlate(pairs)
VOTES = _human.where(labels.c.kind == "vote").scalar_subquery()
_filled = or_(VOTES >= TARGET, _human.where(labels.c.kind == "ruling").scalar_subquery() > 0)
_REFRESH = update(pairs).where(pairs.c.filled != _filled).values(filled=~pairs.c.filled)
_FILL = update(pairs).where(pairs.c.id == bindparam("pair")).values(filled=True)
_REFRESH_ONE = _REFRESH.where(pairs.c.id == bindparam("pair"))


def has_had(pair_id: Any, annotator_id: Any) -> ColumnElement[bool]:
    """The condition that a person has labelled a pair, has skipped it, or holds it now."""
    labelled = exists().where(
        labels.c.pair_id == pair_id, labels.c.annotator_id == annotator_id, labels.c.retracted_at.is_(None)
    )
    met = exists().where(
        tasks.c.pair_id == pair_id,
        tasks.c.annotator_id == annotator_id,
        tasks.c.kind == "vote",
        or_(tasks.c.state != "open", tasks.c.expires_at.is_not(None)),
    )
    return or_(labelled.correlate_except(labels), met.correlate_except(tasks))


_REWIND = (
    update(annotators)
    .where(annotators.c.passed >= bindparam("pair"), ~has_had(bindparam("pair"), annotators.c.id))
    .where(exists().where(pairs.c.id == bindparam("pair"), ~pairs.c.filled))
    .values(passed=bindparam("before"))
)


def get_overlap(connection: Connection) -> Overlap:
    """The study's overlap."""
    return Overlap(*get_setting(connection, "overlap", ()))


def set_overlap(connection: Connection, labels: int, share: float = 1.0, adaptive: bool = False) -> None:
    """Ask for `labels` people on a `share` of the pairs, those already labelled included."""
    check_range("The overlap", labels, 1, MAX_OVERLAP)
    check_range("The share of pairs", share, 0, 1)
    set_setting(connection, "overlap", [labels, share, adaptive])
    if adaptive:
        measure_everyone(connection)
    refresh_queue(connection)


def votes_wanted(connection: Connection) -> int:
    """How many more votes the pool needs. Adaptive overlap is guessed at two a pair, and at least one."""
    overlap = get_overlap(connection)
    missing = case((VOTES == 0, 2), else_=1) if overlap.adaptive else TARGET - VOTES
    query = select(func.sum(missing)).select_from(pairs).where(~pairs.c.filled, ~pairs.c.retired)
    return int(connection.scalar(query, overlap.parameters()) or 0)


def refresh_filled(connection: Connection, pair_ids: Collection[int]) -> None:
    """Work out again whether these pairs need more votes."""
    if pair_ids:
        overlap = get_overlap(connection)
        connection.execute(_REFRESH_ONE, [overlap.parameters() | {"pair": pair_id} for pair_id in pair_ids])
        if overlap.adaptive:
            _fill_sure(connection, pair_ids)


def rewind(connection: Connection, pair_id: int) -> None:
    """Offer a pair that has come free to the people who went past it while it was not."""
    connection.execute(_REWIND, {"pair": pair_id, "before": pair_id - 1})


def refresh_queue(connection: Connection) -> None:
    """Work everything out again, after a change that may have freed any pair."""
    overlap = get_overlap(connection)
    connection.execute(_REFRESH, overlap.parameters())
    if overlap.adaptive:
        _fill_sure(connection, None)
    connection.execute(update(annotators).values(passed=0))


def _fill_sure(connection: Connection, pair_ids: Collection[int] | None) -> None:
    if sure := [{"pair": pair_id} for pair_id in sure_pairs(connection, pair_ids)]:
        connection.execute(_FILL, sure)
