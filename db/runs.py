"""The record of background work that the app started."""

import time
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row, delete, insert, select, update

from db.tables import runs


def add_run(connection: Connection, arguments: Sequence[str]) -> int:
    """Record a run that starts now, and return its id."""
    new = insert(runs).values(arguments=list(arguments), started_at=time.time())
    return connection.execute(new.returning(runs.c.id)).scalar_one()


def end_run(connection: Connection, run_id: int, exit_code: int | None) -> Row[Any]:
    """Record how a run ended, unless that is known already. Return its row."""
    unended = update(runs).where(runs.c.id == run_id, runs.c.ended_at.is_(None))
    connection.execute(unended.values(exit_code=exit_code, ended_at=time.time()))
    return connection.execute(select(runs).where(runs.c.id == run_id)).one()


def delete_run(connection: Connection, run_id: int) -> None:
    """Forget a run."""
    connection.execute(delete(runs).where(runs.c.id == run_id))


def list_runs(connection: Connection, beginning: Sequence[str], limit: int) -> list[Row[Any]]:
    """The latest runs whose arguments begin with these, newest first."""
    same = (runs.c.arguments[place].as_string() == word for place, word in enumerate(beginning))
    return list(connection.execute(select(runs).where(*same).order_by(runs.c.id.desc()).limit(limit)))
