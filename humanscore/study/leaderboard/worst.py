"""The clips behind a cell of the leaderboard, worst first."""

from dataclasses import dataclass

import numpy as np

from db.leaderboard import content_ids, worst_starts
from db.workspace import Workspace
from humanscore.study.leaderboard.columns import COLUMNS
from humanscore.study.leaderboard.notes import flagged_frames
from humanscore.study.leaderboard.result import Leaderboard
from rollouts.flag_kinds import Flag
from rollouts.g1 import FPS, WINDOW

FLAGS = "flags"
"""In place of a column: the rollouts that are flagged for longest."""


@dataclass(frozen=True)
class WorstClip:
    """A rollout of `length` frames, of which `start` to `end` show what went wrong.

    `failed_at` is where it fails or stops, if it does. `figures` are its own, by column.
    """

    motion: str
    content_id: str
    fps: float
    length: int
    failed_at: int | None
    figures: dict[str, float]
    flags: list[Flag]
    start: int
    end: int


def worst_clips(
    workspace: Workspace, board: Leaderboard, tracker: str, family: str | None, column: str, count: int = 5
) -> list[WorstClip]:
    """A tracker's worst rollouts by one of the board's columns or by `FLAGS`, in one family or (None) all."""
    entries, row = board.entries, board.entries.trackers.index(tracker)
    rollouts, motions, success, length = (
        entries.rollouts[row],
        entries.motions,
        entries.success[row],
        entries.length[row],
    )
    figures = {name: rollouts[name] for name in COLUMNS if name in rollouts.dtype.names}
    figures["humanscore"] = board.scores[row]
    flagged = {(each.family, each.motion): each for each in board.flagged if each.tracker == tracker}
    flags = [flagged.get(key) for key in zip(motions["family"], motions["name"], strict=True)]
    shown = entries.ran[row] & ((motions["family"] == family) | (family is None))
    if column == FLAGS:
        merit = -np.array([flagged_frames(each) if each else 0 for each in flags])
        shown &= merit < 0
    elif column == "succ":
        merit = np.where(success, 2, entries.survived[row] / length)
    else:
        merit = figures[column] * COLUMNS[column].direction
    order = np.lexsort((-figures["mpjpe"], merit))
    chosen = order[shown[order]][:count]
    ids = rollouts["id"][chosen].tolist()
    with workspace.read() as connection:
        content = content_ids(connection, ids)
        lowest = worst_starts(connection, board.model_file.digest, ids) if board.model_file else {}

    def clip(index: int, rollout: int) -> WorstClip:
        own = found.flags if (found := flags[index]) else []
        failed_at, start = None if success[index] else int(entries.survived[row, index]), lowest.get(rollout)
        if column == FLAGS:
            start = max(own, key=lambda flag: flag.end - flag.start).start - FPS
        elif failed_at is not None and (column != "humanscore" or start is None or start > failed_at):
            start = failed_at - 3 * FPS  # The moments that lead to the failure.
        frames = int(length[index])
        start = max(0, min(start or 0, frames - WINDOW))
        known = {name: float(values[index]) for name, values in figures.items() if np.isfinite(values[index])}
        about = motions["name"][index], content[rollout], float(rollouts["fps"][index]), frames
        return WorstClip(*about, failed_at, known, own, start, min(start + WINDOW, frames))

    return [clip(index, rollout) for index, rollout in zip(chosen, ids, strict=True)]
