"""The task queue: which pairs each person holds, and which come next.

Pairs go out in the pool's order. A person holds a few at a time, so that their videos can be fetched ahead.
The statements are built once, because building one costs more than running it.
"""

import secrets
import time
from collections.abc import Callable
from itertools import chain, zip_longest
from random import Random, SystemRandom
from typing import Any, NamedTuple

from sqlalchemy import (
    Boolean,
    ColumnElement,
    Connection,
    Integer,
    Row,
    bindparam,
    case,
    exists,
    func,
    insert,
    select,
    update,
)

from annotate.settings import get_rates
from db.judgments import counted
from db.label_tables import annotators, checks, labels, pairs, recruits, tasks
from db.overlap import TARGET, VOTES, get_overlap, has_had, rewind
from db.workspace import Workspace

HELD = 3
LEASE_SECONDS = 600
REPEAT_TURNS = range(20, 200)
"""How many tasks back a repeat is taken from."""
WANTED_SECONDS = 30
MOST_COUNTED = 5000

RNG = SystemRandom()
_NEWCOMER = (0, 0)  # An id that nobody has, at the start of the pool.
_person = bindparam("person", type_=Integer)
_leased = tasks.c.expires_at > 0  # As a range, so that SQLite uses an index.
_mine = tasks.c.annotator_id == _person
_holders = (
    select(func.count())
    .select_from(tasks.join(annotators))
    .where(tasks.c.pair_id == pairs.c.id, tasks.c.kind == "vote", tasks.c.expires_at.is_not(None))
    .where(~annotators.c.excluded)
    .correlate(pairs)
    .scalar_subquery()
)
_has_room = _holders < case((bindparam("adaptive", type_=Boolean), 1), else_=TARGET - VOTES)
_new_to_me = select(pairs.c.id).where(~pairs.c.retired, ~has_had(pairs.c.id, _person))
_FREE = (
    _new_to_me.where(~pairs.c.filled, pairs.c.id > bindparam("passed"), _has_room)
    .order_by(pairs.c.id)
    .limit(bindparam("count"))
)
_answerable = (
    select(labels.c.id)
    .join(annotators)
    .where(labels.c.pair_id == pairs.c.id, labels.c.kind == "ruling", *counted("all"))
    .where(labels.c.verdict != "cannot_compare")
)
_among_my_checks = exists().where(
    recruits.c.annotator_id == _person,
    checks.c.recruitment_id == recruits.c.recruitment_id,
    checks.c.key == pairs.c.key,
)
_GOLD = _new_to_me.where(pairs.c.gold, _answerable.exists(), ~_among_my_checks).order_by(pairs.c.id).limit(1)
_again = tasks.alias("again")
_REPEATABLE = (
    select(tasks.c.pair_id, tasks.c.swapped)
    .join(pairs)
    .where(_mine, tasks.c.turn.between(bindparam("oldest"), bindparam("newest")))
    .where(tasks.c.state == "voted", ~pairs.c.retired)
    .where(
        ~exists().where(
            _again.c.pair_id == tasks.c.pair_id, _again.c.annotator_id == _person, _again.c.kind == "repeat"
        )
    )
)
_POSITION = select(
    annotators.c.passed,
    select(func.coalesce(func.max(tasks.c.turn), 0)).where(_mine).scalar_subquery(),
    select(func.coalesce(func.max(pairs.c.id), 0)).scalar_subquery(),
).where(annotators.c.id == _person)
_HELD = (
    select(*tasks.c["id", "pair_id", "kind", "turn", "played"], *pairs.c["retired", "filled", "gold"])
    .outerjoin(pairs)
    .where(_mine, _leased)
)
_RENEW = update(tasks).where(_mine, _leased).values(expires_at=bindparam("until"))
_EXPIRED = select(tasks.c.id, tasks.c.pair_id).where(tasks.c.expires_at < bindparam("now"))
_RELEASE = update(tasks).where(tasks.c.id == bindparam("task")).values(expires_at=None)
_retake = (
    update(tasks)
    .where(_mine, tasks.c.kind == bindparam("of_kind"))
    .values(turn=bindparam("new_turn"), expires_at=bindparam("until"))
)
_RETAKE_PAIR = _retake.where(tasks.c.pair_id == bindparam("subject"))
_RETAKE_CHECK = _retake.where(tasks.c.check_id == bindparam("subject"))
_CREATE = insert(tasks)
_PASS = update(annotators).where(annotators.c.id == _person).values(passed=bindparam("pair"))


class Quota(NamedTuple):
    """How many more votes a recruit is to give, and `checks.due` for them."""

    left: int
    check_due: Callable[[int, Random], int | None]


class _NewTask(NamedTuple):
    pair_id: int | None
    kind: str
    swapped: bool
    check_id: int | None = None


def lease(connection: Connection, person_id: int, rng: Random = RNG, quota: Quota | None = None) -> int:
    """Renew a person's leases and top them up to `HELD` tasks. Return how many they hold.

    When the pool has run out, the remaining gold pairs are dealt, though not to a recruit.
    """
    until = time.time() + LEASE_SECONDS
    connection.execute(_RENEW, {"person": person_id, "until": until})
    _release_expired(connection)
    held, wanted = _release_unneeded(connection, person_id), min(HELD, quota.left if quota else HELD)
    if held >= wanted:
        return held
    passed, turn, last_pair = connection.execute(_POSITION, {"person": person_id}).one()
    free = _free_pairs(connection, person_id, passed, wanted - held)
    while held < wanted:
        turn += 1
        if not free:
            passed = last_pair
            task = None if quota or not get_rates(connection).gold else _gold(connection, person_id, rng)
        elif quota and (check_id := quota.check_due(held, rng)):
            task = _NewTask(None, "attention", rng.random() < 0.5, check_id)
        elif not (task := _gold_or_repeat(connection, person_id, turn, rng)):
            passed = free[0]
            task = _NewTask(passed, "vote", rng.random() < 0.5)
        if task is None:
            break
        _assign(connection, person_id, task, turn, until)
        free, held = [pair_id for pair_id in free if pair_id != task.pair_id], held + 1
    connection.execute(_PASS, {"person": person_id, "pair": passed})
    return held


