"""Going through a study's pairs, and ruling on them."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sqlalchemy import Connection

from annotate import rulings
from annotate.answers import MAX_NOTE, SKIP_REASONS
from annotate.people import find_person
from annotate.review import LISTS, listed_pairs, pair_labels, pair_marks, pair_skips
from db.pairs import check_pairs, pairs_by_id
from db.retirement import rollouts_named
from db.verdicts import ORIGINS
from humanscore.results.result import Result, TextTable
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.limits import check_choice, check_range
from rollouts.utils.wording import counted, some

VERDICT_WORDS = {"a": "Left", "b": "Right", "both_good": "Both good", "both_bad": "Both bad"}
VERDICT_WORDS |= {"similar": "Similar", "cannot_compare": "Cannot compare"}
"""By the pair's video file, which has candidate a on the left."""


@dataclass(frozen=True)
class PairList(Result):
    """The numbers of the pairs in one list, in its order."""

    name: str
    pairs: list[int]

    def sections(self) -> Iterator[str]:
        yield f"{counted(len(self.pairs), 'pair')}. {LISTS[self.name]}"
        yield some(list(map(str, self.pairs)), 50)

    def records(self) -> list[dict[str, Any]]:
        return [{"pair": pair} for pair in self.pairs]


@dataclass(frozen=True)
class Answer:
    """A `vote`, `repeat` or `ruling` with its `verdict`, or a `skip` with its `reason`.

    Its `note` was written with candidate b on the left if it is `swapped`.
    """

    name: str
    kind: str
    note: str
    swapped: bool
    id: int | None = None
    verdict: str | None = None
    reason: str | None = None
    origin: str = "human"
    excluded: bool = False
    seconds: float | None = None

    @property
    def words(self) -> str:
        """What was said."""
        return VERDICT_WORDS[self.verdict] if self.verdict else self.reason or ""


@dataclass(frozen=True)
class Candidate:
    """One rollout of a pair. `retirement` is None, or the reason for which it was retired."""

    rollout: int
    tracker: str
    retirement: str | None


class Support(NamedTuple):
    """How firmly people stand behind a verdict. It is `clear` with a ruling, or four in five of 2+ votes."""

    words: str
    clear: bool


@dataclass(frozen=True)
class PairReview(Result):
    """A pair as it stood at the time `read_at`. `to_pandas` has a row for each answer."""

    pair: int
    motion: str
    family: str
    start_frame: int
    end_frame: int
    a: Candidate
    b: Candidate
    gold: bool
    handled: bool
    retirement: str | None
    answers: list[Answer]
    key: str = field(repr=False)
    read_at: float = field(repr=False)

    @property
    def ruling(self) -> Answer | None:
        """The ruling that counts."""
        return next(
            (each for each in self.answers[::-1] if each.kind == "ruling" and not each.excluded), None
        )

    def votes(self, origin: str) -> list[Answer]:
        """The votes that count, of one origin or of `all`."""
        return [
            v for v in self.answers if v.kind == "vote" and origin in (v.origin, "all") and not v.excluded
        ]

    @property
    def retired(self) -> bool:
        """Whether a researcher retired it or one of its rollouts."""
        return any(part.retirement is not None for part in (self, self.a, self.b))

    def support(self, verdict: str, origin: str) -> Support:
        """How this verdict stands today, by the labels of an origin."""
        votes = [vote.verdict for vote in self.votes(origin) if vote.verdict != "cannot_compare"]
        agreeing, others = votes.count(verdict), len(votes) - votes.count(verdict)
        if self.retired:
            return Support("Retired since", False)
        if self.ruling and origin in (self.ruling.origin, "all"):
            same = self.ruling.verdict == verdict
            return Support("Settled by a researcher" if same else "Settled otherwise since", same)
        if others:
            return Support(f"Split vote, {agreeing} to {others}", agreeing >= 4 * others)
        return Support(
            f"All {agreeing} votes agree" if agreeing > 1 else f"Only {counted(agreeing, 'vote')}",
            agreeing > 1,
        )

    def sections(self) -> Iterator[str | TextTable]:
        yield f"Pair {self.pair}: {self.motion}, {self.a.tracker} left (a) and {self.b.tracker} right (b)."
        rows = [[each.name, f"{each.origin} {each.kind}", each.words, each.note] for each in self.answers]
        yield TextTable("Answers", ["Who", "Kind", "Answer", "Note"], rows, names=4)

    def records(self) -> list[dict[str, Any]]:
        return self.to_json()["answers"]


