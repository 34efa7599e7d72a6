"""Commands that fill a study and say where it stands."""

import os
import shlex
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer

from db.location import WORKSPACE_VARIABLE
from humanscore.cli import options
from humanscore.cli.options import open_study
from humanscore.cli.output import show
from humanscore.results.terminal import warn
from rollouts.utils.errors import HumanScoreError

app = typer.Typer()


@app.command()
def add(
    paths: options.RolloutPaths,
    tracker: Annotated[str | None, typer.Option(help="The tracker, in place of the folder's name.")] = None,
    family: options.Family = None,
    fps: options.Fps = None,
    quat: options.Quat = None,
    robot: options.Robot = None,
    jobs: options.Jobs = None,
    workspace: options.WorkspacePath = options.DEFAULT_WORKSPACE,
) -> None:
    """Check rollouts and copy them into the workspace. Safe to repeat."""
    from rollouts.readers.array_files import ARRAY_SUFFIXES
    from rollouts.readers.input_files import find_files

    if not workspace.exists():  # A mistyped path must leave no empty workspace behind.
        find_files(paths, ARRAY_SUFFIXES, "rollout")
    study = open_study(workspace, create=True)
    show(study.add(paths, tracker=tracker, family=family, fps=fps, quat=quat, robot=robot, jobs=jobs))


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
    show(open_study(workspace).pair(count, strategy=strategy, seed=seed))


@app.command()
def benchmark(
    motions: Annotated[list[str], typer.Argument(help="Motion names, or a HumanTracker test.json.")],
    unmark: Annotated[bool, typer.Option("--unmark", help="Let these motions back in.")] = False,
    workspace: options.WorkspacePath = options.DEFAULT_WORKSPACE,
) -> None:
    """Mark benchmark test motions. They and their copies never enter pairs or training."""
    show(open_study(workspace, create=True).benchmark(motions, unmark=unmark))


@app.command()
def retire(
    pair: Annotated[list[int] | None, typer.Option(help="A pair's number. Repeatable.", metavar="N")] = None,
    rollout: Annotated[
        list[str] | None,
        typer.Option(help="A rollout, with its pairs. Repeatable.", metavar="TRACKER/MOTION"),
    ] = None,
    reason: Annotated[str, typer.Option(help="Why, for the record.", metavar="TEXT")] = "",
    undo: Annotated[bool, typer.Option("--undo", help="Bring them back, with their labels.")] = False,
    json: options.Json = False,
    workspace: options.WorkspacePath = options.DEFAULT_WORKSPACE,
) -> None:
    """Leave broken pairs or rollouts out of queues, training, rankings and exports. With none, list them."""
    show(open_study(workspace).retire(pair=pair or (), rollout=rollout or (), reason=reason, undo=undo), json)


@app.command()
def models(
    model: Annotated[
        str | None, typer.Argument(help="The model to name or delete.", show_default="the latest, to name")
    ] = None,
    title: Annotated[str | None, typer.Option(help="Call it this. --model takes the title too.")] = None,
    delete: Annotated[bool, typer.Option("--delete", help="Delete it and its reports, for good.")] = False,
    json: options.Json = False,
    workspace: options.WorkspacePath = options.DEFAULT_WORKSPACE,
) -> None:
    """List the study's models and their files, after naming or deleting one."""
    if delete and (model is None or title is not None):
        raise HumanScoreError("--delete takes a model's name, and no --title.")
    study = open_study(workspace)
    if delete and model:
        study.delete_model(model)
    elif title is not None:
        study.name_model(title, model)
    show(study.models(), json)


@app.command()
def status(json: options.Json = False, workspace: options.WorkspacePath = options.DEFAULT_WORKSPACE) -> None:
    """Show counts, and the next useful command."""
    from db.workspace import is_workspace
    from humanscore.study.status import Status

    if not is_workspace(workspace):
        warn(f"{workspace}: no workspace here yet.")
    now = open_study(workspace).status() if is_workspace(workspace) else Status()
    if workspace != Path(os.environ.get(WORKSPACE_VARIABLE) or options.DEFAULT_WORKSPACE):
        now = replace(now, next=f"{now.next} -w {shlex.quote(str(workspace))}")
    show(now, json)
