"""Which rollouts a leaderboard is taken over: those of the motions that its trackers share."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import Connection, select

from db.tables import motions, rollouts
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.wording import counted, some


class Episode(NamedTuple):
    """A current rollout with its results. `length` is the longest reference among its motion's rollouts."""

    id: int
    motion_id: int
    tracker: str
    content_id: str
    frames: int
    success: bool
    frames_executed: int
    mpjpe: float
    glitch: bool
    motion: str
    family: str
    source_group: int
    benchmark: bool
    length: int


@dataclass(frozen=True)
class Field:
    """Every tracker's episode of every shared motion, and what was left out to get there."""

    trackers: list[str]
    episodes: list[Episode]
    left_out_trackers: list[str]
    left_out_motions: list[str]
    notes: list[str]


def current_episodes(connection: Connection) -> list[Episode]:
    """Each tracker's current rollout of each motion, unless it is retired."""
    about = motions.c["name", "family", "source_group", "benchmark"]
    query = select(*rollouts.c[Episode._fields[:9]], *about).join(motions)
    query = query.where(rollouts.c.current, rollouts.c.retirement.is_(None))
    rows = connection.execute(query.order_by(rollouts.c.id)).all()
    length: dict[int, int] = defaultdict(int)
    for _, motion_id, _, _, frames, *_ in rows:
        length[motion_id] = max(length[motion_id], frames)
    return [Episode._make((*row, length[row[1]])) for row in rows]


def shared_field(episodes: list[Episode], asked: Collection[str] = ()) -> Field:
    """The `asked` trackers on the motions that they share; by default every tracker.

    When no motion has them all, the default is the set of trackers that keeps the most rollouts.
    """
    everyone = {episode.tracker for episode in episodes}
    if unknown := sorted(set(asked) - everyone):
        raise HumanScoreError(
            f"No rollouts of {some(unknown)} here. The trackers are {some(sorted(everyone), 20)}."
        )
    ran: dict[int, set[str]] = defaultdict(set)
    for episode in episodes:
        # A shorter file that failed stopped there. One that succeeded was given only part of the motion.
        if episode.frames == episode.length or not episode.success:
            ran[episode.motion_id].add(episode.tracker)
    trackers = set(asked) or _widest(Counter(frozenset(names) for names in ran.values()), everyone)
    theirs = [episode for episode in episodes if episode.tracker in trackers]
    kept = [episode for episode in theirs if trackers <= ran[episode.motion_id]]
    if not kept:
        raise HumanScoreError(f"{some(sorted(trackers))} share no motion. Run them on the same references.")
    unshared = {e.motion_id: e.motion for e in theirs if not trackers <= ran[e.motion_id]}
    others, skipped = sorted(everyone - trackers), sorted(unshared.values())
    notes = []
    if others and not asked:
        notes.append(
            f"Left out, as no motion has every tracker: {some(others)}. Name trackers to rank others."
        )
    if skipped:
        names = some(sorted(set(skipped)))
        notes.append(
            f"Left out {counted(len(skipped), 'motion')} that some tracker did not run whole: {names}."
        )
    return Field(sorted(trackers), kept, others, skipped, notes)


def _widest(sets: Counter[frozenset[str]], everyone: set[str]) -> set[str]:
    if not sets or frozenset(everyone) in sets:
        return everyone

    def rollouts_kept(trackers: frozenset[str]) -> tuple[bool, int]:
        return len(trackers) > 1, len(trackers) * sum(
            count for other, count in sets.items() if trackers <= other
        )

    return set(max((trackers for trackers, _ in sets.most_common(200)), key=rollouts_kept))
