"""How much a study holds."""

from typing import Any

from sqlalchemy import Connection, Table, func, select

from db.label_tables import labels, pairs
from db.tables import models, motions, rollouts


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
