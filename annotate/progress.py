"""How far the labelling of a study has come."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import Connection, case, func, select

from db.judgments import counted
from db.label_tables import annotators, labels, pairs
from db.pairs import ROLLOUT_A, ROLLOUT_B
from db.tables import motions

STAGES = ("Done", "Needs more votes", "Scripted labels only", "No label")
"""A pair is done when it has all the human votes asked for, or a ruling."""

_STEPS = 120
_ANSWERED = labels.c.kind != "ruling"


@dataclass(frozen=True)
class Progress:
    """The pool's pairs at each of `STAGES`: in all, by family, and by `tracker / tracker`."""

    overall: Counter[str]
    families: dict[str, Counter[str]]
    tracker_pairs: dict[str, Counter[str]]


class Step(NamedTuple):
    """How many standing labels of an origin there were by a time."""

    origin: str
    time: float
    labels: int


def pool_progress(connection: Connection) -> Progress:
    """Count the pairs that are not retired. The labels of excluded people bring no pair forward."""
    human, scripted = (
        pairs.c.id.in_(select(labels.c.pair_id).join(annotators).where(*counted(origin)))
        for origin in ("human", "scripted")
    )
    stage = case((pairs.c.filled, 0), (human, 1), (scripted, 2), else_=3)
    each = (
        select(
            motions.c.family,
            ROLLOUT_A.c.tracker.label("a"),
            ROLLOUT_B.c.tracker.label("b"),
            stage.label("stage"),
        )
        .select_from(pairs.join(motions))
        .join(ROLLOUT_A, ROLLOUT_A.c.id == pairs.c.rollout_a)
        .join(ROLLOUT_B, ROLLOUT_B.c.id == pairs.c.rollout_b)
        .where(~pairs.c.retired)
        .subquery()
    )
    found = Progress(Counter(), defaultdict(Counter), defaultdict(Counter))
    for family, a, b, index, count in connection.execute(select(each, func.count()).group_by(*each.c)):
        for tally in (found.overall, found.families[family], found.tracker_pairs[" / ".join(sorted((a, b)))]):
            tally[STAGES[index]] += count
    return found


def label_counts(connection: Connection) -> dict[str, Counter[int]]:
    """For each origin that has standing labels, how many each annotator id gave. Rulings are not counted."""
    keys = labels.c.origin, labels.c.annotator_id
    query = (
        select(*keys, func.count().filter(_ANSWERED)).where(labels.c.retracted_at.is_(None)).group_by(*keys)
    )
    counts: dict[str, Counter[int]] = {}
    for origin, person, count in connection.execute(query):
        counts.setdefault(origin, Counter())[person] = count
    return {origin: +each for origin, each in sorted(counts.items())}


def count_rulings(connection: Connection) -> int:
    """How many rulings count."""
    standing = select(func.count()).select_from(labels.join(annotators)).where(*counted("all"), ~_ANSWERED)
    return connection.execute(standing).scalar_one()


def label_history(connection: Connection) -> list[Step]:
    """The growth of each origin's standing labels, rulings aside, in a hundred or so steps."""
    standing = labels.c.retracted_at.is_(None) & _ANSWERED
    times = labels.c.created_at
    first, last = connection.execute(select(func.min(times), func.max(times)).where(standing)).one()
    if first is None:
        return []
    step = func.round((times - first) / max((last - first) / _STEPS, 1)).label("step")
    each = select(labels.c.origin, times, step).where(standing).subquery()
    latest = func.max(each.c.created_at)
    query = select(each.c.origin, latest, func.count()).group_by(each.c.origin, each.c.step).order_by(latest)
    totals: Counter[str] = Counter()
    steps = []
    for origin, time, count in connection.execute(query):
        totals[origin] += count
        steps.append(Step(origin, time, totals[origin]))
    return steps
