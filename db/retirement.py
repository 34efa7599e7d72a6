"""Taking pairs and rollouts out of a study and bringing them back. Nothing is deleted."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import Connection, Row, Select, Table, bindparam, or_, select, update

from db.label_tables import pairs
from db.overlap import refresh_queue
from db.tables import motions, rollouts

_retired_rollouts = select(rollouts.c.id).where(rollouts.c.retirement.is_not(None)).correlate(None)
BY_RESEARCHER = or_(
    pairs.c.retirement.is_not(None),
    pairs.c.rollout_a.in_(_retired_rollouts),
    pairs.c.rollout_b.in_(_retired_rollouts),
)
"""The condition that someone retired a pair or one of its rollouts, whatever the benchmark's marks."""


def retire_pairs(connection: Connection, ids: Collection[int], reason: str | None) -> None:
    """Retire pairs for a reason, which may be empty. None brings them back."""
    _mark(connection, pairs, ids, reason)


def retire_rollouts(connection: Connection, ids: Collection[int], reason: str | None) -> None:
    """Retire rollouts, and so their pairs, for a reason, which may be empty. None brings them back."""
    _mark(connection, rollouts, ids, reason)


def refresh_retired(connection: Connection) -> None:
    """Work out `pairs.retired` again from its reasons, so that lifting one leaves the others."""
    benchmark = select(motions.c.id).where(motions.c.benchmark)
    retired = or_(BY_RESEARCHER, pairs.c.motion_id.in_(benchmark))
    if connection.execute(update(pairs).where(pairs.c.retired != retired).values(retired=retired)).rowcount:
        refresh_queue(connection)


def retired_pairs(connection: Connection) -> dict[int, str | None]:
    """The pairs that researchers retired, each with its reason, or None if only a rollout of it was."""
    return dict(connection.execute(select(*pairs.c["id", "retirement"]).where(BY_RESEARCHER)).all())


def retired_rollouts(connection: Connection) -> list[Row[Any]]:
    """Rows of `rollout_details`."""
    return list(connection.execute(rollout_details().where(rollouts.c.retirement.is_not(None))))


def rollouts_named(connection: Connection, name: str | int) -> list[Row[Any]]:
    """Rows of `rollout_details` with this id, or called `tracker/motion` or `tracker/family/motion`."""
    if isinstance(name, int):
        return list(connection.execute(rollout_details().where(rollouts.c.id == name)))
    folders = (rollouts.c.tracker + "/", rollouts.c.tracker + "/" + motions.c.family + "/")
    named = or_(*(folder + motions.c.name == name for folder in folders))
    return list(connection.execute(rollout_details().where(named)))


def search_rollouts(connection: Connection, words: Collection[str], limit: int) -> list[Row[Any]]:
    """Rows of `rollout_details` that are in use and have every word in their tracker, family or motion."""
    names = rollouts.c.tracker + "/" + motions.c.family + "/" + motions.c.name
    query = rollout_details().where(rollouts.c.current, rollouts.c.retirement.is_(None))
    query = query.where(*(names.icontains(word, autoescape=True) for word in words))
    return list(connection.execute(query.limit(limit)))


def rollout_details() -> Select[Any]:
    """A query for rollouts, oldest first: id, tracker, family, motion, current, success and retirement."""
    about = motions.c.family, motions.c.name.label("motion")
    own = rollouts.c["id", "tracker", "current", "success", "retirement"]
    return select(*own, *about).join(motions).order_by(rollouts.c.id)


def _mark(connection: Connection, table: Table, ids: Collection[int], reason: str | None) -> None:
    if ids:
        marked = update(table).where(table.c.id == bindparam("row")).values(retirement=reason)
        connection.execute(marked, [{"row": each} for each in ids])
        refresh_retired(connection)
