"""The standard metrics of rollouts, one by one and by tracker and family. No workspace is needed."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from math import inf
from statistics import fmean
from typing import Any

from humanscore.results.result import Result, TextTable
from rollouts import metrics
from rollouts.files import ReadOptions, RolloutSource, RolloutSources, find_sources, read_source, source_name
from rollouts.floor import describe_shift
from rollouts.g1 import SPARE_FRAMES
from rollouts.metric_table import METRICS, Protocol, check_protocol, metric_names
from rollouts.robots import RobotLike, load_robot
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.parallel import Workers, parallel_map
from rollouts.utils.progress import progress
from rollouts.utils.public import public
from rollouts.utils.wording import counted, some

EVERY_FAMILY = "All"


@dataclass(frozen=True)
class Measurement(metrics.Metrics):
    """One rollout's metrics. `frames` is its reference's length, and `glitch` says that it jumps."""

    file: str
    tracker: str
    family: str
    motion: str
    frames: int
    glitch: bool
    protocol: Protocol
    robot: str

    @property
    def weight(self) -> int:
        """The frames that it counts for in a mean over episodes."""
        return self.frames_executed if self.protocol == "paper" else self.frames


@dataclass(frozen=True)
class Total:
    """A tracker's episodes in one family, or in `All`. `succ` is the share that succeeded."""

    tracker: str
    family: str
    episodes: int
    succ: float
    metrics: dict[str, float | None]
    """Each of `METRICS`, as a mean weighted by frames."""
    protocol: Protocol
    robot: str
    motions: list[str]


@dataclass
class Summary(Result):
    """The `totals` by tracker and family. `notes` say what was measured, and how."""

    totals: list[Total]
    columns: list[str]
    notes: list[str]
    warnings: list[str]
    refused: list[HumanScoreError]

    def sections(self) -> Iterator[str | TextTable]:
        if self.totals:
            several_robots = len({total.robot for total in self.totals}) > 1
            several_families = len({total.family for total in self.totals}) > 2
            rows = [
                [
                    (total.tracker or "-") + f" ({total.robot})" * several_robots,
                    total.family or "-",
                    f"{round(total.succ * total.episodes):,} of {total.episodes:,}",
                    f"{100 * total.succ:.1f}",
                    *_cells(total.metrics, self.columns),
                ]
                for total in self.totals
                if several_families or total.family != EVERY_FAMILY
            ]
            header = ["Tracker", "Family", "Completed", "Succ (%)", *_headings(self.columns)]
            yield TextTable("By tracker and family, weighted by frames", header, rows, names=2)
            units = [METRICS[name].heading for name in self.columns if METRICS[name].unit]
            yield from [f"Units: {', '.join(units)}."] * bool(units) + self.notes

    def chart(self) -> Any:
        """Each tracker's value of the first column."""
        from humanscore.results.interval_chart import Estimate, interval_chart

        name = self.columns[0]
        overall = [total for total in self.totals if total.family == EVERY_FAMILY]
        rows = [Estimate(total.tracker, total.metrics[name], None) for total in overall]
        return interval_chart(rows, METRICS[name].heading, f".{METRICS[name].digits}f") if rows[1:] else None

    def to_json(self) -> list[dict[str, Any]]:
        """One entry for each row, with every metric."""
        return [
            {k: v for k, v in vars(total).items() if k != "metrics"} | total.metrics for total in self.totals
        ]


@dataclass
class Measurements(Result):
    """The metrics of `rollouts`, in order. Tables show the `columns`; JSON and pandas hold every metric."""

    columns: list[str]
    rollouts: list[Measurement] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    refused: list[HumanScoreError] = field(default_factory=list)

    @property
    def summary(self) -> Summary:
        """The same by tracker and family."""
        by_tracker = defaultdict(list)
        for each in self.rollouts:
            by_tracker[each.robot, each.tracker].append(each)
        totals = []
        for _, episodes in sorted(by_tracker.items()):
            families = sorted({each.family for each in episodes})
            totals += [_total(name, [each for each in episodes if each.family == name]) for name in families]
            totals.append(_total(EVERY_FAMILY, episodes))
        return Summary(totals, self.columns, _notes(self.rollouts), self.warnings, self.refused)

    def sections(self) -> Iterator[str | TextTable]:
        rows = [
            [
                each.file + " (glitch)" * each.glitch,
                "yes" if each.success else "no",
                f"{each.frames_executed}/{each.frames}",
                *_cells(vars(each), self.columns),
            ]
            for each in self.rollouts
        ]
        if rows:
            yield TextTable("", ["File", "Success", "Frames", *_headings(self.columns)], rows)
        yield from self.summary.sections()

    def chart(self) -> Any:
        return self.summary.chart()

    def to_json(self) -> list[dict[str, Any]]:
        """One entry for each rollout."""
        return [{"file": each.file} | vars(each) for each in self.rollouts]


