"""How much a study holds."""

from typing import Any

from sqlalchemy import Connection, Table, func, select

from db.label_tables import annotators, labels, pairs, tasks
from db.settings import get_setting, set_setting
from db.tables import models, motions, rollouts

_MAKE_UP = (
    *(select(func.max(table.c.id)) for table in (rollouts, pairs, models)),
    select(func.sum(motions.c.id)).where(motions.c.benchmark),
    select(func.sum(annotators.c.id)).where(annotators.c.excluded),
)
_VOTES = (
    select(func.max(labels.c.id)),
    select(func.max(tasks.c.id)),
    select(func.sum(annotators.c.labelled)),
)


def count_rows(connection: Connection, table: Table, *conditions: Any) -> int:
    """How many rows meet the conditions."""
    return connection.execute(select(func.count()).select_from(table).where(*conditions)).scalar_one()


def count_pairs(connection: Connection) -> int:
    """The size of the pool, retired pairs included."""
    return count_rows(connection, pairs)


def count_contents(connection: Connection) -> dict[str, Any]:
    """The counts of a `Status`, but for its videos."""
    current = select(rollouts.c.tracker, func.count()).where(rollouts.c.current).group_by(rollouts.c.tracker)
    by_tracker = [number for _, number in connection.execute(current)]
    standing = select(labels.c.origin, func.count()).where(labels.c.retracted_at.is_(None))
    by_origin = dict(connection.execute(standing.group_by(labels.c.origin)).all())
    return {
        "rollouts": sum(by_tracker),
        "trackers": len(by_tracker),
        "replaced": count_rows(connection, rollouts) - sum(by_tracker),
        "motions": count_rows(connection, motions),
        "benchmark_motions": count_rows(connection, motions, motions.c.benchmark),
        "pairs": count_pairs(connection),
        "labels": sum(by_origin.values()),
        "labels_by_origin": by_origin,
        "models": count_rows(connection, models),
    }


def count_action(connection: Connection) -> None:
    """Note that a researcher changed something that figures depend on."""
    set_setting(connection, "actions", get_setting(connection, "actions", 0) + 1)


def change_marks(connection: Connection) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
    """Two quick digests: one changes with the study's make-up and researchers' actions, one with votes."""
    marks = connection.execute(select(*(query.scalar_subquery() for query in (*_MAKE_UP, *_VOTES)))).one()
    return (get_setting(connection, "actions"), *marks[: len(_MAKE_UP)]), marks[len(_MAKE_UP) :]


def list_families(connection: Connection) -> list[str]:
    """The families of the study's motions, by name."""
    return sorted(connection.scalars(select(motions.c.family).distinct()))
