"""The lists of pairs that a researcher goes through: disputes, rulings, golds, skips and notes."""

from typing import Any

from sqlalchemy import Connection, Row, Select, case, func, select, union

from db.judgments import counted
from db.label_tables import annotators, labels, pairs, tasks

LISTS = {
    "Disputed": "Pairs whose votes differ and that nobody has settled. Opposite winners come first.",
    "Agreed": "Pairs on which two or more votes all agree. Clear ones make good gold pairs.",
    "Settled": "Pairs with a researcher's ruling, which overrides their votes. The latest come first.",
    "Gold": "Settled pairs that are mixed, unseen, into everyone's work to check them.",
    "Skipped": "Pairs that someone passed on, with their reasons. The latest come first.",
    "Notes": "Pairs on which someone left a note. The latest come first.",
}


def listed_pairs(connection: Connection, name: str, origin: str) -> list[int]:
    """The ids of the pairs in one of `LISTS`, in order. Only votes of this `origin` make a dispute."""
    standing = select(labels.c.pair_id).join(annotators).where(*counted("all"))
    ruled = standing.where(labels.c.kind == "ruling", labels.c.origin.in_(["human", origin]))
    if name in ("Disputed", "Agreed"):
        retired = select(pairs.c.id).where(pairs.c.retired)
        query = _by_votes(origin, name == "Disputed").having(labels.c.pair_id.not_in(union(ruled, retired)))
    else:
        noted = select(labels.c.pair_id).where(labels.c.retracted_at.is_(None), labels.c.note != "")
        skipped = select(tasks.c.pair_id).where(tasks.c.state == "skipped")
        query = {
            "Settled": ruled.order_by(labels.c.id.desc()),
            "Gold": select(pairs.c.id).where(pairs.c.gold).order_by(pairs.c.id),
            "Skipped": skipped.order_by(tasks.c.answered_at.desc()),
            "Notes": noted.order_by(labels.c.id.desc()),
        }[name]
    return list(dict.fromkeys(connection.scalars(query)))


def pair_labels(connection: Connection, pair_ids: list[int]) -> list[Row[Any]]:
    """The standing labels of a few pairs, oldest first, each with its annotator's `name` and `excluded`."""
    query = select(labels, *annotators.c["name", "excluded"]).join(annotators)
    query = query.where(labels.c.pair_id.in_(pair_ids), labels.c.retracted_at.is_(None))
    return sorted(connection.execute(query), key=lambda label: label.id)


def pair_skips(connection: Connection, pair_id: int) -> list[Row[Any]]:
    """Who skipped a pair, and why: `name`, `skip_reason`, `skip_note` and whether they saw it `swapped`."""
    query = select(annotators.c.name, *tasks.c["skip_reason", "skip_note", "swapped"]).join(annotators)
    return list(connection.execute(query.where(tasks.c.pair_id == pair_id, tasks.c.state == "skipped")))


def _by_votes(origin: str, differ: bool) -> Select[Any]:
    votes = (labels.c.kind == "vote", labels.c.verdict != "cannot_compare", *counted(origin))  # type: ignore[arg-type]
    query = select(labels.c.pair_id).join(annotators).where(*votes).group_by(labels.c.pair_id)
    same = func.min(labels.c.verdict) == func.max(labels.c.verdict)
    if not differ:
        return query.having(same, func.count() > 1).order_by(func.count().desc(), labels.c.pair_id)
    for_a, for_b = (func.max(case((labels.c.verdict == side, 1), else_=0)) for side in "ab")
    return query.having(~same).order_by((for_a * for_b).desc(), labels.c.pair_id)
