"""How far labels can be trusted: agreement overall and by family, and a record of each annotator."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection, case, func, literal, select

from annotate.alpha import Alpha, nominal_alpha
from annotate.people import Person, list_people
from db.counts import list_families
from db.label_tables import labels, pairs
from db.retirement import BY_RESEARCHER
from db.tables import motions
from db.verdicts import KINDS, VERDICTS
from rollouts.robots.rotations import Array
from rollouts.utils.statistics import Interval, share_interval

FEWEST_CHECKS, FEWEST_VOTES = 5, 10
LOW_SHARE = 0.6
CHANCE_SHARE = 1 / 3
"""Clicking at random among four answers agrees one time in four."""
HASTY_SECONDS, LOW_WATCHED = 1.0, 0.2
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
    `left`: votes for a winner that went to the one shown on the left. `seconds` and `watched`: the medians of
    the time a label and the share of its clip that played. `usual_agreement`: that of the median annotator.
    """

    person: Person
    votes: int
    agreement: Share
    gold: Share
    repeats: Share
    left: Share
    seconds: float | None
    watched: float | None = None
    usual_agreement: float = 0
    agreement_interval: Interval | None = None
    left_interval: Interval | None = None

    @property
    def concerns(self) -> list[str]:
        """Reasons to look at this person's work. Each needs enough votes not to be bad luck."""
        checks = {"misses golds": self.gold, "contradicts self": self.repeats}
        found = [
            name
            for name, (hits, count) in checks.items()
            if count >= FEWEST_CHECKS and hits < LOW_SHARE * count
        ]
        hits, count = self.agreement
        expected = self.usual_agreement * count
        if count >= FEWEST_VOTES and (hits < CHANCE_SHARE * count or _far(expected - hits, count, 0.15)):
            found.append("disagrees with others")
        lean = self.left.hits - self.left.total / 2
        if _far(abs(lean), self.left.total, 0.1):
            found.append("favours left" if lean > 0 else "favours right")
        haste = (
            ("answers too fast", self.seconds, HASTY_SECONDS),
            ("barely watches", self.watched, LOW_WATCHED),
        )
        if self.votes >= FEWEST_VOTES:
            found += [name for name, median, least in haste if median is not None and median < least]
        return found


def _far(gap: float, count: int, share: float) -> bool:
    """Whether a gap in `count` trials is both this share of them and three standard errors wide."""
    return gap > max(1.5 * count**0.5, share * count)


@dataclass(frozen=True)
class Quality:
    """The figures of one origin's labels. `winner` is alpha with every kind of tie as one answer."""

    alpha: Alpha
    winner: Alpha
    families: dict[str, Alpha]
    annotators: list[Record]


