"""All that a person's browser is told of their tasks. Nothing here names a pair, a tracker or a check."""

from typing import Any

from sqlalchemy import Connection, Row, bindparam, select

from db.label_tables import annotators, labels, pairs, tasks
from db.verdicts import choice_of

RECENT = 10
PAGE = 50

_tasks = (
    select(
        *tasks.c["token", "turn", "swapped", "state", "answered_at", "label_id", "skip_reason", "skip_note"],
        *labels.c["verdict", "note"],
        (pairs.c.end_frame - pairs.c.start_frame).label("frames"),
    )
    .select_from(tasks.join(pairs).outerjoin(labels, labels.c.label_id == tasks.c.label_id))
    .where(tasks.c.annotator_id == bindparam("person"))
)
_OPEN = _tasks.where(tasks.c.expires_at > 0)
_DONE = (
    _tasks.where(tasks.c.state != "open", tasks.c.turn < bindparam("before"))
    .order_by(tasks.c.turn.desc())
    .limit(bindparam("count"))
)
_LABELLED = select(annotators.c.labelled).where(annotators.c.id == bindparam("person"))
NO_TURN_YET = 2**31 - 1


def desk_view(connection: Connection, person_id: int) -> dict[str, Any]:
    """The tasks that a person holds and their latest answers, and how many labels they have given."""
    held = [_task_view(task) for task in connection.execute(_OPEN, {"person": person_id})]
    return {
        "tasks": sorted(held + history(connection, person_id, count=RECENT), key=lambda task: task["turn"]),
        "labelled": connection.scalar(_LABELLED, {"person": person_id}),
    }


def history(
    connection: Connection, person_id: int, before: int = NO_TURN_YET, count: int = PAGE
) -> list[dict[str, Any]]:
    """A person's votes and skips before a turn, the latest first."""
    rows = connection.execute(_DONE, {"person": person_id, "before": before, "count": count})
    return [_task_view(task) for task in rows]


def _task_view(task: Row[*tuple[Any, ...]]) -> dict[str, Any]:
    token, turn, swapped, state, answered_at, label_id, reason, skip_note, verdict, note, frames = task
    return {
        "id": token,
        "turn": turn,
        "swapped": swapped,
        "frames": frames,
        "state": state,
        "at": answered_at,
        "label": label_id,
        "choice": verdict and choice_of(verdict, swapped),
        "reason": reason,
        "note": (skip_note if state == "skipped" else note) or "",
    }
