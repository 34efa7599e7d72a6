"""All that a person's browser is told. Nothing here names a pair, a tracker or an attention check."""

import zlib
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row, bindparam, select

from annotate.answers import FRAMES, TASKS
from annotate.queue import HELD
from annotate.settings import get_guide
from annotate.stages import Stage
from db.label_tables import answers, checks, tasks
from db.verdicts import choice_of

RECENT = 10
PAGE = 50
NO_TURN_YET = 2**31 - 1

_ANSWER = ("token", "created_at", "verdict", "reason", "note")
_NO_ANSWER = (None,) * len(_ANSWER)
_task = select(*tasks.c["token", "turn", "swapped", "played"], FRAMES).select_from(TASKS)
_mine = tasks.c.annotator_id == bindparam("person")
_before = answers.alias("before")
_OPEN = _task.where(_mine, tasks.c.expires_at > 0)
_OPENING = (
    _task.add_columns(*tasks.c["kind", "state"], *checks.c["verdict", "explanation"])
    .where(_mine, tasks.c.turn <= 0)
    .order_by(tasks.c.turn)
)
_DONE = (
    _task.add_columns(*answers.c[_ANSWER])
    .join(answers, answers.c.token == tasks.c.label_id)
    .where(_mine, tasks.c.turn > 0, tasks.c.turn < bindparam("before"))
    .order_by(tasks.c.turn.desc())
    .limit(bindparam("count"))
)
_LATEST = (
    _task.add_columns(*answers.c[_ANSWER], *_before.c[_ANSWER])
    .join(answers, answers.c.task_id == tasks.c.id)
    .outerjoin(_before, _before.c.token == answers.c.replaces)
    .where(answers.c.annotator_id == bindparam("person"), answers.c.undone_by.is_(None), tasks.c.turn > 0)
    .order_by(answers.c.id.desc())
    .limit(RECENT)
)


def desk_view(connection: Connection, person_id: int, stage: Stage) -> dict[str, Any]:
    """A person's stage, the tasks that they hold, and their latest answers.

    `undo` lists those answers in order of time, each with its task as an undo would leave it.
    """
    person = {"person": person_id}
    if stage.name == "qualifying":
        held = _opening_views(connection.execute(_OPENING, person).all())
    else:
        held = [_task_view(task, _NO_ANSWER) for task in connection.execute(_OPEN, person)]
    latest = connection.execute(_LATEST, person).all()[::-1]
    answered = {row[0]: _task_view(row, row[5:10]) for row in latest}
    return {
        "tasks": sorted([*held, *answered.values()], key=lambda task: task["turn"]),
        "undo": [{"label": row[5], "task": _task_view(row, row[10:])} for row in latest],
        "labelled": stage.labelled,
        "stage": stage.name,
        "quota": stage.quota,
        "ending": stage.ending,
        "guide": guide_version(get_guide(connection)),
    }


def guide_version(guide: str) -> int:
    """A number that changes with the text."""
    return zlib.crc32(guide.encode())


def history(
    connection: Connection, person_id: int, before: int = NO_TURN_YET, count: int = PAGE
) -> list[dict[str, Any]]:
    """A person's votes and skips before a turn, the latest first."""
    rows = connection.execute(_DONE, {"person": person_id, "before": before, "count": count})
    return [_task_view(row, row[5:]) for row in rows]


def _opening_views(opening: Sequence[Row[Any]]) -> list[dict[str, Any]]:
    """A recruit's next practice and qualification tasks. Only practice comes with its answer."""
    views = []
    for task in [task for task in opening if task.state == "open"][:HELD]:
        alike = [other for other in opening if other.kind == task.kind]
        about = {"kind": task.kind, "number": alike.index(task) + 1, "of": len(alike)}
        if task.kind == "practice":
            about |= {"better": choice_of(task.verdict, task.swapped), "why": task.explanation}
        views.append(_task_view(task, _NO_ANSWER) | {"opening": about})
    return views


def _task_view(task: Sequence[Any], answer: Sequence[Any]) -> dict[str, Any]:
    token, turn, swapped, played, frames = task[:5]
    label, answered_at, verdict, reason, note = answer
    return {
        "id": token,
        "turn": turn,
        "swapped": swapped,
        "frames": frames,
        "played": played,
        "state": "voted" if verdict else "skipped" if label else "open",
        "at": answered_at,
        "label": label,
        "choice": verdict and choice_of(verdict, swapped),
        "reason": reason,
        "note": note or "",
    }
