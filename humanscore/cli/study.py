"""Commands that fill a study and say where it stands."""

import os
import shlex
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Literal

import typer

from db.location import WORKSPACE_VARIABLE
from humanscore.cli import options
from humanscore.cli.output import finish_batch, print_json, say, warn
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.wording import counted

app = typer.Typer()


@app.command()
def add(
    paths: options.RolloutPaths,
    tracker: Annotated[str | None, typer.Option(help="The tracker, in place of the folder's name.")] = None,
    family: options.Family = None,
    fps: options.Fps = None,
    quat: options.Quat = None,
    jobs: options.Jobs = None,
    workspace: options.WorkspacePath = options.DEFAULT_WORKSPACE,
) -> None:
    """Check rollouts and copy them into the workspace. Safe to repeat."""
    from db.workspace import Workspace
    from humanscore.study.additions import add_rollouts
    from rollouts.files import ReadOptions, find_rollouts

    files = find_rollouts(paths)
    stated = ReadOptions(tracker=tracker, family=family, fps=fps, quat=quat)
    intake = add_rollouts(Workspace(workspace, create=True), files, stated, jobs)
    for warning in intake.warnings:
        warn(warning)
    rest = f"{intake.known:,} already there, {len(intake.refused):,} refused"
    say(f"Added {counted(intake.added, 'rollout')}; {rest}.")
    if intake.replaced:
        say(f"{intake.replaced:,} replaced an older version, which existing pairs and labels go on using.")
    finish_batch(intake.refused)


@app.command()
def pair(
    count: Annotated[int, typer.Option(min=1, help="The most pairs to add.", metavar="N")] = 1000,
    strategy: Annotated[
        Literal["balanced", "uncertain"],
        typer.Option(help="Spread pairs evenly, or pick those that the latest model would learn most from."),
    ] = "balanced",
    seed: options.Seed = 0,
    workspace: options.WorkspacePath = options.DEFAULT_WORKSPACE,
) -> None:
    """Add pairs to the pool. Those already there stay."""
    from sqlalchemy import func, select

    from db.label_tables import pairs
    from db.workspace import Workspace

    study = Workspace(workspace)
    if strategy == "uncertain":
        from humanscore.study.uncertain_pairs import add_uncertain_pairs

        added = add_uncertain_pairs(study, count, seed)
    else:
        from humanscore.study.pairs import add_balanced_pairs

        added = add_balanced_pairs(study, count, seed)
    with study.read() as connection:
        total = connection.scalar(select(func.count()).select_from(pairs))
    if not total:
        raise HumanScoreError(
            "Nothing to pair. A pair needs two trackers' rollouts of one motion: the same file name and the "
            "same reference, at least 1 s long, and not a benchmark motion."
        )
    rest = "" if added == count else " These rollouts offer no more."
    say(f"Added {counted(added, 'pair')}; the pool has {total:,}.{rest}")


@app.command()
def benchmark(
    motions: Annotated[list[str], typer.Argument(help="Motion names, or a HumanTracker test.json.")],
    unmark: Annotated[bool, typer.Option("--unmark", help="Let these motions back in.")] = False,
    workspace: options.WorkspacePath = options.DEFAULT_WORKSPACE,
) -> None:
    """Mark benchmark test motions. They and their copies never enter pairs or training."""
    from db.benchmark import change_benchmark
    from db.workspace import Workspace
    from humanscore.study.status import study_status
    from rollouts.motions import SUFFIXES, read_motion_list

    names = []
    for path in map(Path, motions):
        if path.suffix.lower() == ".json":
            names += [listed.name for listed in read_motion_list(path)]
        else:
            names.append(path.stem if path.suffix.lower() in SUFFIXES else path.name)
    study = Workspace(workspace, create=True)
    with study.write() as connection:
        unknown = change_benchmark(connection, names, listed=not unmark)
    if unknown:
        later = "" if unmark else " Such a motion is marked if it is added later."
        warn(f"{counted(len(unknown), 'name')} matched no motion, such as {unknown[0]!r}.{later}")
    now = study_status(study)
    say(f"{now.benchmark_motions:,} of {counted(now.motions, 'motion')} are kept for the benchmark.")


@app.command()
def status(json: options.Json = False, workspace: options.WorkspacePath = options.DEFAULT_WORKSPACE) -> None:
    """Show counts, and the next useful command."""
    from db.workspace import Workspace, is_workspace
    from humanscore.study.status import Status, study_status

    if not is_workspace(workspace):
        warn(f"{workspace}: no workspace here yet.")
    now = study_status(Workspace(workspace)) if is_workspace(workspace) else Status()
    if workspace != Path(os.environ.get(WORKSPACE_VARIABLE) or options.DEFAULT_WORKSPACE):
        now = replace(now, next=f"{now.next} -w {shlex.quote(str(workspace))}")
    if json:
        print_json(asdict(now))
        return
    kept = f", {now.benchmark_motions:,} kept for the benchmark" if now.benchmark_motions else ""
    origins = ", ".join(f"{number:,} {origin}" for origin, number in sorted(now.labels_by_origin.items()))
    details = {
        "rollouts": f"{counted(now.trackers, 'tracker')}, {counted(now.motions, 'motion')}{kept}",
        "labels": origins,
    }
    for name in ("rollouts", "pairs", "videos", "labels", "models"):
        say(f"{name.capitalize():<9}{getattr(now, name):>8,}  {details.get(name, '')}".rstrip())
    say(f"Next: {now.next}")
