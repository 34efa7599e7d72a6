"""The task queue: which pairs each person holds, and which come next.

Pairs go out in the pool's order. A person holds a few at a time, so that their videos can be fetched ahead.
The statements are built once, because building one costs more than running it.
"""

import secrets
import time
from itertools import chain, zip_longest
from random import Random, SystemRandom
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    Integer,
    Row,
    bindparam,
    exists,
    func,
    insert,
    select,
    update,
)

from annotate.settings import get_rates
from db.label_tables import annotators, pairs, tasks
from db.overlap import TARGET, VOTES, get_overlap, has_had, rewind
from db.workspace import Workspace

HELD = 3
LEASE_SECONDS = 600
REPEAT_TURNS = range(20, 200)
"""How many tasks back a repeat is taken from."""
WANTED_SECONDS = 30
MOST_COUNTED = 5000

_RNG = SystemRandom()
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
_new_to_me = select(pairs.c.id).where(~pairs.c.retired, ~has_had(pairs.c.id, _person))
_FREE = (
    _new_to_me.where(~pairs.c.filled, pairs.c.id > bindparam("passed"), VOTES + _holders < TARGET)
    .order_by(pairs.c.id)
    .limit(bindparam("count"))
)
_GOLD = _new_to_me.where(pairs.c.gold).order_by(pairs.c.id).limit(1)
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
    select(*tasks.c["id", "pair_id", "kind", "turn", "label_id"], *pairs.c["retired", "filled", "gold"])
    .join(pairs)
    .where(_mine, _leased)
)
_RENEW = update(tasks).where(_mine, _leased).values(expires_at=bindparam("until"))
_EXPIRED = select(tasks.c.id, tasks.c.pair_id).where(tasks.c.expires_at < bindparam("now"))
_RELEASE = update(tasks).where(tasks.c.id == bindparam("task")).values(expires_at=None)
_RETAKE = (
    update(tasks)
    .where(tasks.c.pair_id == bindparam("pair"), _mine, tasks.c.kind == bindparam("of_kind"))
    .values(turn=bindparam("new_turn"), expires_at=bindparam("until"))
)
_CREATE = insert(tasks)
_PASS = update(annotators).where(annotators.c.id == _person).values(passed=bindparam("pair"))


class _NewTask(NamedTuple):
    pair_id: int
    kind: str
    swapped: bool


def lease(connection: Connection, person_id: int, rng: Random = _RNG) -> None:
    """Renew a person's leases, end everyone's that ran out, and top the person up to `HELD` tasks."""
    now = time.time()
    connection.execute(_RENEW, {"person": person_id, "until": now + LEASE_SECONDS})
    for task_id, pair_id in connection.execute(_EXPIRED, {"now": now}).all():
        connection.execute(_RELEASE, {"task": task_id})
        rewind(connection, pair_id)
    room = HELD - _release_unneeded(connection, person_id)
    if room <= 0:
        return
    passed, turn, last_pair = connection.execute(_POSITION, {"person": person_id}).one()
    free = _free_pairs(connection, person_id, passed, room)
    for _ in range(room):
        if not free:
            passed = last_pair
            break
        turn += 1
        draw = _gold_or_repeat(connection, person_id, turn, rng)
        if draw is None:
            passed = free.pop(0)
            draw = _NewTask(passed, "vote", rng.random() < 0.5)
        elif draw.pair_id in free:
            free.remove(draw.pair_id)
        _assign(connection, person_id, draw, turn, now + LEASE_SECONDS)
    connection.execute(_PASS, {"person": person_id, "pair": passed})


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
    found = connection.execute(select(*tasks.c["turn", "annotator_id", "pair_id"]).where(condition))
    for _, person_id, pair_id in sorted(found):
        by_person.setdefault(person_id, []).append(pair_id)
    return by_person


def _release_unneeded(connection: Connection, person_id: int) -> int:
    """Release held pairs that were retired or filled meanwhile, and return how many are kept.

    A filled pair stays if it is on the screen already, or was taken back by an undo.
    """
    held = sorted(connection.execute(_HELD, {"person": person_id}), key=lambda task: task.turn)
    kept = 0
    for task in held:
        spare = task.filled and task.kind == "vote" and not task.gold and task.label_id is None
        if task.retired or (spare and kept):
            connection.execute(_RELEASE, {"task": task.id})
        else:
            kept += 1
    return kept


def _free_pairs(connection: Connection, person_id: int, passed: int, count: int) -> list[int]:
    values = get_overlap(connection).parameters() | {"person": person_id, "passed": passed, "count": count}
    return list(connection.scalars(_FREE, values))


def _gold_or_repeat(connection: Connection, person_id: int, turn: int, rng: Random) -> _NewTask | None:
    """Now and then, a gold pair or a repeat in place of the next free pair."""
    rates, roll = get_rates(connection), rng.random()
    if roll < rates.gold:
        gold = connection.scalar(_GOLD, {"person": person_id})
        return _NewTask(gold, "vote", rng.random() < 0.5) if gold else None
    if roll < rates.gold + rates.repeat:
        span = {"oldest": turn - REPEAT_TURNS.stop, "newest": turn - REPEAT_TURNS.start}
        if earlier := connection.execute(_REPEATABLE, span | {"person": person_id}).all():
            first = rng.choice(earlier)
            return _NewTask(first.pair_id, "repeat", not first.swapped)
    return None


def _assign(connection: Connection, person_id: int, draw: _NewTask, turn: int, until: float) -> None:
    """A task that the person held before comes back with the same id and sides."""
    again = {"pair": draw.pair_id, "person": person_id, "of_kind": draw.kind, "new_turn": turn}
    if not connection.execute(_RETAKE, again | {"until": until}).rowcount:
        task = {"token": secrets.token_hex(16), "annotator_id": person_id, "turn": turn, "expires_at": until}
        connection.execute(_CREATE, draw._asdict() | task)
