"""Running a tracker on reference motions."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any

from humanscore.api.curves import Curve, training_curve
from humanscore.results.result import Result, TextTable
from rollouts.files import ReadOptions
from rollouts.metric_table import Protocol, check_protocol
from rollouts.robots import RobotLike, load_robot
from rollouts.simulation.batch import Outcome, Simulation, motion_files, simulate_files
from rollouts.simulation.checkpoints import find_checkpoints
from rollouts.simulation.conditions import Conditions, Variation
from rollouts.simulation.generators import globals_kept
from rollouts.simulation.tracker import TrackerSource
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.parallel import Workers
from rollouts.utils.progress import progress
from rollouts.utils.public import public
from rollouts.utils.wording import counted, one_or_more

FilePath = str | PathLike[str]

MOST_REPEATS = 1000


@dataclass
class SimulateResult(Result):
    """What `simulate` did. `files` are all the rollouts, whether `simulated` now or `kept` from before.

    A folder of checkpoints has a `curve`.
    """

    folders: list[Path]
    repeats: int | None = None
    simulated: int = 0
    kept: int = 0
    replaced: int = 0
    files: list[Path] = field(default_factory=list)
    curve: Curve | None = None
    warnings: list[str] = field(default_factory=list)
    refused: list[HumanScoreError] = field(default_factory=list)

    def sections(self) -> Iterator[str | TextTable]:
        several = len(self.folders) > 1
        made = counted(self.simulated, "episode" if self.repeats or several else "motion")
        place = f"{self.folders[0]} to {self.folders[-1].name}" if several else self.folders[0]
        yield f"Simulated {made} into {place}; {self.kept:,} already there, {len(self.refused):,} refused."
        if self.replaced:
            yield (
                f"{self.replaced:,} replaced an outdated rollout. To keep several variants, give each "
                "its own name."
            )
        if self.curve:
            yield from self.curve.sections()

    def chart(self) -> Any:
        return self.curve and self.curve.chart()

    def records(self) -> list[dict[str, Any]]:
        """One row for each step of a curve, or else for each rollout."""
        if self.curve:
            return self.curve.records()
        return [
            {"tracker": file.parts[-3], "family": file.parts[-2], "motion": file.stem, "file": str(file)}
            for file in self.files
        ]


@public
def simulate(
    paths: FilePath | Iterable[FilePath] | None = None,
    *,
    tracker: str | type,
    out: FilePath,
    policy: FilePath | None = None,
    name: str | None = None,
    settings: Mapping[str, Any] | None = None,
    terms: FilePath | None = None,
    robot: RobotLike = None,
    setup: str = "default",
    fps: float | None = None,
    quat: str | None = None,
    family: str | None = None,
    motion: str | None = None,
    noise: float = 0.0,
    delay: float = 0.0,
    friction: float | None = None,
    repeats: int | None = None,
    push: float | None = None,
    vary_start: float | None = None,
    vary_mass: float | None = None,
    vary_friction: float | None = None,
    seed: int = 0,
    protocol: Protocol = "paper",
    model: FilePath | None = None,
    plot: FilePath | None = None,
    jobs: int | None = None,
    ray: str | None = None,
    on_refused: Callable[[HumanScoreError], None] | None = None,
) -> SimulateResult:
    """Run a tracker on the motions at `paths`, and write `out/<name>/<family>/<motion>.npz`. It resumes.

    `tracker` is a built-in one's name, `"FILE.py:Class"` or a class. With no `paths`, it follows the motion
    inside `policy`. A `policy` that is a folder of checkpoints gives a curve, by `protocol`, with HumanScore
    if there is a `model`, and drawn in `plot`. The other keywords are the command's options, with `settings`
    for `--set`. `on_refused` hears of each refusal as it happens.
    """
    sizes = {"push": push, "start": vary_start, "mass": vary_mass, "friction": vary_friction}
    sizes_given = {key: size for key, size in sizes.items() if size is not None}
    repeats = 1 if sizes_given and repeats is None else repeats
    if repeats is not None and not (isinstance(repeats, Integral) and 1 <= repeats <= MOST_REPEATS):
        raise HumanScoreError(
            f"--repeats must be a whole number from 1 to {MOST_REPEATS:,}, not {repeats!r}."
        )
    if motion and paths is not None:
        raise HumanScoreError("--motion names the motion inside a policy. Motion files keep their own names.")
    conditions = Conditions(noise, delay, friction, seed, setup, variation=Variation(**sizes_given))
    source = TrackerSource.parse(tracker, _path(policy), settings, _path(terms))
    checkpoints = find_checkpoints(source)
    _check_curve(len(checkpoints.trackers), protocol, _path(model), _path(plot))
    folder, body = Path(out), load_robot(robot)
    reading = ReadOptions(family=family, fps=fps, quat=quat, motion=motion)
    simulations = [
        Simulation(
            each, folder, (name or source.name) + f"_{step}" * (step is not None), conditions, body, reading
        )
        for step, each in checkpoints.trackers.items()
    ]
    files = None if paths is None else motion_files(list(map(Path, one_or_more(paths))), folder)
    result = SimulateResult(
        [folder / each.name for each in simulations], repeats, warnings=[*checkpoints.warnings]
    )
    total = len(simulations) * (1 if files is None else len(files)) * (repeats or 1)
    with globals_kept():
        outcomes = progress(
            simulate_files(simulations, files, Workers(jobs, ray), repeats), "Simulating", total
        )
        done = _tally(outcomes, result, on_refused)
        steps = {
            step: done[each.name]
            for step, each in zip(checkpoints.trackers, simulations, strict=True)
            if step is not None
        }
        try:
            result.curve = (
                training_curve(steps, protocol, body, _path(model), jobs) if steps and done else None
            )
        except HumanScoreError as error:
            result.refused.append(error)
    if result.curve:
        result.curve.notes.insert(1, f"Simulated with: {conditions.describe()}.")
    if plot and result.curve:
        from humanscore.results.charts import save_chart

        save_chart(result.curve.chart(), Path(plot))
    return result


def _check_curve(policies: int, protocol: Protocol, model: Path | None, plot: Path | None) -> None:
    """Refuse, before any long work, what would stop the curve."""
    check_protocol(protocol)
    if policies == 1 and (model or plot):
        raise HumanScoreError(
            "--model and --plot are for a curve, which needs --policy to be a folder of checkpoints."
        )
    if plot:
        from humanscore.results.charts import check_plot_path

        check_plot_path(plot)
    if model:
        from rm.scoring import load_model

        load_model(model)


def _tally(
    outcomes: Iterable[Outcome | HumanScoreError],
    result: SimulateResult,
    on_refused: Callable[[HumanScoreError], None] | None,
) -> defaultdict[str, list[Outcome]]:
    """Count the outcomes in `result`, and return each tracker's. Repeats of a message are left out."""
    done, refused = defaultdict(list), {}
    for outcome in outcomes:
        if isinstance(outcome, HumanScoreError):
            if on_refused and str(outcome) not in refused:
                on_refused(outcome)
            refused[str(outcome)] = outcome
            continue
        done[outcome.path.parts[-3]].append(outcome)
        result.files.append(result.folders[0].parent.joinpath(*outcome.path.parts[-3:]))
        result.kept += outcome.kept
        result.simulated += not outcome.kept
        result.replaced += outcome.replacing
        result.warnings += outcome.warnings
    result.warnings, result.refused = list(dict.fromkeys(result.warnings)), list(refused.values())
    return done


def _path(given: FilePath | None) -> Path | None:
    return None if given is None else Path(given)
