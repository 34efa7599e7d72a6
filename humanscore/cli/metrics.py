"""Commands that measure rollouts and describe robots."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import humanscore
from humanscore.cli import options
from humanscore.cli.output import show
from humanscore.results.terminal import say
from rollouts.metric_table import METRICS, Protocol

app = typer.Typer()


@app.command()
def metrics(
    paths: options.RolloutPaths,
    protocol: Annotated[Protocol, Option(help="`released` compares with the authors' tables.")] = "paper",
    columns: Annotated[
        list[str] | None,
        Option(
            "--columns",
            "--column",
            help=f"The metrics to show, between commas: {', '.join(METRICS)}.",
            metavar="NAMES",
            show_default="all",
        ),
    ] = None,
    summary: Annotated[bool, Option("--summary", help="Only the figures by tracker and family.")] = False,
    json: options.Json = False,
    fps: options.Fps = None,
    quat: options.Quat = None,
    robot: options.Robot = None,
    jobs: options.Jobs = None,
) -> None:
    """Show success and the other metrics of rollout files, and sum them up. Needs no workspace."""
    found = humanscore.measure(
        paths, protocol=protocol, columns=columns, fps=fps, quat=quat, robot=robot, jobs=jobs
    )
    show(found.summary if summary else found, json)


@app.command()
def robot(
    robot: Annotated[str, Argument(help="An MJCF or a description file, or g1, h1 or t1.", metavar="FILE")],
    out: Annotated[
        Path | None, Option("--out", "--save", help="Save the description as YAML, to edit.", metavar="FILE")
    ] = None,
    picture: Annotated[
        Path | None,
        Option(help="Where to write its picture, a PNG.", metavar="FILE", show_default="the cache"),
    ] = None,
    apply: Annotated[
        bool, Option("--apply", help="Make it the study's description, and measure its rollouts again.")
    ] = False,
    json: options.Json = False,
    workspace: options.WorkspacePath = options.DEFAULT_WORKSPACE,
) -> None:
    """Show the parts, joint groups and mirror map that are inferred for a humanoid, with a picture."""
    from platformdirs import user_cache_path

    found = humanscore.load_robot(robot)
    picture = picture or user_cache_path("humanscore") / f"{found.name}.png"
    show(humanscore.describe_robot(found, out=out, picture=picture), json)
    if apply:
        options.open_study(workspace).set_robot(found)
        if not json:
            say("The study now has this description. Models keep the old one: run `humanscore train` again.")