def release_all(connection: Connection, person_id: int) -> None:
    """Give the pairs that a person holds to others."""
    for task in connection.execute(_HELD, {"person": person_id}).all():
        _release(connection, task)


def has_work(connection: Connection, person_id: int) -> bool:
    """Whether any pair is free for a person."""
    _release_expired(connection)
    return bool(_free_pairs(connection, person_id, 0, 1))


def count_free(connection: Connection, person_id: int) -> int:
    """How many more pairs a person could be given now, up to `MOST_COUNTED`."""
    passed, *_ = connection.execute(_POSITION, {"person": person_id}).one()
    return len(_free_pairs(connection, person_id, passed, MOST_COUNTED))


def want_video(workspace: Workspace, task: Row[Any]) -> None:
    """Put a task's missing video at the head of `upcoming`. Asking every second writes only now and then."""
    now = time.time()
    if now - (task.wanted_at or 0) > WANTED_SECONDS / 2:
        with workspace.write() as connection:
            connection.execute(update(tasks).where(tasks.c.id == task.id).values(wanted_at=now))


def upcoming(connection: Connection, count: int) -> list[int]:
    """The pairs whose videos annotators need soonest.

    First those that people wait for or hold, then what each of them gets next, and what a newcomer would.
    """
    now = time.time()
    waited_for = _by_person(connection, tasks.c.wanted_at > now - WANTED_SECONDS)
    held = _by_person(connection, tasks.c.expires_at > now)
    working = connection.execute(
        select(annotators.c.id, annotators.c.passed).where(annotators.c.id.in_(held))
    )
    ahead = [
        [
            *connection.scalars(_GOLD, {"person": person_id}),
            *_free_pairs(connection, person_id, passed, count),
        ]
        for person_id, passed in [*working, _NEWCOMER]
    ]
    in_turn = chain(*zip_longest(*waited_for.values()), *zip_longest(*held.values()), *zip_longest(*ahead))
    return [pair_id for pair_id in dict.fromkeys(in_turn) if pair_id is not None][:count]


def _by_person(connection: Connection, condition: ColumnElement[bool]) -> dict[int, list[int]]:
    """The pairs of the tasks that meet a condition, in each person's order."""
    by_person: dict[int, list[int]] = {}
    query = select(*tasks.c["turn", "annotator_id", "pair_id"]).where(tasks.c.check_id.is_(None))
    for _, person_id, pair_id in sorted(connection.execute(query.where(condition))):
        by_person.setdefault(person_id, []).append(pair_id)
    return by_person


def _release(connection: Connection, task: Row[*tuple[Any, ...]]) -> None:
    connection.execute(_RELEASE, {"task": task.id})
    if task.pair_id:
        rewind(connection, task.pair_id)


def _release_expired(connection: Connection) -> None:
    for task in connection.execute(_EXPIRED, {"now": time.time()}).all():
        _release(connection, task)


def _release_unneeded(connection: Connection, person_id: int) -> int:
    """Release held pairs that were retired or filled meanwhile, and return how many are kept.

    A filled pair stays if it is on the screen already, or was taken back by an undo.
    """
    held = sorted(connection.execute(_HELD, {"person": person_id}), key=lambda task: task.turn)
    kept = 0
    for task in held:
        spare = task.filled and task.kind == "vote" and not task.gold and not task.played
        if task.retired or (spare and kept):
            _release(connection, task)
        else:
            kept += 1
    return kept


def _free_pairs(connection: Connection, person_id: int, passed: int, count: int) -> list[int]:
    overlap = get_overlap(connection)
    values = {"person": person_id, "passed": passed, "count": count, "adaptive": overlap.adaptive}
    return list(connection.scalars(_FREE, values | overlap.parameters()))


def _gold(connection: Connection, person_id: int, rng: Random) -> _NewTask | None:
    gold = connection.scalar(_GOLD, {"person": person_id})
    return _NewTask(gold, "vote", rng.random() < 0.5) if gold else None


def _gold_or_repeat(connection: Connection, person_id: int, turn: int, rng: Random) -> _NewTask | None:
    """Now and then, a gold pair or a repeat in place of the next free pair."""
    rates, roll = get_rates(connection), rng.random()
    if roll < rates.gold:
        return _gold(connection, person_id, rng)
    if roll < rates.gold + rates.repeat:
        span = {"oldest": turn - REPEAT_TURNS.stop, "newest": turn - REPEAT_TURNS.start}
        if earlier := connection.execute(_REPEATABLE, span | {"person": person_id}).all():
            first = rng.choice(earlier)
            return _NewTask(first.pair_id, "repeat", not first.swapped)
    return None


def _assign(connection: Connection, person_id: int, task: _NewTask, turn: int, until: float) -> None:
    """A task that the person held before comes back with the same id and sides."""
    again = {"subject": task.check_id or task.pair_id, "person": person_id, "of_kind": task.kind}
    retake = _RETAKE_CHECK if task.check_id else _RETAKE_PAIR
    if not connection.execute(retake, again | {"new_turn": turn, "until": until}).rowcount:
        new = {"token": secrets.token_hex(16), "annotator_id": person_id, "turn": turn, "expires_at": until}
        connection.execute(_CREATE, task._asdict() | new)
