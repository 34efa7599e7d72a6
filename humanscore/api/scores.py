"""Scoring rollouts with a model file."""

from dataclasses import asdict, dataclass, field
from os import PathLike
from pathlib import Path
from textwrap import wrap
from typing import TYPE_CHECKING, Any

from humanscore.results.result import Result, TextTable
from rm.trust import read_trust
from rollouts.files import ReadOptions, RolloutSources, find_sources, source_name
from rollouts.flag_kinds import describe_flags
from rollouts.robots import RobotLike, load_robot
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.parallel import Workers
from rollouts.utils.progress import progress
from rollouts.utils.public import public

if TYPE_CHECKING:
    from rm.scoring import Score


@dataclass
class Scores(Result):
    """The `scores` of the rollouts named in `files`, in order. `notes` say how far to trust the model."""

    files: list[str] = field(default_factory=list)
    scores: list["Score"] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    refused: list[HumanScoreError] = field(default_factory=list)

    def sections(self) -> list[str | TextTable]:
        """A row for each rollout, and then the notes."""
        columns = {
            "File": self.files,
            "HumanScore": [_with_spread(score) for score in self.scores],
            "Coverage": [f"{int(100 * score.coverage)} %" for score in self.scores],
            "Costliest moments": [_worst_moments(score) for score in self.scores],
            "Flags": [describe_flags(score.flags) for score in self.scores],
        }
        shown = {name: cells for name, cells in columns.items() if any(cells)}
        return [TextTable("", list(shown), list(zip(*shown.values(), strict=True))), *self.notes] * bool(
            shown
        )

    def chart(self) -> Any:
        """The timeline, when one rollout was scored with it."""
        if len(self.scores) != 1 or not (timeline := self.scores[0].timeline):
            return None
        from humanscore.results.charts import timeline_chart

        chart = timeline_chart(timeline)
        chart.title.subtitle = [
            line for note in self.notes for line in wrap(note, 120)
        ] or chart.title.subtitle
        return chart

    def to_json(self) -> list[dict[str, Any]]:
        """One entry for each rollout."""
        named = zip(self.files, self.scores, strict=True)
        return [{"file": file, **asdict(score), "notes": self.notes} for file, score in named]


@public
def score(
    rollouts: RolloutSources,
    model: str | PathLike[str],
    *,
    timeline: bool = False,
    plot: str | PathLike[str] | None = None,
    fps: float | None = None,
    quat: str | None = None,
    robot: RobotLike = None,
    any_robot: bool = False,
    jobs: int | None = None,
    ray: str | None = None,
    notes: list[str] | None = None,
) -> Scores:
    """Score a file, a folder, a dict of arrays or a list of these. Bad rollouts are listed in `refused`.

    `plot` is a file in which to draw one rollout's timeline. With `any_robot`, a model scores robots that it
    did not learn from. `notes` replaces what the model's file says of how far to trust it.
    """
    sources = find_sources(rollouts)
    options = ReadOptions(fps=fps, quat=quat, robot=None if robot is None else load_robot(robot))
    if plot:
        from humanscore.results.charts import check_plot_path, save_chart

        check_plot_path(Path(plot))
        if len(sources) != 1:
            raise HumanScoreError(f"A plot shows one rollout's timeline, and {len(sources):,} were named.")
    from rm.parallel_scoring import score_all

    found = Scores(notes=file_notes(Path(model)) if notes is None else notes)
    timelines = timeline or bool(plot)
    results = score_all(
        Path(model), sources, Workers(jobs, ray), options, timelines=timelines, any_robot=any_robot
    )
    for number, (source, result) in enumerate(progress(results, "Scoring", len(sources)), 1):
        name = source_name(source, number)
        if isinstance(result, HumanScoreError):
            found.refused.append(result if name in str(result) else HumanScoreError(f"{name}: {result}"))
        else:
            found.files.append(name)
            found.scores.append(result)
    found.warnings = list(dict.fromkeys(text for each in found.scores for text in each.warnings))
    if plot and found.scores:
        save_chart(found.chart(), Path(plot))
    return found


def file_notes(model: Path) -> list[str]:
    """What a model's own file says of how far to trust it."""
    trust, label_origin = read_trust(model)
    return trust.notes(label_origin)


def _with_spread(score: "Score") -> str:
    return f"{score.humanscore:.1f}" + ("" if score.uncertainty is None else f" ± {score.uncertainty:4.1f}")


def _worst_moments(score: "Score") -> str:
    worst = score.timeline["worst"] if score.timeline else []
    return ", ".join(f"{each['start']:.1f}-{each['end']:.1f} s ({each['humanscore']:.0f})" for each in worst)