def pair_list(connection: Connection, name: str, origin: str) -> PairList:
    """One of `LISTS`, named in any case."""
    check_choice("The list", name.lower(), [each.lower() for each in LISTS])
    check_choice("--labels", origin, ORIGINS)
    return PairList(name.capitalize(), listed_pairs(connection, name.capitalize(), origin))


def review_pair(connection: Connection, pair_id: int) -> PairReview:
    """All that a researcher needs to judge a pair."""
    read_at = time.time()
    check_pairs(connection, [pair_id])
    (pair,), marks = pairs_by_id(connection, [pair_id]), pair_marks(connection, pair_id)
    both = (rollouts_named(connection, number)[0] for number in (marks.rollout_a, marks.rollout_b))
    a, b = (Candidate(row.id, row.tracker, row.retirement) for row in both)
    same = ("name", "kind", "swapped", "id", "verdict", "origin", "excluded", "seconds")
    answers = [
        Answer(note=label.note or "", **{name: getattr(label, name) for name in same})
        for label in pair_labels(connection, [pair_id])
    ]
    answers += [
        Answer(skip.name, "skip", skip.skip_note or "", skip.swapped, reason=SKIP_REASONS[skip.skip_reason])
        for skip in pair_skips(connection, pair_id)
    ]
    about = pair.motion, pair.family, pair.start_frame, pair.end_frame
    handled = marks.handled_at is not None
    return PairReview(pair_id, *about, a, b, pair.gold, handled, marks.retirement, answers, pair.key, read_at)


def settle(
    connection: Connection,
    pair_id: int,
    verdict: str,
    by: str,
    note: str,
    gold: bool | None,
    replace: bool | int,
) -> None:
    """Rule on a pair, unless that would replace a ruling that the researcher has not seen."""
    check_range("The note's length", len(note), 0, MAX_NOTE)
    person, review = find_person(connection, by), review_pair(connection, pair_id)
    if person.excluded or not person.is_researcher:
        raise HumanScoreError(f"{by} cannot settle pairs: only a researcher who is not excluded can.")
    if review.retired:
        raise HumanScoreError(f"Pair {pair_id} is retired, so it was not settled. Bring it back first.")
    ruling, note = review.ruling, note.replace("\0", "").strip()
    if not ruling or (ruling.verdict, ruling.note) != (verdict, note):
        if ruling and replace is not True and replace != ruling.id:
            raise _overtaken(pair_id, ruling, "Yours was not saved. Replace theirs if you still mean to.")
        rulings.settle(connection, pair_id, person.id, verdict, note)
    if gold is not None:
        rulings.set_gold(connection, pair_id, gold)


def unsettle(connection: Connection, pair_id: int, seen: int | None) -> None:
    """Withdraw a pair's ruling, unless it is another than the one `seen`."""
    if (ruling := review_pair(connection, pair_id).ruling) and seen not in (None, ruling.id):
        raise _overtaken(pair_id, ruling, "Nothing was withdrawn.")
    rulings.unsettle(connection, pair_id)


def mark_gold(connection: Connection, pair_id: int, gold: bool) -> None:
    """Make a settled pair gold, or an ordinary one again."""
    check_pairs(connection, [pair_id])
    rulings.set_gold(connection, pair_id, gold)


def _overtaken(pair_id: int, ruling: Answer, outcome: str) -> HumanScoreError:
    note = f", with the note {ruling.note!r}" if ruling.note else ""
    return HumanScoreError(
        f"{ruling.name} has settled pair {pair_id} already: {ruling.words}{note}. {outcome}"
    )
