"""Choosing new pairs: spread over families, motions and windows, with tracker combinations balanced."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import combinations
from random import Random
from typing import NamedTuple

from sqlalchemy import Connection, select

from db.label_tables import pairs
from db.pairs import Candidate, NewPair, candidates, window_end
from db.retirement import retired_rollouts
from db.tables import motions, rollouts
from rollouts.g1 import FPS, SLOWEST_FPS, WINDOW

MIN_FRAMES = FPS
FALLEN_SHARE = 0.05
"""The largest share of the pool that shows two robots lying fallen throughout."""


class Proposal(NamedTuple):
    """A pair that is not yet in the pool, with its motion's family and source group.

    `both_fallen` says that it shows two robots lying fallen throughout.
    """

    pair: NewPair
    family: str
    source_group: int
    both_fallen: bool


def propose_pairs(connection: Connection, rng: Random) -> Iterator[Proposal]:
    """New pairs in the order that keeps the pool most even, for as long as any are left.

    Each is from the family with the fewest pairs, its motion with the fewest, that motion's window with
    the fewest, and then the rarest tracker combination. The database is read before this returns.
    """
    return _Pool(connection, rng).grow()


class _Pool:
    def __init__(self, connection: Connection, rng: Random) -> None:
        self.rng = rng
        query = select(motions.c.id, motions.c.family, motions.c.source_group).where(~motions.c.benchmark)
        self.motions = {row.id: row for row in connection.execute(query.order_by(motions.c.id))}
        known = {candidate.id: candidate for candidate in candidates(connection, ~motions.c.benchmark)}
        self.rivals: dict[int, list[Candidate]] = defaultdict(list)
        retired = {row.id for row in retired_rollouts(connection)}
        for candidate in sorted(known.values(), key=lambda candidate: candidate.tracker):
            if candidate.current and candidate.id not in retired:
                self.rivals[candidate.motion_id].append(candidate)
        failed = connection.execute(
            select(rollouts.c.id, rollouts.c.fallen_windows).where(~rollouts.c.success)
        )
        self.fallen = {(rollout, start) for rollout, starts in failed for start in starts}
        self.uses: Counter[object] = Counter()
        self.taken: set[tuple[int, int, int]] = set()
        self.windows: dict[int, list[tuple[int, float, int]]] = {}
        self.put_off: list[NewPair] = []
        self.size = self.size_fallen = 0
        pool = select(*pairs.c["rollout_a", "rollout_b", "start_frame", "end_frame"])
        for a, b, start, end in connection.execute(pool):
            if a in known:  # Retired pairs count too, so that they are not proposed again.
                self._count(NewPair(known[a], known[b], start, end))

    def grow(self) -> Iterator[Proposal]:
        waiting: dict[str, list[tuple[int, float, int]]] = defaultdict(list)
        for motion_id, motion in self.motions.items():
            if len(self.rivals[motion_id]) > 1:
                heapq.heappush(waiting[motion.family], (self.uses[motion_id], self.rng.random(), motion_id))
        while waiting:
            family = min(waiting, key=lambda family: (self.uses[family], self.rng.random()))
            *_, motion_id = heapq.heappop(waiting[family])
            if pair := self._next_of(motion_id):
                yield self._count(pair)
                heapq.heappush(waiting[family], (self.uses[motion_id], self.rng.random(), motion_id))
            if not waiting[family]:
                del waiting[family]
        self.rng.shuffle(self.put_off)
        while self.put_off and self._room_for_fallen():
            yield self._count(self.put_off.pop())

    def _next_of(self, motion_id: int) -> NewPair | None:
        rivals, family = self.rivals[motion_id], self.motions[motion_id].family
        if motion_id not in self.windows:
            starts = range(0, max(rival.frames for rival in rivals), WINDOW)
            self.windows[motion_id] = sorted((self.uses[motion_id, s], self.rng.random(), s) for s in starts)
        windows = self.windows[motion_id]
        while windows:
            uses, _, start = heapq.heappop(windows)
            options = [pair for pair in _window_pairs(rivals, start) if _identity(pair) not in self.taken]
            allowed = [pair for pair in options if self._room_for_fallen() or not self._both_fallen(pair)]
            if allowed:
                heapq.heappush(windows, (uses + 1, self.rng.random(), start))
                return min(allowed, key=lambda pair: self._commonness(pair, family))
            self.put_off += options
        return None

    def _commonness(self, pair: NewPair, family: str) -> tuple[int, int, float]:
        trackers = _trackers(pair)
        return self.uses[trackers] + self.uses[family, trackers], self.uses[trackers], self.rng.random()

    def _count(self, pair: NewPair) -> Proposal:
        motion, trackers = self.motions[pair.first.motion_id], _trackers(pair)
        self.uses.update(
            (motion.family, motion.id, (motion.id, pair.start), trackers, (motion.family, trackers))
        )
        self.taken.add(_identity(pair))
        self.size += 1
        both_fallen = self._both_fallen(pair)
        self.size_fallen += both_fallen
        return Proposal(pair, motion.family, motion.source_group, both_fallen)

    def _both_fallen(self, pair: NewPair) -> bool:
        return (pair.first.id, pair.start) in self.fallen and (pair.second.id, pair.start) in self.fallen

    def _room_for_fallen(self) -> bool:
        return self.size_fallen + 1 <= FALLEN_SHARE * (self.size + 1)


def _window_pairs(rivals: list[Candidate], start: int) -> Iterator[NewPair]:
    present = [rival for rival in rivals if rival.recorded > start]
    for first, second in combinations(present, 2):
        end = window_end(first, second, start)
        # Both are shown at the lower rate. At a very low one, a jittery rollout would tie with a steady one.
        comparable = min(first.fps, second.fps) >= SLOWEST_FPS or first.fps == second.fps
        if comparable and end - start >= MIN_FRAMES and first.content_id != second.content_id:
            yield NewPair(first, second, start, end)


def _identity(pair: NewPair) -> tuple[int, int, int]:
    return min(pair.first.id, pair.second.id), max(pair.first.id, pair.second.id), pair.start


def _trackers(pair: NewPair) -> frozenset[str]:
    return frozenset((pair.first.tracker, pair.second.tracker))
