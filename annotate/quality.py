"""How far labels can be trusted: agreement overall and by family, and a record of each annotator."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection, case, func, literal, select

from annotate.alpha import Alpha, nominal_alpha
from annotate.people import Person, list_people
from db.label_tables import labels, pairs
from db.tables import motions
from db.verdicts import KINDS, VERDICTS
from rollouts.robots.rotations import Array

FEWEST_CHECKS = 5
LOW_SHARE = 0.6
_VOTE, _REPEAT, _RULING = map(KINDS.index, ("vote", "repeat", "ruling"))
_B, _NO_ANSWER = VERDICTS.index("b"), VERDICTS.index("cannot_compare")


class Share(NamedTuple):
    """`hits` out of `total`."""

    hits: float
    total: int

    @property
    def value(self) -> float | None:
        return self.hits / self.total if self.total else None


@dataclass(frozen=True)
class Record:
    """One annotator's votes, repeats aside, and how they hold up.

    `agreement`: over the pairs that others voted on too, the share of those others who said the same.
    `gold`: later votes that match a gold pair's ruling. `repeats`: second showings that got the first answer.
    `left`: votes for a winner that went to the one shown on the left. `seconds`: the median time a label.
    """

    person: Person
    votes: int
    agreement: Share
    gold: Share
    repeats: Share
    left: Share
    seconds: float | None

    @property
    def concerns(self) -> list[str]:
        """Reasons to look at this person's work. A bias must be both large and three standard errors wide."""
        checks = {"misses golds": self.gold, "contradicts self": self.repeats}
        found = [
            name
            for name, (hits, count) in checks.items()
            if count >= FEWEST_CHECKS and hits < LOW_SHARE * count
        ]
        lean = self.left.hits - self.left.total / 2
        if abs(lean) > max(1.5 * self.left.total**0.5, 0.1 * self.left.total):
            found.append("favours left" if lean > 0 else "favours right")
        return found


@dataclass(frozen=True)
class Quality:
    """The figures of one origin's labels. `winner` is alpha with every kind of tie as one answer."""

    alpha: Alpha
    winner: Alpha
    families: dict[str, Alpha]
    annotators: list[Record]


def label_quality(connection: Connection, origin: str) -> Quality:
    """Measure the standing labels of one origin, for `human` and `scripted` ones are never mixed.

    Excluded people keep their own record, and count in nobody else's figures. Votes on a gold pair that came
    after its ruling are left out of agreement, since a few clear pairs shown to everyone would inflate it.
    Those that came before are left out of gold accuracy, since the pair was picked with them in view.
    """
    people = list_people(connection)
    families = sorted(connection.scalars(select(motions.c.family).distinct()))
    found = _read(connection, origin, families, people)
    excluded = np.array([person.excluded for person in people], dtype=bool)[found.person]
    answered = found.verdict != _NO_ANSWER
    votes = answered & (found.kind == _VOTE)
    gold_answer, gold_ruler, since = _golds(connection, found, excluded)
    free = votes & (found.id < since)
    checks = votes & ~free & (gold_answer >= 0) & (gold_ruler != found.person)

    counts = np.zeros((found.pair.max(initial=0) + 1, len(VERDICTS)), dtype=int)
    np.add.at(counts, (found.pair[free & ~excluded], found.verdict[free & ~excluded]), 1)
    family = np.full(len(counts), -1)
    family[found.pair] = found.family
    others = counts.sum(axis=1)[found.pair] - ~excluded
    alike = (counts[found.pair, found.verdict] - ~excluded) / np.maximum(others, 1)
    first = _first_answers(found, votes)

    def shares(chosen: Array, hits: Array) -> list[Share]:
        sums = (np.bincount(found.person[chosen], weights, len(people)) for weights in (hits[chosen], None))
        return [Share(float(hit), int(count)) for hit, count in zip(*sums, strict=True)]

    columns = (
        np.bincount(found.person[found.kind == _VOTE], minlength=len(people)).tolist(),
        shares(free & (others > 0), alike),
        shares(checks, found.verdict == gold_answer),
        shares(answered & (found.kind == _REPEAT) & (first >= 0), found.verdict == first),
        shares(votes & (found.verdict <= _B), (found.verdict == _B) == found.swapped),
        _median_seconds(found, len(people)),
    )
    records = [Record(*row) for row in zip(people, *columns, strict=True)]
    return Quality(
        nominal_alpha(counts),
        nominal_alpha(np.c_[counts[:, : _B + 1], counts[:, _B + 1 :].sum(axis=1)]),
        {name: nominal_alpha(counts[family == index]) for index, name in enumerate(families)},
        [record for record in records if record.votes],
    )


