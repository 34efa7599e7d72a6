"""The command that makes rollouts."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from humanscore.cli import options
from humanscore.results.terminal import complain, say, warn
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.wording import counted

app = typer.Typer()


@app.command()
def simulate(
    paths: Annotated[list[Path], Argument(help="Motion files, or folders of them.", metavar="PATH...")],
    tracker: Annotated[str, Option(help="twist2, wbc, or your own as FILE.py:Class.", metavar="NAME")],
    out: Annotated[
        Path, Option(help="Gets a folder for the tracker, and in it one a family.", metavar="DIR")
    ],
    policy: Annotated[Path | None, Option(help="The tracker's ONNX file.", metavar="FILE")] = None,
    name: Annotated[
        str | None, Option(help="The name in the results.", metavar="N", show_default="the tracker's")
    ] = None,
    fps: options.Fps = None,
    quat: options.Quat = None,
    family: options.Family = None,
    noise: Annotated[float, Option(help="Gaussian noise on motor targets, in rad.", metavar="X")] = 0.0,
    delay: Annotated[float, Option(help="How late targets reach the motors, in ms.", metavar="MS")] = 0.0,
    friction: Annotated[
        float | None, Option(help="The floor's friction.", metavar="MU", show_default="the model's")
    ] = None,
    seed: options.Seed = 0,
    robot: options.Robot = None,
    jobs: options.Jobs = None,
    ray: options.Ray = None,
) -> None:
    """Run a tracker on reference motions and write its rollouts. Run it again to resume."""
    from rollouts.files import ReadOptions
    from rollouts.robots import load_robot
    from rollouts.simulation import Conditions
    from rollouts.simulation.batch import Simulation, motion_files, simulate_files
    from rollouts.simulation.tracker import TrackerSource
    from rollouts.utils.parallel import Workers
    from rollouts.utils.progress import progress

    source = TrackerSource.parse(tracker, policy)
    conditions = Conditions(noise, delay, friction, seed)
    reading = ReadOptions(family=family, fps=fps, quat=quat)
    simulation = Simulation(source, out, name or source.name, conditions, load_robot(robot), reading)
    files = motion_files(paths, out)
    done = []
    for outcome in progress(simulate_files(simulation, files, Workers(jobs, ray)), "Simulating", len(files)):
        if isinstance(outcome, HumanScoreError):
            complain(str(outcome))  # At once: a faulty tracker should not run for hours unnoticed.
            continue
        done.append(outcome)
        for warning in outcome.warnings:
            warn(warning)
    kept, replaced = sum(outcome.kept for outcome in done), sum(outcome.replacing for outcome in done)
    refused = len(files) - len(done)
    say(
        f"Simulated {counted(len(done) - kept, 'motion')} into {out / simulation.name}; "
        f"{kept:,} already there, {refused:,} refused."
    )
    if replaced:
        say(f"{replaced:,} replaced an outdated rollout. To keep several variants, give each its own --name.")
    if refused:
        raise typer.Exit(1)
