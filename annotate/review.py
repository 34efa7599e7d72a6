"""The lists of pairs that a researcher goes through: disputes, rulings, golds, skips and notes."""

from typing import Any

from sqlalchemy import Connection, Row, Select, and_, case, desc, func, select, union, update

from db.judgments import counted
from db.label_tables import annotators, labels, pairs, tasks
from db.retirement import BY_RESEARCHER

LISTS = {
    "Disputed": "Pairs whose votes differ and that nobody has settled. Opposite winners come first.",
    "Agreed": "Pairs on which two or more votes all agree. Clear ones make good gold pairs.",
    "Settled": "Pairs with a researcher's ruling, which overrides their votes. The latest come first.",
    "Gold": "Settled pairs that are mixed, unseen, into everyone's work to check them.",
    "Skipped": "Pairs that someone passed on, with their reasons. The latest come first.",
    "Notes": "Pairs with a note on a vote, a skip or a ruling. The latest come first.",
    "Handled": "Pairs marked as handled. A new vote, skip or note puts one back in its lists.",
    "Retired": "Pairs that are out of queues, training, rankings and exports until they are brought back.",
}

_SKIP = (tasks.c.state == "skipped", tasks.c.kind.in_(("vote", "repeat")))
_handled_at = func.coalesce(pairs.c.handled_at, -1)


def listed_pairs(connection: Connection, name: str, origin: str) -> list[int]:
    """The ids of the pairs in one of `LISTS`, in order. Only votes of this `origin` make a dispute."""
    standing = select(labels.c.pair_id).join(annotators).where(*counted("all"))
    ruled = standing.where(labels.c.kind == "ruling", labels.c.origin.in_(["human", origin]))
    skipped = select(tasks.c.pair_id, tasks.c.answered_at.label("time")).join(pairs).where(*_SKIP)
    skipped = skipped.where(tasks.c.answered_at > _handled_at, ~BY_RESEARCHER)
    query: Any
    if name in ("Disputed", "Agreed"):
        retired = select(pairs.c.id).where(pairs.c.retired)
        query = _by_votes(origin, name == "Disputed").having(labels.c.pair_id.not_in(union(ruled, retired)))
    else:
        query = {
            "Settled": ruled.order_by(labels.c.id.desc()),
            "Gold": select(pairs.c.id).where(pairs.c.gold, ~BY_RESEARCHER).order_by(pairs.c.id),
            "Skipped": skipped.order_by(desc("time")),
            "Notes": union(_noted(), skipped.where(tasks.c.skip_note != "")).order_by(desc("time")),
            "Handled": select(pairs.c.id).where(pairs.c.handled_at > 0).order_by(pairs.c.handled_at.desc()),
            "Retired": select(pairs.c.id).where(BY_RESEARCHER).order_by(pairs.c.id),
        }[name]
    return list(dict.fromkeys(connection.scalars(query)))


def set_handled(connection: Connection, pair_id: int, time: float | None) -> None:
    """Take what a pair had by this time off the lists of disputes, skips and notes. None puts it back."""
    connection.execute(update(pairs).where(pairs.c.id == pair_id).values(handled_at=time))


def pair_marks(connection: Connection, pair_id: int) -> Row[Any]:
    """A pair's `handled_at`, `retirement`, `rollout_a` and `rollout_b`."""
    marks = pairs.c["handled_at", "retirement", "rollout_a", "rollout_b"]
    return connection.execute(select(*marks).where(pairs.c.id == pair_id)).one()


def pair_labels(connection: Connection, pair_ids: list[int]) -> list[Row[Any]]:
    """The standing labels of a few pairs, oldest first, each with its annotator's `name` and `excluded`."""
    query = select(labels, *annotators.c["name", "excluded"]).join(annotators)
    query = query.where(labels.c.pair_id.in_(pair_ids), labels.c.retracted_at.is_(None))
    return sorted(connection.execute(query), key=lambda label: label.id)


def pair_skips(connection: Connection, pair_id: int) -> list[Row[Any]]:
    """Who skipped a pair, and why: `name`, `skip_reason`, `skip_note` and whether they saw it `swapped`."""
    query = select(annotators.c.name, *tasks.c["skip_reason", "skip_note", "swapped"]).join(annotators)
    return list(connection.execute(query.where(tasks.c.pair_id == pair_id, *_SKIP)))


def _noted() -> Select[Any]:
    """A vote that is saved again keeps its time, so its task tells when its note was written."""
    its_task = and_(*(tasks.c[name] == labels.c[name] for name in ("pair_id", "annotator_id", "kind")))
    time = func.coalesce(tasks.c.answered_at, labels.c.created_at)
    query = select(labels.c.pair_id, time.label("time")).select_from(
        labels.join(pairs).outerjoin(tasks, its_task)
    )
    return query.where(
        labels.c.retracted_at.is_(None), labels.c.note != "", time > _handled_at, ~BY_RESEARCHER
    )


def _by_votes(origin: str, differ: bool) -> Select[Any]:
    votes = (labels.c.kind == "vote", labels.c.verdict != "cannot_compare", *counted(origin))  # type: ignore[arg-type]
    query = select(labels.c.pair_id).join(annotators).where(*votes).group_by(labels.c.pair_id)
    same = func.min(labels.c.verdict) == func.max(labels.c.verdict)
    if not differ:
        return query.having(same, func.count() > 1).order_by(func.count().desc(), labels.c.pair_id)
    for_a, for_b = (func.max(case((labels.c.verdict == won, 1), else_=0)) for won in "ab")
    handled_at = select(_handled_at).where(pairs.c.id == labels.c.pair_id).scalar_subquery()
    return query.having(~same, func.max(labels.c.created_at) > handled_at).order_by(
        (for_a * for_b).desc(), labels.c.pair_id
    )