@public
def measure(
    rollouts: RolloutSources,
    *,
    protocol: Protocol = "paper",
    columns: str | Iterable[str] | None = None,
    fps: float | None = None,
    quat: str | None = None,
    robot: RobotLike = None,
    jobs: int | None = None,
) -> Measurements:
    """Measure a file, a folder, a dict of arrays or a list of these. Bad rollouts are listed in `refused`.

    `columns` names the metrics that tables show, such as `["jerk", "slip"]`; by default all of them.
    """
    check_protocol(protocol)
    found = Measurements(metric_names(columns) or list(METRICS))
    options = ReadOptions(fps=fps, quat=quat, robot=None if robot is None else load_robot(robot))
    sources = find_sources(rollouts)
    named = [(source_name(source, number), source) for number, source in enumerate(sources, 1)]
    results = parallel_map(partial(_measure, options, protocol), named, Workers(jobs), quick=True)
    for (name, _), result in progress(results, "Measuring", len(named)):
        if isinstance(result, HumanScoreError):
            found.refused.append(result if name in str(result) else HumanScoreError(f"{name}: {result}"))
        else:
            found.rollouts.append(result[0])
            found.warnings += result[1]
    return found


def _measure(
    options: ReadOptions, protocol: Protocol, named: tuple[str, RolloutSource]
) -> tuple[Measurement, list[str]]:
    name, rollout = named[0], read_source(named[1], options)
    figures, warnings = metrics.measure(rollout, protocol), list(rollout.warnings)
    if figures.floor_shift:
        warnings.append(f"{name}: {describe_shift(figures.floor_shift)}")
    about = {key: getattr(rollout, key) for key in ("tracker", "family", "motion", "frames", "glitch")}
    return Measurement(
        **vars(figures), **about, file=name, protocol=protocol, robot=rollout.robot.name
    ), warnings


def _total(family: str, episodes: Sequence[Measurement]) -> Total:
    def mean(name: str) -> float | None:
        known = [each for each in episodes if getattr(each, name) is not None]
        return (
            fmean([getattr(each, name) for each in known], [each.weight for each in known]) if known else None
        )

    first, succ = episodes[0], fmean(each.success for each in episodes)
    means = {name: mean(name) for name in METRICS}
    return Total(
        first.tracker, family, len(episodes), succ, means, first.protocol, first.robot, _motions(episodes)
    )


def _motions(episodes: Sequence[Measurement]) -> list[str]:
    return sorted({each.motion or each.file for each in episodes})


def _notes(episodes: Sequence[Measurement]) -> list[str]:
    if not episodes:
        return []
    motions = _motions(episodes)
    robots = ", ".join(sorted({each.robot for each in episodes}))
    covered = f"{counted(len(motions), 'motion')}: {some(motions)}"
    notes = [f"Protocol: {episodes[0].protocol}. Robot: {robots}. {covered}."]
    if len(counts := sorted({each.joints for each in episodes})) > 1:
        notes.append(f"Absent joints are left out: means are over {counts[0]} to {counts[-1]} joints.")
    lengths: dict[str, dict[str, int]] = defaultdict(dict)
    for each in episodes:
        lengths[each.tracker][each.motion] = each.frames
    longest = {
        name: max(ran.get(name, 0) for ran in lengths.values()) for name in {e.motion for e in episodes}
    }
    for tracker, ran in sorted(lengths.items()):
        if lacking := sorted(name for name in longest if ran.get(name, -inf) < longest[name] - SPARE_FRAMES):
            notes.append(
                f"{tracker} lacks all or part of {some(lacking)}, so its row does not compare. "
                "`humanscore leaderboard` compares trackers fairly."
            )
    return notes


def _headings(columns: Sequence[str]) -> list[str]:
    return [METRICS[name].title for name in columns]


def _cells(values: dict[str, Any], columns: Sequence[str]) -> list[str]:
    return ["-" if values[name] is None else f"{values[name]:.{METRICS[name].digits}f}" for name in columns]
