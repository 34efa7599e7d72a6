"""What a person does with a task: vote, skip or undo. Any of them may arrive twice, and counts once.

Each person's votes and skips form a log, `answers`. A task shows its latest answer that was not undone, and
an undo takes back the last one in the log. Labels follow from the log.
"""

import secrets
import time
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, Field
from sqlalchemy import Connection, Row, bindparam, func, insert, select, update

from annotate.queue import LEASE_SECONDS
from db.doubt import measure_person
from db.label_tables import annotators, answers, checks, pairs, tasks
from db.labels import NewLabel, add_labels, restore_label, retract_label
from db.overlap import get_overlap, rewind
from db.verdicts import verdict_of
from rollouts.g1 import FPS
from rollouts.utils.errors import HumanScoreError

MAX_NOTE = 1000
MAX_SECONDS = 86_400
TOP_SPEED = 2
"""The fastest that the player plays."""
_MEASURE_EVERY = 10
SKIP_REASONS = {
    "video": "The video does not play properly",
    "view": "I cannot see enough of the robots",
    "unsure": "I do not know how to judge this motion",
    "other": "Something else",
}

Id = Annotated[str, Field(pattern="^[0-9a-f]{32}$")]
NewId = Annotated[Id, Field(default_factory=lambda: secrets.token_hex(16))]
Note = Annotated[str, Field(max_length=MAX_NOTE), AfterValidator(lambda text: text.replace("\0", "").strip())]


class Vote(BaseModel):
    """A choice as shown. The browser draws the `label` id, which is how a retry is told from a revision.

    `replaces` is the answer that the browser showed for this task, if any.
    """

    do: Literal["vote"] = "vote"
    task: Id
    label: Id
    replaces: Id | None = None
    choice: Literal["left", "right", "both_good", "both_bad"]
    seconds: float = Field(ge=0, le=MAX_SECONDS)
    watched: float = Field(ge=0, le=1)
    note: Note = ""


class Skip(BaseModel):
    """Passing a pair on to others, for one of `SKIP_REASONS`. The ids are as in a `Vote`."""

    do: Literal["skip"] = "skip"
    task: Id
    label: NewId
    replaces: Id | None = None
    reason: str = Field(pattern=f"^({'|'.join(SKIP_REASONS)})$")
    note: Note = ""


class Undo(BaseModel):
    """Taking back the vote or skip with this `label` id. The browser draws `id`, to tell a retry by."""

    do: Literal["undo"] = "undo"
    task: Id
    label: Id
    id: NewId


Answer = Vote | Skip | Undo


class UnknownTask(HumanScoreError):
    """No such task was given to this person."""


class Refused(HumanScoreError):
    """The answer changed nothing, and no retry would. The message is for the annotator."""


class TooEarly(HumanScoreError):
    """The clip cannot have played through yet. The same vote will be taken once it can have."""


FRAMES = func.coalesce(pairs.c.end_frame - pairs.c.start_frame, checks.c.frames).label("frames")
TASKS = tasks.outerjoin(pairs, pairs.c.id == tasks.c.pair_id).outerjoin(
    checks, checks.c.id == tasks.c.check_id
)
_TASK = (
    select(tasks, func.coalesce(pairs.c.key, checks.c.key).label("key"), FRAMES)
    .add_columns(*annotators.c["watched_until", "excluded", "withdrawn_at"])
    .select_from(TASKS.join(annotators))
    .where(tasks.c.token == bindparam("token"), tasks.c.annotator_id == bindparam("person"))
)
_ANSWER = select(answers).where(answers.c.token == bindparam("token"))
_EARLIER_VOTES = (
    select(answers)
    .where(answers.c.task_id == bindparam("task"), answers.c.verdict.is_not(None))
    .order_by(answers.c.id)
)
_LAST = (
    select(answers.c.token)
    .where(answers.c.annotator_id == bindparam("person"), answers.c.undone_by.is_(None))
    .order_by(answers.c.id.desc())
    .limit(1)
)
_LOG = insert(answers)
_UNDO = update(answers).where(answers.c.id == bindparam("answer"))
_CHANGE = update(tasks).where(tasks.c.id == bindparam("task"))
_FIRST_SENT = _CHANGE.where(tasks.c.sent_at.is_(None))
_PERSON = update(annotators).where(annotators.c.id == bindparam("person"))
_COUNT = _PERSON.values(labelled=annotators.c.labelled + bindparam("change"))


def find_task(connection: Connection, person_id: int, token: str) -> Row[Any]:
    """One of this person's tasks, with its video's `key` and `frames`."""
    task = connection.execute(_TASK, {"token": token, "person": person_id}).first()
    if task is None:
        raise UnknownTask("This pair is not one of yours.")
    return task


def mark_sent(task: Row[Any], connection: Connection) -> None:
    """Note that the task's video is being sent, unless it was before."""
    connection.execute(_FIRST_SENT, {"task": task.id, "sent_at": time.time()})


