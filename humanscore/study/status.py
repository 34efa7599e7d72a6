"""Where a study stands, and what to do next."""

from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Table, func, select

from db.label_tables import labels, pairs
from db.tables import models, motions, rollouts
from db.workspace import Workspace
from humanscore.study.videos import count_videos

_LABELS_WORTH_TRAINING = 100


@dataclass(frozen=True)
class Status:
    """Counts. `labels` is every standing label; `replaced` rollouts are kept only for their pairs."""

    rollouts: int = 0
    pairs: int = 0
    videos: int = 0
    labels: int = 0
    models: int = 0
    trackers: int = 0
    motions: int = 0
    benchmark_motions: int = 0
    replaced: int = 0
    labels_by_origin: dict[str, int] = field(default_factory=dict)
    next: str = "humanscore add ROLLOUTS"


def study_status(workspace: Workspace) -> Status:
    """Count what the study holds."""
    with workspace.read() as connection:

        def count(table: Table, *conditions: Any) -> int:
            return connection.execute(select(func.count()).select_from(table).where(*conditions)).scalar_one()

        current = (
            select(rollouts.c.tracker, func.count()).where(rollouts.c.current).group_by(rollouts.c.tracker)
        )
        by_tracker = [number for _, number in connection.execute(current)]
        standing = select(labels.c.origin, func.count()).where(labels.c.retracted_at.is_(None))
        by_origin = dict(connection.execute(standing.group_by(labels.c.origin)).all())
        counts = {
            "rollouts": sum(by_tracker),
            "trackers": len(by_tracker),
            "replaced": count(rollouts) - sum(by_tracker),
            "motions": count(motions),
            "benchmark_motions": count(motions, motions.c.benchmark),
            "pairs": count(pairs),
            "labels": sum(by_origin.values()),
            "models": count(models),
        }
        fresh_model = count(models, ~models.c.stale, models.c.label_origin != "scripted") > 0
    step = _next_step(counts, by_origin.get("human", 0), fresh_model)
    return Status(**counts, videos=count_videos(workspace), labels_by_origin=by_origin, next=step)


def _next_step(counts: dict[str, int], human_labels: int, fresh_model: bool) -> str:
    if counts["trackers"] < 2:
        return Status.next
    if not counts["pairs"]:
        return "humanscore pair"
    if fresh_model:
        return "humanscore leaderboard"
    return (
        "humanscore train"
        if human_labels >= min(_LABELS_WORTH_TRAINING, counts["pairs"])
        else "humanscore serve"
    )
