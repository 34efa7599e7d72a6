"""The task queue: which pair each person sees next."""

from sqlalchemy import Connection, select

from db.label_tables import labels, pairs


def upcoming(connection: Connection, count: int) -> list[int]:
    """The pairs whose videos annotators need soonest."""
    labelled = select(labels.c.id).where(
        labels.c.pair_id == pairs.c.id, labels.c.origin == "human", labels.c.retracted_at.is_(None)
    )
    waiting = select(pairs.c.id).where(~pairs.c.retired, ~labelled.exists())
    return list(connection.scalars(waiting.order_by(pairs.c.id).limit(count)))