def label_quality(connection: Connection, origin: str) -> Quality:
    """Measure the standing labels of one origin, for `human` and `scripted` ones are never mixed.

    Retired pairs count nowhere, and excluded people only in their own record. Votes on a gold pair that came
    after its ruling are left out of agreement, since a few clear pairs shown to everyone would inflate it.
    Gold accuracy leaves out whoever first voted before the standing ruling, which was made with that in view.
    """
    people = list_people(connection)
    families = list_families(connection)
    found = _read(connection, origin, families, people)
    excluded = np.array([person.excluded for person in people], dtype=bool)[found.person]
    answered = found.verdict != _NO_ANSWER
    votes = answered & (found.kind == _VOTE)
    dealt_as_gold, gold_answer = _golds(connection, found, people, origin)
    free, checks = votes & ~dealt_as_gold, votes & (gold_answer >= 0)

    counts = np.zeros((found.pair.max(initial=0) + 1, len(VERDICTS)), dtype=int)
    np.add.at(counts, (found.pair[free & ~excluded], found.verdict[free & ~excluded]), 1)
    family, group = np.full((2, len(counts)), -1)
    family[found.pair], group[found.pair] = found.family, found.group
    others = counts.sum(axis=1)[found.pair] - ~excluded
    alike = (counts[found.pair, found.verdict] - ~excluded) / np.maximum(others, 1)
    first = _first_answers(found, votes)

    def shares(chosen: Array, hits: Array) -> list[Share]:
        sums = (np.bincount(found.person[chosen], weights, len(people)) for weights in (hits[chosen], None))
        return [Share(float(hit), int(count)) for hit, count in zip(*sums, strict=True)]

    def intervals(chosen: Array, hits: Array) -> list[Interval | None]:
        rows = np.flatnonzero(chosen)[np.argsort(found.person[chosen])]
        each = np.split(rows, np.searchsorted(found.person[rows], np.arange(1, len(people))))
        return [share_interval(hits[own], found.group[own]) for own in each[: len(people)]]

    agreeing = free & (others > 0), alike
    leaning = votes & (found.verdict <= _B), (found.verdict == _B) == found.swapped
    agreements = shares(*agreeing)
    counting = (share for share, person in zip(agreements, people, strict=True) if not person.excluded)
    usual = float(np.median([share.hits / share.total for share in counting if share.total] or [0]))
    columns = (
        np.bincount(found.person[found.kind == _VOTE], minlength=len(people)).tolist(),
        agreements,
        shares(checks, found.verdict == gold_answer),
        shares(answered & (found.kind == _REPEAT) & (first >= 0), found.verdict == first),
        shares(*leaning),
        *(_medians(found, values, len(people)) for values in (found.seconds, found.watched)),
        [usual] * len(people),
        intervals(*agreeing),
        intervals(*leaning),
    )
    records = [Record(*row) for row in zip(people, *columns, strict=True)]
    return Quality(
        nominal_alpha(counts, group),
        nominal_alpha(np.c_[counts[:, : _B + 1], counts[:, _B + 1 :].sum(axis=1)], group),
        {
            name: nominal_alpha(counts[family == index], group[family == index])
            for index, name in enumerate(families)
        },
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
    group: Array
    seconds: Array
    watched: Array


def _read(connection: Connection, origin: str, families: Sequence[str], people: Sequence[Person]) -> _Labels:
    def place(column: Any, names: Sequence[str]) -> Any:
        return case({name: index for index, name in enumerate(names)}, value=column) if names else literal(0)

    query = select(
        *labels.c["id", "pair_id", "annotator_id"],
        place(labels.c.kind, KINDS),
        place(labels.c.verdict, VERDICTS),
        labels.c.swapped,
        place(motions.c.family, families),
        motions.c.source_group,
        func.coalesce(labels.c.seconds, -1),
        func.coalesce(labels.c.watched, -1),
    ).select_from(labels.join(pairs).join(motions))
    rows = connection.execute(
        query.where(labels.c.retracted_at.is_(None), labels.c.origin == origin, ~BY_RESEARCHER)
    )
    table = np.fromiter(chain.from_iterable(rows), float).reshape(-1, len(_Labels._fields)).T
    found = _Labels._make((*table[:-2].astype(int), *table[-2:]))
    ids = np.array([person.id for person in people])
    return found._replace(person=np.argsort(ids)[np.searchsorted(np.sort(ids), found.person)])


def _golds(
    connection: Connection, found: _Labels, people: Sequence[Person], origin: str
) -> tuple[Array, Array]:
    """For each label: whether it is a vote on a pair that was gold already, and its right answer or -1."""
    excluded = {person.id for person in people if person.excluded}
    query = select(labels).join(pairs).where(pairs.c.gold, labels.c.kind != "repeat").order_by(labels.c.id)
    rulings, first_at, votes = defaultdict(list), dict[tuple[int, int], float](), []
    for label in connection.execute(query):
        if label.kind == "ruling":
            rulings[label.pair_id].append(label)
        else:  # A vote that was saved again, or changed, dates from its first version.
            votes.append((label, first_at.setdefault((label.pair_id, label.annotator_id), label.created_at)))
    standing = {pair: _standing(given, excluded, origin) for pair, given in rulings.items()}
    later, answers = [], {}
    for vote, time in votes:
        if vote.pair_id in rulings and time > rulings[vote.pair_id][0].created_at:
            later.append(vote.id)
            ruling, since = standing[vote.pair_id]
            if time > since and ruling.annotator_id != vote.annotator_id:
                answers[vote.id] = VERDICTS.index(ruling.verdict)
    right, checked = np.full(len(found.id), -1), np.isin(found.id, list(answers))
    right[checked] = [answers[label] for label in found.id[checked]]
    return np.isin(found.id, later), right


def _standing(rulings: Sequence[Any], excluded: set[int], origin: str) -> tuple[Any, float]:
    """The ruling that counts, and since when its verdict has stood. Editing its note does not move that."""
    counted = [
        r for r in rulings if not r.retracted_at and r.annotator_id not in excluded and r.origin == origin
    ]
    if not counted or counted[-1].verdict == "cannot_compare":
        return None, np.inf
    ruling, since = counted[-1], counted[-1].created_at
    for earlier in reversed(rulings[: rulings.index(ruling)]):
        if earlier.verdict != ruling.verdict or (earlier.retracted_at or since) < since:
            break
        since = earlier.created_at
    return ruling, since


def _first_answers(found: _Labels, votes: Array) -> Array:
    """For each label, its annotator's vote on the same pair, or -1."""
    tasks, task = np.unique(
        found.pair * (found.person.max(initial=0) + 1) + found.person, return_inverse=True
    )
    first = np.full(len(tasks), -1)
    first[task[votes]] = found.verdict[votes]
    return first[task]


def _medians(found: _Labels, values: Array, people: int) -> list[float | None]:
    known = (values >= 0) & (found.kind != _RULING)
    person, values = found.person[known], values[known]
    each = np.split(values[np.argsort(person)], np.cumsum(np.bincount(person, minlength=people)))[:people]
    return [float(np.median(own)) if len(own) else None for own in each]
