"""The command that makes rollouts."""

import ast
import sys
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

from humanscore.cli import options
from humanscore.cli.output import show
from humanscore.results.terminal import complain
from rollouts.metric_table import Protocol
from rollouts.utils.errors import HumanScoreError

app = typer.Typer()

_CURVE = "The curve of a folder of checkpoints"
_TRACKERS = "exported, twist2, wbc, gmt, sonic, humanoid-gpt, or your own as FILE.py:Class."


def _repeating(text: str, metavar: str, default: str) -> Any:
    return Option(help=text, metavar=metavar, show_default=default, rich_help_panel="Repeats")


@app.command()
def simulate(
    *,
    paths: Annotated[
        list[Path] | None,
        Argument(help="Motion files, or folders of them.", metavar="PATH", show_default="the policy's own"),
    ] = None,
    tracker: Annotated[str, Option(help=_TRACKERS, metavar="NAME")],
    out: Annotated[
        Path, Option(help="Gets a folder for the tracker, and in it one a family.", metavar="DIR")
    ],
    policy: Annotated[
        Path | None, Option(help="The tracker's weights, or a folder of checkpoints.", metavar="PATH")
    ] = None,
    name: Annotated[
        str | None, Option(help="The name in the results.", metavar="N", show_default="the tracker's")
    ] = None,
    settings: Annotated[
        list[str] | None, Option("--set", help="A setting for the tracker. Repeatable.", metavar="NAME=VALUE")
    ] = None,
    terms: Annotated[
        Path | None, Option(help="A Python file of more observation terms for `exported`.", metavar="FILE")
    ] = None,
    robot: Annotated[
        str | None,
        Option(help="g1, h1, t1, or an MJCF or description file.", metavar="NAME|FILE", show_default="g1"),
    ] = None,
    setup: Annotated[
        Literal["default", "released"],
        Option(help="released is the HumanTracker authors' G1, step and start."),
    ] = "default",
    fps: options.Fps = None,
    quat: options.Quat = None,
    family: options.Family = None,
    motion: Annotated[
        str | None, Option(help="A name for the motion inside the policy.", metavar="N")
    ] = None,
    noise: Annotated[float, Option(help="Gaussian noise on motor targets, in rad.", metavar="X")] = 0.0,
    delay: Annotated[float, Option(help="How late targets reach the motors, in ms.", metavar="MS")] = 0.0,
    friction: Annotated[
        float | None, Option(help="The floor's friction.", metavar="MU", show_default="the model's")
    ] = None,
    repeats: Annotated[
        int | None, _repeating("Run each motion this often, pushed and varied.", "N", "once, undisturbed")
    ] = None,
    push: Annotated[float | None, _repeating("The strongest push, in m/s.", "V", "0.5")] = None,
    vary_start: Annotated[float | None, _repeating("Of the first joint angles, in rad.", "X", "0.05")] = None,
    vary_mass: Annotated[float | None, _repeating("Of the robot's mass, as a share.", "X", "0.1")] = None,
    vary_friction: Annotated[float | None, _repeating("Of the friction, as a share.", "X", "0.3")] = None,
    protocol: Annotated[
        Protocol, Option(help="The rules of the curve's figures.", rich_help_panel=_CURVE)
    ] = "paper",
    model: Annotated[
        Path | None, Option(help="Add this model's HumanScore.", metavar="FILE", rich_help_panel=_CURVE)
    ] = None,
    plot: Annotated[
        Path | None,
        Option(help="Draw it to an SVG, PNG, PDF or HTML file.", metavar="FILE", rich_help_panel=_CURVE),
    ] = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    ray: options.Ray = None,
    json: options.Json = False,
) -> None:
    """Run a tracker on reference motions and write its rollouts. Run it again to resume."""
    from humanscore.api import simulations

    result = simulations.simulate(
        paths or None,
        tracker=tracker,
        out=out,
        policy=policy,
        name=name,
        settings=dict(map(_setting, settings or ())),
        terms=terms,
        robot=robot,
        setup=setup,
        fps=fps,
        quat=quat,
        family=family,
        motion=motion,
        noise=noise,
        delay=delay,
        friction=friction,
        repeats=repeats,
        push=push,
        vary_start=vary_start,
        vary_mass=vary_mass,
        vary_friction=vary_friction,
        seed=seed,
        protocol=protocol,
        model=model,
        plot=plot,
        jobs=jobs,
        ray=ray,
        # Someone who watches is told at once, so that a faulty tracker does not run for hours unnoticed.
        on_refused=(lambda error: complain(str(error))) if sys.stderr.isatty() else None,
    )
    show(result, json)


def _setting(text: str) -> tuple[str, Any]:
    """A value is a Python literal, true or false, or else text."""
    name, equals, value = text.partition("=")
    if not (name.isidentifier() and equals):
        raise HumanScoreError(f"--set takes NAME=VALUE, such as kp=300, not {text!r}.")
    try:
        return name, ast.literal_eval(value.title() if value in ("true", "false") else value)
    except (ValueError, SyntaxError, TypeError):
        return name, value
