"""Adaptive overlap: whether a pair's answer is still in doubt, given who voted what.

A person's reliability is the chance that they give the right one of four answers. It is estimated from how
they agree with others. Nothing here knows of a model or of the split, so test pairs are treated as any other.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, bindparam, func, select, update

from db.judgments import counted
from db.label_tables import annotators, labels, tasks
from db.verdicts import consensus

MOST_VOTES = 5
_WRONG_ANSWERS = 3
_NEWCOMER, _NEWCOMER_WEIGHT = 0.6, 5
"""A reliability starts here, with the weight of this many votes."""
_LEAST, _MOST = 0.26, 0.97
_RECENT = 200

Votes = Sequence[tuple[int, str, float]]
"""One pair's: each with its person, verdict and reliability."""

_reliability = func.coalesce(annotators.c.reliability, _NEWCOMER)
_VOTES = (
    select(labels.c.pair_id, labels.c.annotator_id, labels.c.verdict, _reliability)
    .join(annotators)
    .where(*counted("human"), labels.c.kind == "vote")
)
_recent = select(tasks.c.pair_id).where(tasks.c.annotator_id == bindparam("person"))
_OF_PERSON = _VOTES.where(labels.c.pair_id.in_(_recent.order_by(tasks.c.turn.desc()).limit(_RECENT)))
_OF_PAIR = _VOTES.where(labels.c.pair_id == bindparam("pair"))
_work = annotators.c.labelled + 1
_CROWD = select(func.sum(_reliability * _work) / func.sum(_work)).where(
    annotators.c.reliability.is_not(None), ~annotators.c.excluded
)
_STORE = update(annotators).where(annotators.c.id == bindparam("person"))


def sure_pairs(connection: Connection, pair_ids: Iterable[int] | None = None) -> Iterator[int]:
    """Those of these pairs, or of all, whose commonest vote is likely enough to be right.

    The bar is a third of the way from the accuracy of one average vote to that of three. Pairs pass it by
    some way, so that on the whole they are as accurate as with three votes each.
    """
    one = float(connection.scalar(_CROWD) or _NEWCOMER)
    three = one**3 + 3 * one**2 * (1 - one) + one * (1 - one) ** 2 * 2 / 3
    if pair_ids is None:
        rows = list(connection.execute(_VOTES))
    else:
        rows = [row for pair_id in pair_ids for row in connection.execute(_OF_PAIR, {"pair": pair_id})]
    for pair_id, votes in _by_pair(rows).items():
        answer = consensus(verdict for _, verdict, _ in votes)
        if answer and _chance(answer, votes) > max(one + max(three - one, 0) / 3, _NEWCOMER) + 1e-9:
            yield pair_id


def measure_person(connection: Connection, person_id: int) -> None:
    """Estimate a person's reliability again, from their recent pairs."""
    _measure(connection, _by_pair(connection.execute(_OF_PERSON, {"person": person_id})), person_id)


def measure_everyone(connection: Connection) -> None:
    """Estimate every reliability. Each depends on the others, so this takes a few rounds."""
    for _ in range(3):
        _measure(connection, _by_pair(connection.execute(_VOTES)), None)


def _by_pair(rows: Iterable[Any]) -> dict[int, Votes]:
    found = defaultdict(list)
    for pair_id, person_id, verdict, reliability in rows:
        found[pair_id].append((person_id, verdict, reliability))
    return dict(found)


def _chance(answer: str, votes: Votes) -> float:
    """How likely an answer is to be the right one."""
    odds = {answer: 1.0}
    for _, verdict, reliability in votes:
        odds[verdict] = odds.get(verdict, 1.0) * _WRONG_ANSWERS * reliability / (1 - reliability)
    return odds[answer] / (sum(odds.values()) + max(_WRONG_ANSWERS + 1 - len(odds), 0))


def _measure(connection: Connection, by_pair: Mapping[int, Votes], only: int | None) -> None:
    """Expectation-maximisation, from how likely each of a person's votes is by the others' alone."""
    support = defaultdict(list)
    for votes in by_pair.values():
        for person_id, verdict, _ in votes:
            if only in (None, person_id) and (others := [vote for vote in votes if vote[0] != person_id]):
                support[person_id].append(_chance(verdict, others))
    for person_id, chances in support.items():
        rate = _NEWCOMER
        for _ in range(10):
            right = sum(rate * c / (rate * c + (1 - rate) / _WRONG_ANSWERS * (1 - c)) for c in chances)
            rate = (_NEWCOMER * _NEWCOMER_WEIGHT + right) / (_NEWCOMER_WEIGHT + len(chances))
        connection.execute(_STORE, {"person": person_id, "reliability": min(max(rate, _LEAST), _MOST)})
