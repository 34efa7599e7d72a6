"""Each figure of a tracker over its training steps."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from textwrap import wrap
from typing import Any, NamedTuple

from humanscore.api.measurements import Measurement, measure
from humanscore.results.result import Result, TextTable
from rollouts.duplicates import source_key
from rollouts.metric_table import METRICS, Metric, Protocol
from rollouts.robots import Robot
from rollouts.simulation.batch import Outcome
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.statistics import (
    FEWEST_GROUPS_WITH_FALLS,
    Interval,
    Sums,
    as_interval,
    share_bounds,
    size_bounds,
)
from rollouts.utils.wording import counted, some

FIGURES = {"succ": Metric("Succ", "%", +1, 1), "humanscore": Metric("HumanScore", "", +1, 1), **METRICS}
_UPPER_LIMITS = {"succ": 100, "humanscore": 100, "contact_accuracy": 1}


@dataclass(frozen=True)
class Checkpoint:
    """The figures at one training step, by the keys of `FIGURES`, with their 95 % intervals."""

    step: int
    tracker: str
    figures: dict[str, float | None]
    intervals: dict[str, Interval | None]


@dataclass
class Curve(Result):
    """The `checkpoints` in order, each over the same `motions`. `notes` say what was measured, and how."""

    checkpoints: list[Checkpoint]
    protocol: Protocol
    robot: str
    motions: list[str]
    model: Path | None
    notes: list[str]

    def sections(self) -> Iterator[str | TextTable]:
        shown = self._shown()
        rows = [
            [f"{each.step:,}", *(_cell(each.figures[name], figure) for name, figure in shown.items())]
            for each in self.checkpoints
        ]
        yield TextTable("By training step", ["Step", *(figure.heading for figure in shown.values())], rows, 0)
        yield from self.notes

    def chart(self) -> Any:
        """A panel for each figure."""
        import altair as alt

        from humanscore.results.interval_chart import Estimate, curve_chart

        def panel(name: str, figure: Metric) -> Any:
            points = {
                c.step: Estimate(c.tracker, c.figures[name], c.intervals[name]) for c in self.checkpoints
            }
            chart = curve_chart(points, "Training step", figure.heading, f".{figure.digits}f")
            return chart.properties(width=200, height=140)

        subtitle = [line for note in self.notes for line in wrap(note, 170)]
        title = alt.Title(
            "Figures over training, with 95 % intervals where the motions allow", subtitle=subtitle
        )
        return alt.concat(*(panel(*shown) for shown in self._shown().items()), columns=4, title=title)

    def records(self) -> list[dict[str, Any]]:
        """One row for each step."""
        return [
            {"step": each.step, "tracker": each.tracker, **each.figures}
            | {f"{name}_interval": interval for name, interval in each.intervals.items()}
            | {"protocol": self.protocol, "robot": self.robot}
            for each in self.checkpoints
        ]

    def _shown(self) -> dict[str, Metric]:
        return {name: figure for name, figure in FIGURES.items() if name in self.checkpoints[0].figures}


class _Episode(NamedTuple):
    measured: Measurement
    source: str
    humanscore: float | None


def training_curve(
    outcomes: Mapping[int, Sequence[Outcome]],
    protocol: Protocol,
    robot: Robot,
    model: Path | None,
    jobs: int | None,
) -> Curve:
    """The curve of each step's rollouts, over the motions that every step has."""
    sources = {str(outcome.path): outcome.source for step in outcomes.values() for outcome in step}
    measurements = measure(list(sources), protocol=protocol, robot=robot, jobs=jobs)
    measured, refused = {each.file: each for each in measurements.rollouts}, measurements.refused
    scores: dict[str, float] = {}
    model_notes = []
    if model:
        from humanscore.api.scores import score

        scored = score(list(sources), model, robot=robot, jobs=jobs)
        scores = {file: each.humanscore for file, each in zip(scored.files, scored.scores, strict=True)}
        refused, model_notes = [*refused, *scored.refused], [f"Model: {model}.", *scored.notes]
    if refused:
        raise HumanScoreError(f"The rollouts are saved, but give no curve. {refused[0]}")
    ran = {step: {each.path.parts[-2:]: str(each.path) for each in done} for step, done in outcomes.items()}
    shared = sorted(set.intersection(*map(set, ran.values())))
    if not shared:
        raise HumanScoreError("The rollouts are saved, but give no curve: the checkpoints share no motion.")
    checkpoints = [
        _checkpoint(
            step, [_Episode(measured[f], sources[f], scores.get(f)) for f in map(files.__getitem__, shared)]
        )
        for step, files in ran.items()
    ]
    motions = [Path(name).stem for _, name in shared]
    notes = [
        f"Protocol: {protocol}. Robot: {robot.name}. {counted(len(motions), 'motion')}: {some(motions)}."
    ]
    if protocol == "paper":
        notes.append("A failed episode's errors count only up to its failure, so read them beside Succ.")
    if unshared := sorted(
        {Path(name).stem for files in ran.values() for _, name in files.keys() - {*shared}}
    ):
        notes.append(f"Left out, as some checkpoint lacks them: {some(unshared)}.")
    return Curve(checkpoints, protocol, robot.name, motions, model, notes + model_notes)


def _checkpoint(step: int, episodes: Sequence[_Episode]) -> Checkpoint:
    """Succ counts episodes and the others frames. Repeats and copies of a recording are one source group."""
    weighted = {"succ": [(100.0 * each.measured.success, 1) for each in episodes]}
    weighted |= {name: [(getattr(e.measured, name), e.measured.weight) for e in episodes] for name in METRICS}
    if episodes[0].humanscore is not None:
        weighted["humanscore"] = [(each.humanscore or 0.0, each.measured.frames) for each in episodes]
    point = Checkpoint(step, episodes[0].measured.tracker, dict.fromkeys(weighted), dict.fromkeys(weighted))
    for name, rows in weighted.items():
        known = [
            (v, source_key(e.source), w) for (v, w), e in zip(rows, episodes, strict=True) if v is not None
        ]
        if known:
            sums, limit = Sums.of(*zip(*known, strict=True)), _UPPER_LIMITS.get(name)
            bounds = (
                limit * share_bounds(Sums(sums.totals / limit, sums.weights)) if limit else size_bounds(sums)
            )
            falls = episodes[0].measured.protocol == "released" and not limit
            enough = len(sums.weights) >= FEWEST_GROUPS_WITH_FALLS * falls
            point.figures[name], point.intervals[name] = (
                float(sums.mean),
                as_interval(bounds) if enough else None,
            )
    return point


def _cell(value: float | None, figure: Metric) -> str:
    return "-" if value is None else f"{value:.{figure.digits}f}"
