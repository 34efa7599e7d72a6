"""What a person does with a task: vote, skip or undo. Any of them may arrive twice, and counts once."""

import time
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, Field
from sqlalchemy import Connection, Row, bindparam, select, update

from annotate.queue import LEASE_SECONDS
from db.label_tables import annotators, labels, pairs, tasks
from db.labels import NewLabel, add_labels, retract_label
from db.overlap import rewind
from db.verdicts import verdict_of
from rollouts.utils.errors import HumanScoreError

MAX_NOTE = 1000
SKIP_REASONS = {
    "video": "The video does not play properly",
    "view": "I cannot see enough of the robots",
    "unsure": "I do not know how to judge this motion",
    "other": "Something else",
}

Id = Annotated[str, Field(pattern="^[0-9a-f]{32}$")]
Note = Annotated[str, Field(max_length=MAX_NOTE), AfterValidator(lambda text: text.replace("\0", "").strip())]


class Vote(BaseModel):
    """A choice as shown. The browser draws the `label` id, which is how a retry is told from a revision."""

    do: Literal["vote"] = "vote"
    task: Id
    label: Id
    choice: Literal["left", "right", "both_good", "both_bad"]
    seconds: float = Field(ge=0, allow_inf_nan=False)
    watched: float = Field(ge=0, le=1)
    note: Note = ""


class Skip(BaseModel):
    """Passing a pair on to others, for one of `SKIP_REASONS`."""

    do: Literal["skip"] = "skip"
    task: Id
    reason: str = Field(pattern=f"^({'|'.join(SKIP_REASONS)})$")
    note: Note = ""


class Undo(BaseModel):
    """Taking back the vote with this `label` id or, with none, a skip."""

    do: Literal["undo"] = "undo"
    task: Id
    label: Id | None = None


Answer = Vote | Skip | Undo


class UnknownTask(HumanScoreError):
    """No such task was given to this person."""


_TASK = (
    select(tasks, pairs.c.key, labels.c.seconds, labels.c.watched)
    .select_from(tasks.join(pairs).outerjoin(labels, labels.c.label_id == tasks.c.label_id))
    .where(tasks.c.token == bindparam("token"), tasks.c.annotator_id == bindparam("person"))
)
_STORED = select(labels.c.id).where(labels.c.label_id == bindparam("label"))
_CHANGE = update(tasks).where(tasks.c.id == bindparam("task"))
_COUNT = (
    update(annotators)
    .where(annotators.c.id == bindparam("person"))
    .values(labelled=annotators.c.labelled + bindparam("change"))
)


def find_task(connection: Connection, person_id: int, token: str) -> Row[Any]:
    """One of this person's tasks, with its pair's `key`."""
    task = connection.execute(_TASK, {"token": token, "person": person_id}).first()
    if task is None:
        raise UnknownTask("This pair is not one of yours.")
    return task


def record(connection: Connection, person_id: int, answer: Answer, render_settings: str) -> None:
    """Store an answer. A vote is taken even if the lease ran out, and replaces the person's earlier one."""
    task = find_task(connection, person_id, answer.task)
    if isinstance(answer, Vote):
        _vote(connection, task, answer, render_settings)
    elif isinstance(answer, Skip):
        _skip(connection, task, answer)
    else:
        _undo(connection, task, answer)


def _vote(connection: Connection, task: Row[Any], vote: Vote, render_settings: str) -> None:
    if connection.scalar(_STORED, {"label": vote.label}):
        return
    label = NewLabel(
        task.pair_id,
        task.annotator_id,
        verdict_of(vote.choice, task.swapped),
        task.swapped,
        "human",
        kind=task.kind,
        seconds=round(vote.seconds + (task.seconds or 0), 3),
        watched=max(vote.watched, task.watched or 0),
        render_settings=render_settings,
        note=vote.note or None,
        label_id=vote.label,
    )
    retract_label(connection, task.pair_id, task.annotator_id, task.kind)
    add_labels(connection, [label])
    _set_state(connection, task, "voted", label_id=vote.label)


def _skip(connection: Connection, task: Row[Any], skip: Skip) -> None:
    if task.state == "open":
        _set_state(connection, task, "skipped", skip_reason=skip.reason, skip_note=skip.note or None)
        rewind(connection, task.pair_id)


def _undo(connection: Connection, task: Row[Any], undo: Undo) -> None:
    if task.state == "voted" and undo.label == task.label_id:
        retract_label(connection, task.pair_id, task.annotator_id, task.kind)
        _set_state(connection, task, "open")
    elif task.state == "skipped" and undo.label is None:
        _set_state(connection, task, "open")


def _set_state(connection: Connection, task: Row[Any], state: str, **values: Any) -> None:
    now = time.time()
    values |= (
        {"expires_at": now + LEASE_SECONDS} if state == "open" else {"expires_at": None, "answered_at": now}
    )
    connection.execute(_CHANGE, {"task": task.id, "state": state, **values})
    if change := (state == "voted") - (task.state == "voted"):
        connection.execute(_COUNT, {"person": task.annotator_id, "change": change})