def record(
    connection: Connection, person_id: int, answer: Answer, render_settings: str, min_watch: float | None = 0
) -> None:
    """Store an answer, or raise before changing anything. A vote is taken even if the lease ran out."""
    task = find_task(connection, person_id, answer.task)
    stored = connection.execute(_ANSWER, {"token": answer.label}).first()
    if isinstance(answer, Undo):
        _undo(connection, task, answer, stored)
    elif stored is None:
        _check_open(task, answer)
        if isinstance(answer, Skip):
            _append(connection, task, answer, {"reason": answer.reason, "created_at": time.time()})
        else:
            _check_played(connection, task, min_watch)
            _vote(connection, task, answer, render_settings)


def _check_open(task: Row[Any], answer: Vote | Skip) -> None:
    """A vote may replace a skip that the browser did not know of, but no answer replaces an unseen vote."""
    if task.excluded and task.withdrawn_at:
        raise Refused("You have withdrawn from this study.")
    if task.turn <= 0 and (task.state != "open" or isinstance(answer, Skip)):
        raise Refused("The opening pairs take one vote each.")
    if task.state == "voted" and (answer.replaces != task.label_id or isinstance(answer, Skip)):
        raise Refused("You answered it in another window, and that answer stands. Change it in History.")


def _check_played(connection: Connection, task: Row[Any], min_watch: float | None) -> None:
    """Clips play one at a time, each after it was sent. Late votes have long since met this timetable."""
    seconds = task.frames / FPS if min_watch is None else min(task.frames / FPS, min_watch)
    if task.played or not seconds:
        return
    if task.sent_at is None:
        raise Refused("Its video was never sent. Watch it, and then answer.")
    earliest = max(task.sent_at, task.watched_until or 0) + seconds / TOP_SPEED
    if earliest > time.time():
        raise TooEarly
    connection.execute(_PERSON, {"person": task.annotator_id, "watched_until": earliest})


def _vote(connection: Connection, task: Row[Any], vote: Vote, render_settings: str) -> None:
    """A label adds up the watching of the task's votes, and dates from the first that said the same."""
    verdict, now = verdict_of(vote.choice, task.swapped), time.time()
    earlier = connection.execute(_EARLIER_VOTES, {"task": task.id}).all() if task.played else []
    if task.pair_id:
        label = NewLabel(
            task.pair_id,
            task.annotator_id,
            verdict,
            task.swapped,
            "human",
            kind=task.kind,
            seconds=round(min(vote.seconds + sum(old.seconds for old in earlier), MAX_SECONDS), 3),
            watched=max([vote.watched, *(old.watched for old in earlier)]),
            render_settings=render_settings,
            note=vote.note or None,
            label_id=vote.label,
            created_at=next((old.created_at for old in earlier if old.verdict == verdict), now),
        )
        retract_label(connection, task.pair_id, task.annotator_id, task.kind)
        add_labels(connection, [label])
        if task.turn % _MEASURE_EVERY == 0 and get_overlap(connection).adaptive:
            measure_person(connection, task.annotator_id)
    given = {"verdict": verdict, "seconds": vote.seconds, "watched": vote.watched, "created_at": now}
    _append(connection, task, vote, given)


def _append(connection: Connection, task: Row[Any], answer: Vote | Skip, values: dict[str, Any]) -> None:
    values |= {"token": answer.label, "note": answer.note or None}
    owner = {"task_id": task.id, "annotator_id": task.annotator_id, "replaces": task.label_id}
    connection.execute(_LOG, values | owner)
    _set_answer(connection, task, values)


def _undo(connection: Connection, task: Row[Any], undo: Undo, stored: Row[Any] | None) -> None:
    if stored is None or stored.task_id != task.id:
        raise Refused("That answer was never saved.")
    if stored.undone_by == undo.id:
        return
    if task.turn <= 0:
        raise Refused("The opening pairs take one vote each.")
    if connection.scalar(_LAST, {"person": task.annotator_id}) != undo.label:
        raise Refused("You went on in another window. This page is now up to date.")
    connection.execute(_UNDO, {"answer": stored.id, "undone_by": undo.id})
    before = connection.execute(_ANSWER, {"token": stored.replaces}).first()
    if task.pair_id and stored.verdict:
        retract_label(connection, task.pair_id, task.annotator_id, task.kind)
        if before and before.verdict:
            restore_label(connection, task.pair_id, before.token)
    _set_answer(connection, task, before._asdict() if before else {})


def _set_answer(connection: Connection, task: Row[Any], answer: dict[str, Any]) -> None:
    """Make a row of `answers` the task's standing one. With none, the person holds the task again."""
    state = "voted" if answer.get("verdict") else "skipped" if answer else "open"
    values = {
        "state": state,
        "label_id": answer.get("token"),
        "answered_at": answer.get("created_at"),
        "skip_reason": answer.get("reason"),
        "skip_note": answer["note"] if state == "skipped" else None,
        "expires_at": None if answer else time.time() + LEASE_SECONDS,
        "played": task.played or state == "voted",
    }
    connection.execute(_CHANGE, values | {"task": task.id})
    if task.pair_id and answer and (state == "skipped" or get_overlap(connection).adaptive):
        rewind(connection, task.pair_id)
    if task.turn > 0 and (change := (state == "voted") - (task.state == "voted")):
        connection.execute(_COUNT, {"person": task.annotator_id, "change": change})
