"""The metrics that a study stores for each rollout, so that a leaderboard reads no files."""

from dataclasses import astuple
from functools import partial
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Double, bindparam, case, select, update

from db.tables import rollouts
from rollouts.clips import load_stored, stored_path
from rollouts.flags import find_flags
from rollouts.floor import levelled
from rollouts.g1 import FPS
from rollouts.metric_table import column
from rollouts.metrics import measure_both
from rollouts.pose_errors import compare_poses
from rollouts.rates import recorded_rate
from rollouts.robots import Robot
from rollouts.rollout import Rollout
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.parallel import Workers, parallel_map
from rollouts.utils.progress import progress
from rollouts.windows import fallen_windows, held_frames

_ROWS_AT_ONCE = 1000


def figure_columns(rollout: Rollout) -> dict[str, Any]:
    """The columns of the `rollouts` table that are measured from the arrays."""
    compared = compare_poses(rollout)
    results = measure_both(rollout, compared)
    row = {column(name, each): value for each in results for name, value in vars(results[each]).items()}
    del row["released_joints"], row["released_floor_shift"]
    return row | {
        "fallen_windows": fallen_windows(levelled(rollout) if row["floor_shift"] else rollout),
        "held_frames": held_frames(rollout.ref_qpos),
        "flags": [astuple(flag) for flag in find_flags(rollout, compared)] or None,
    }


def measure_unmeasured(connection: Connection, folder: Path, robot: Robot) -> None:
    """Fill in the figures of the rollouts whose `joints` is null, as a migration leaves them.

    One whose file is missing or damaged keeps the figures that it has, until the file is added again.
    """
    ids = connection.scalars(
        select(rollouts.c.content_id).where(rollouts.c.joints.is_(None)).distinct()
    ).all()
    results = parallel_map(partial(_stored_figures, folder, robot), ids, Workers(), quick=True)
    rate = case((rollouts.c.fps == FPS, bindparam("found_fps", type_=Double)), else_=rollouts.c.fps)
    statement = update(rollouts).where(rollouts.c.content_id == bindparam("measured")).values(fps=rate)
    rows = []
    for content_id, figures in progress(results, "Measuring stored rollouts", len(ids)):
        if not isinstance(figures, HumanScoreError):
            rows.append(figures | {"measured": content_id})
        if len(rows) == _ROWS_AT_ONCE:
            connection.execute(statement, rows)
            rows = []
    if rows:
        connection.execute(statement, rows)


def _stored_figures(folder: Path, robot: Robot, content_id: str) -> dict[str, Any]:
    rollout = load_stored(stored_path(folder, content_id), robot)
    return figure_columns(rollout) | {"found_fps": recorded_rate(rollout.qpos, rollout.ref_qpos)}
