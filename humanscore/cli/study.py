"""Commands that fill a study and say where it stands."""

from typing import Annotated, Literal

import typer

from humanscore.cli import options
from humanscore.cli.output import counted, finish_batch, say, warn
from rollouts.errors import HumanScoreError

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
    from humanscore.intake import add_rollouts
    from rollouts.files import ReadOptions, find_rollouts

    files = find_rollouts(paths)
    stated = ReadOptions(tracker=tracker, family=family, fps=fps, quat=quat)
    intake = add_rollouts(Workspace(workspace, create=True), files, stated, jobs)
    for warning in intake.warnings:
        warn(warning)
    say(
        f"Added {counted(intake.added, 'rollout')}; {intake.known:,} already there, {len(intake.refused):,} refused."
    )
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
        from humanscore.uncertain_pairing import add_uncertain_pairs

        added = add_uncertain_pairs(study, count, seed)
    else:
        from humanscore.pairing import add_balanced_pairs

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