class _Labels(NamedTuple):
    """One entry a label. `person`, `kind`, `verdict` and `family` are places in their lists."""

    id: Array
    pair: Array
    person: Array
    kind: Array
    verdict: Array
    swapped: Array
    family: Array
    seconds: Array


def _read(connection: Connection, origin: str, families: Sequence[str], people: Sequence[Person]) -> _Labels:
    def place(column: Any, names: Sequence[str]) -> Any:
        return case({name: index for index, name in enumerate(names)}, value=column) if names else literal(0)

    query = select(
        *labels.c["id", "pair_id", "annotator_id"],
        place(labels.c.kind, KINDS),
        place(labels.c.verdict, VERDICTS),
        labels.c.swapped,
        place(motions.c.family, families),
        func.coalesce(labels.c.seconds, -1),
    ).select_from(labels.join(pairs).join(motions))
    rows = connection.execute(query.where(labels.c.retracted_at.is_(None), labels.c.origin == origin))
    table = np.fromiter(chain.from_iterable(rows), float).reshape(-1, len(_Labels._fields)).T
    found = _Labels._make((*table[:-1].astype(int), table[-1]))
    ids = np.array([person.id for person in people])
    return found._replace(person=np.argsort(ids)[np.searchsorted(np.sort(ids), found.person)])


def _golds(connection: Connection, found: _Labels, excluded: Array) -> tuple[Array, Array, Array]:
    """For each label on a gold pair: the right answer, who gave it, and the id of the pair's first ruling."""
    size = found.pair.max(initial=0) + 1
    answer, ruler, since = np.full(size, -1), np.full(size, -1), np.full(size, np.inf)
    first = select(labels.c.pair_id, func.min(labels.c.id)).join(pairs).group_by(labels.c.pair_id)
    for pair_id, label in connection.execute(first.where(pairs.c.gold, labels.c.kind == "ruling")):
        if pair_id < size:
            since[pair_id] = label
    rulings = (found.kind == _RULING) & ~excluded & np.isfinite(since[found.pair])
    for index in sorted(np.flatnonzero(rulings), key=found.id.__getitem__):
        answer[found.pair[index]], ruler[found.pair[index]] = found.verdict[index], found.person[index]
    answer[answer == _NO_ANSWER] = -1
    return answer[found.pair], ruler[found.pair], since[found.pair]


def _first_answers(found: _Labels, votes: Array) -> Array:
    """For each label, its annotator's vote on the same pair, or -1."""
    tasks, task = np.unique(
        found.pair * (found.person.max(initial=0) + 1) + found.person, return_inverse=True
    )
    first = np.full(len(tasks), -1)
    first[task[votes]] = found.verdict[votes]
    return first[task]


def _median_seconds(found: _Labels, people: int) -> list[float | None]:
    timed = (found.seconds >= 0) & (found.kind != _RULING)
    person, seconds = found.person[timed], found.seconds[timed]
    ends = np.cumsum(np.bincount(person, minlength=people))
    each = np.split(seconds[np.argsort(person)], ends)[:people]
    return [float(np.median(own)) if len(own) else None for own in each]
