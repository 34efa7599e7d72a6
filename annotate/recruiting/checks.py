"""Pairs with a known answer: a recruit's practice, qualification and attention checks.

A check is no pair of the pool, and a vote on one is no label. So nothing that reads labels can meet them.
"""

import secrets
import time
from collections.abc import Sequence
from random import Random
from typing import Any, NamedTuple

from sqlalchemy import Connection, Integer, Row, bindparam, exists, func, insert, or_, select

from db.judgments import label_details
from db.label_tables import answers, checks, labels, pairs, recruitments, recruits, tasks

PRACTICE, QUALIFICATION, MISSES_ALLOWED = 3, 6, 1
MOST_ATTENTION = 30


class Check(NamedTuple):
    """Two clips of stored rollouts, and which is better. `pair_id` is the pair that it was made from."""

    pair_id: int
    key: str
    content_a: str
    content_b: str
    start_frame: int
    frames: int
    verdict: str
    explanation: str


_person = bindparam("person", type_=Integer)
_met = (tasks.c.annotator_id == _person, or_(tasks.c.state != "open", tasks.c.expires_at.is_not(None)))
_MARKS = (
    select(answers.c.verdict, checks.c.verdict)
    .select_from(tasks.join(checks).outerjoin(answers, answers.c.token == tasks.c.label_id))
    .where(tasks.c.annotator_id == _person, tasks.c.turn <= 0, tasks.c.kind == "qualification")
)
_attention = (checks.c.recruitment_id == bindparam("recruitment"), checks.c.kind == "attention")
_GIVEN = (
    select(func.count()).select_from(checks.join(tasks)).where(*_attention, *_met, tasks.c.state != "skipped")
)
_UNSEEN = (
    select(checks.c.id)
    .join(pairs)
    .where(*_attention, ~pairs.c.retired, ~exists().where(tasks.c.check_id == checks.c.id, *_met))
)


def kinds_needed(quota: int, practice: bool, attention: int) -> list[str]:
    """The kind of each check that a link needs. There are spare attention checks, for one may be skipped."""
    dealt = quota // attention if attention else 0
    opening = ["practice"] * PRACTICE + ["qualification"] * QUALIFICATION
    return opening * practice + ["attention"] * min(dealt and dealt + 2, MOST_ATTENTION)


def add_checks(connection: Connection, link_id: int, kinds: Sequence[str], made: Sequence[Check]) -> None:
    """Store a link's checks."""
    for kind, check in zip(kinds, made, strict=False):
        connection.execute(insert(checks), check._asdict() | {"recruitment_id": link_id, "kind": kind})


def gold_pairs(connection: Connection) -> list[Check]:
    """The gold pairs that have a winner, as checks. Those whose ruling has a note come first."""
    query = label_details("all").where(pairs.c.gold, ~pairs.c.retired, labels.c.kind == "ruling")
    rulings = {row.pair_id: row for row in connection.execute(query)}
    return [
        Check(
            row.pair_id,
            row.key,
            row.content_a,
            row.content_b,
            row.start_frame,
            row.end_frame - row.start_frame,
            row.verdict,
            row.note or "",
        )
        for row in sorted(rulings.values(), key=lambda row: not row.note)
        if row.verdict in ("a", "b")
    ]


def checks_in_use(connection: Connection) -> list[Check]:
    """The checks of the links that are open, or that have had a recruit at work in the last hour."""
    now = time.time()
    at_work = exists().where(
        recruits.c.recruitment_id == recruitments.c.id, recruits.c.active_at > now - 3600
    )
    query = (
        select(*checks.c[Check._fields])
        .join(recruitments)
        .where(or_(recruitments.c.expires_at > now, at_work))
    )
    return [Check(*row) for row in connection.execute(query.order_by(checks.c.id))]


def deal_opening(connection: Connection, person_id: int, link_id: int, rng: Random) -> bool:
    """Give a new recruit their practice and qualification, if there are any, as the turns up to 0.

    The better robot is on each side equally often, so that always choosing one side cannot pass.
    """
    dealt = []
    for kind in ("practice", "qualification"):
        query = select(checks).where(checks.c.recruitment_id == link_id, checks.c.kind == kind)
        found = connection.execute(query).all()
        on_right = [number % 2 == 0 for number in rng.sample(range(len(found)), len(found))]
        for check, right in zip(rng.sample(found, len(found)), on_right, strict=True):
            dealt.append({"check_id": check.id, "kind": kind, "swapped": right == (check.verdict == "a")})
    for turn, task in enumerate(dealt, 1 - len(dealt)):
        task |= {"token": secrets.token_hex(16), "annotator_id": person_id, "turn": turn}
    if dealt:
        connection.execute(insert(tasks), dealt)
    return bool(dealt)


def has_qualified(connection: Connection, person_id: int) -> bool | None:
    """Whether a recruit passed, or None until they have answered every qualification pair."""
    marks = connection.execute(_MARKS, {"person": person_id}).all()
    if any(given is None for given, _ in marks):
        return None
    return sum(given != right for given, right in marks) <= MISSES_ALLOWED


def due(connection: Connection, recruit: Row[Any], held: int, rng: Random) -> int | None:
    """The attention check to give a recruit who holds `held` tasks, if it is time for one.

    Each stretch of their quota has one, at a place that is drawn for this person and stays the same.
    """
    count = min(recruit.quota // recruit.attention, MOST_ATTENTION) if recruit.attention else 0
    if not count:
        return None
    stretch = recruit.quota // count
    number, place = divmod(recruit.labelled + held, stretch)
    wanted = min(number + (place >= Random(f"{recruit.consented_at} {number}").randrange(stretch)), count)
    values = {"person": recruit.annotator_id, "recruitment": recruit.recruitment_id}
    if connection.execute(_GIVEN, values).scalar_one() >= wanted:
        return None
    unseen = connection.scalars(_UNSEEN, values).all()
    return rng.choice(unseen) if unseen else None
