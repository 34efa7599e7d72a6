"""Where a study stands, and what to do next."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from db.counts import count_contents
from db.models import list_models
from db.workspace import Workspace
from humanscore.results.result import Result
from humanscore.study.videos import count_videos
from rollouts.utils.public import spelt
from rollouts.utils.wording import counted

_LABELS_WORTH_TRAINING = 100


@dataclass(frozen=True)
class Status(Result):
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

    def sections(self) -> Iterator[str]:
        kept = f", {self.benchmark_motions:,} kept for the benchmark" if self.benchmark_motions else ""
        details = {
            "rollouts": f"{counted(self.trackers, 'tracker')}, {counted(self.motions, 'motion')}{kept}",
            "labels": ", ".join(
                f"{number:,} {origin}" for origin, number in sorted(self.labels_by_origin.items())
            ),
        }
        for name in ("rollouts", "pairs", "videos", "labels", "models"):
            yield f"{name.capitalize():<9}{getattr(self, name):>8,}  {details.get(name, '')}".rstrip()
        yield f"Next: {spelt(f'`{self.next}`').strip('`')}"


def study_status(workspace: Workspace) -> Status:
    """Count what the study holds."""
    with workspace.read() as connection:
        counts = count_contents(connection)
    fresh_model = any(
        not model.stale and model.label_origin != "scripted" for model in list_models(workspace)
    )
    step = _next_step(counts, counts["labels_by_origin"].get("human", 0), fresh_model)
    return Status(**counts, videos=count_videos(workspace), next=step)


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
