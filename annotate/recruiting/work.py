"""What each person has done, how long it took, and how they did on their checks."""

import time
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, Row, case, func, select

from annotate.quality import Record, label_quality
from annotate.recruiting.links import ABANDONED_SECONDS, ENDINGS
from db.label_tables import annotators, answers, checks, recruitments, recruits, tasks

LONGEST_ANSWER = 120
"""Seconds. A page that was left open for longer counts as this much work."""
MOST_SKIPS = 0.25
_LOW_ATTENTION = 0.8

_seconds = case((answers.c.seconds > LONGEST_ANSWER, LONGEST_ANSWER), else_=answers.c.seconds)
_TIMES = select(answers.c.annotator_id, func.sum(_seconds), func.max(answers.c.created_at)).group_by(
    answers.c.annotator_id
)
_outcome = case((answers.c.verdict == checks.c.verdict, "right"), else_=tasks.c.state).label("outcome")
_each = (
    select(*tasks.c["annotator_id", "kind"], _outcome)
    .select_from(tasks.join(answers, answers.c.token == tasks.c.label_id).outerjoin(checks))
    .subquery()
)
_OUTCOMES = select(_each, func.count()).group_by(*_each.c)
_PEOPLE = (
    select(
        *annotators.c["id", "name", "labelled", "excluded", "withdrawn_at"], *recruitments.c["quota", "codes"]
    )
    .add_columns(*recruits.c["recruitment_id", "stage", "active_at", "consented_at", "consent_version"])
    .select_from(annotators.outerjoin(recruits).outerjoin(recruitments))
    .order_by(annotators.c.id)
)


@dataclass(frozen=True)
class Work:
    """One person's work. `pairs` includes attention checks, and `code` is the one that they were shown.

    `minutes` is the time with a video in view, by their browser. `elapsed_minutes` runs from their consent to
    their last answer, by the server. `qualification`, `attention` and `gold` count right answers.
    """

    name: str
    link: int | None
    status: str
    code: str | None
    pairs: int
    quota: int | None
    skips: int
    minutes: float
    elapsed_minutes: float | None
    qualification: int
    qualification_of: int
    attention: int
    attention_of: int
    gold: int
    gold_of: int
    agreement: float | None
    concerns: list[str]
    consent_version: str | None
    consented_at: str | None


def list_work(connection: Connection) -> list[Work]:
    """Every recruit, and everyone else who has answered on the page, in order of joining."""
    records = {record.person.id: record for record in label_quality(connection, "human").annotators}
    times = {person: (seconds or 0, last) for person, seconds, last in connection.execute(_TIMES)}
    outcomes: dict[int, Counter[tuple[str, str]]] = defaultdict(Counter)
    for person_id, kind, outcome, count in connection.execute(_OUTCOMES):
        outcomes[person_id][kind, outcome] = count
    return [
        _work(person, outcomes[person.id], records.get(person.id), *times.get(person.id, (0, None)))
        for person in connection.execute(_PEOPLE)
        if person.stage or person.id in times
    ]


def seconds_a_vote(connection: Connection) -> float | None:
    """The work that each vote on the pool has cost, with its share of checks, repeats and changes."""
    votes = select(func.count()).where(tasks.c.kind == "vote", tasks.c.state == "voted")
    seconds, count = connection.scalar(select(func.sum(_seconds))), connection.scalar(votes)
    return seconds / count if seconds and count else None


def _work(
    person: Row[Any],
    outcomes: Counter[tuple[str, str]],
    record: Record | None,
    seconds: float,
    last: float | None,
) -> Work:
    def marks(kind: str) -> tuple[int, int]:
        return outcomes[kind, "right"], outcomes[kind, "right"] + outcomes[kind, "voted"]

    skips = sum(count for (_, outcome), count in outcomes.items() if outcome == "skipped")
    attentive, checked = marks("attention")
    concerns = ["misses attention checks"] * (attentive < _LOW_ATTENTION * checked)
    concerns += ["skips many pairs"] * (skips >= 5 and skips > MOST_SKIPS * (skips + person.labelled))
    joined = person.consented_at
    if joined and last and seconds > last - joined + LONGEST_ANSWER:
        concerns.append("reports more time than has passed")
    return Work(
        person.name,
        person.recruitment_id,
        _status(person),
        person.codes[person.stage] if person.stage in ENDINGS else None,
        person.labelled,
        person.quota,
        skips,
        round(seconds / 60, 2),
        joined and round(((last or joined) - joined) / 60, 2),
        *marks("qualification"),
        attentive,
        checked,
        int(record.gold.hits) if record else 0,
        record.gold.total if record else 0,
        record.agreement.value if record else None,
        concerns + (record.concerns if record else []),
        person.consent_version,
        joined and datetime.fromtimestamp(joined, UTC).isoformat(timespec="seconds"),
    )


def _status(person: Row[Any]) -> str:
    if person.excluded:
        return "withdrawn" if person.withdrawn_at else "excluded"
    if person.stage and person.stage not in ENDINGS and person.active_at < time.time() - ABANDONED_SECONDS:
        return "abandoned"
    return person.stage or "invited"
