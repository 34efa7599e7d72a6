"""The clips behind a cell of the leaderboard, worst first."""

import heapq
from dataclasses import dataclass

from humanscore.study.leaderboard.board import Leaderboard
from humanscore.study.leaderboard.episodes import Episode
from rollouts.g1 import FPS, WINDOW


@dataclass(frozen=True)
class WorstClip:
    """An episode, and the frames of it that show what went wrong."""

    episode: Episode
    humanscore: float | None
    start: int
    end: int


def worst_clips(
    board: Leaderboard, tracker: str, family: str | None, metric: str, count: int = 5
) -> list[WorstClip]:
    """A tracker's worst episodes by `succ`, `mpjpe` or `humanscore`, in one family or (None) in all."""

    def scored(episode: Episode) -> tuple[float, int] | None:
        return board.scores.of(episode) if board.scores else None

    def merit(episode: Episode) -> tuple[float, ...]:
        if metric == "humanscore" and (score := scored(episode)):
            return (score[0],)
        if metric == "succ":
            return episode.success, episode.frames_executed / episode.length, -episode.mpjpe
        return 101, -episode.mpjpe

    def clip(episode: Episode) -> WorstClip:
        score = scored(episode)
        start = score[1] if score else 0
        if not episode.success and (metric != "humanscore" or not score or start >= episode.frames_executed):
            start = episode.frames_executed - 3 * FPS  # The moments that lead to the failure.
        start = max(0, min(start, episode.length - WINDOW))
        return WorstClip(episode, score[0] if score else None, start, min(start + WINDOW, episode.length))

    theirs = [e for e in board.field.episodes if e.tracker == tracker and family in (None, e.family)]
    return [clip(episode) for episode in heapq.nsmallest(count, theirs, key=merit)]
