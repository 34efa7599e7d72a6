"""Commands that measure rollouts and rank trackers."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any, Literal

import typer

from humanscore.cli import options
from humanscore.cli.output import finish_batch, print_json, print_table
from humanscore.results.terminal import say, warn
from rollouts.utils.errors import HumanScoreError

app = typer.Typer()

_REFUSALS_SHOWN = 5
_COLUMNS = {
    "mpjpe": ("MPJPE", ".3f"),
    "mpjve": ("MPJVE", ".2f"),
    "keypoint_error": ("Keypoint", ".3f"),
    "joint_acc": ("Acc", ".1f"),
    "joint_jerk": ("Jerk", ".0f"),
    "contact_accuracy": ("Contact", ".2f"),
    "foot_slip": ("Slip", ".3f"),
}


@app.command()
def metrics(
    paths: options.RolloutPaths,
    protocol: Annotated[
        Literal["paper", "released"], typer.Option(help="`released` compares with the authors' tables.")
    ] = "paper",
    json: options.Json = False,
    fps: options.Fps = None,
    quat: options.Quat = None,
    robot: options.Robot = None,
    jobs: options.Jobs = None,
) -> None:
    """Show success and the diagnostics of rollout files. Needs no workspace."""
    from humanscore.api.measurements import measure_file
    from rollouts.files import ReadOptions, find_rollouts
    from rollouts.robots import load_robot
    from rollouts.utils.parallel import Workers, parallel_map
    from rollouts.utils.progress import progress

    reading = ReadOptions(fps=fps, quat=quat, robot=load_robot(robot) if robot else None)
    files = find_rollouts(paths)
    work = partial(measure_file, options=reading, protocol=protocol)
    rows, refused = [], []
    for path, result in progress(
        parallel_map(work, files, Workers(jobs), quick=True), "Measuring", len(files)
    ):
        if isinstance(result, HumanScoreError):
            refused.append(result)
            continue
        for warning in result.warnings:
            warn(warning)
        rows.append(
            {"file": str(path), **asdict(result.metrics), "frames": result.frames, "glitch": result.glitch}
        )
    if json:
        print_json(rows)
    elif rows:
        _print_metrics(rows, protocol)
    finish_batch(refused)


def _print_metrics(rows: list[dict[str, Any]], protocol: str) -> None:
    table = [
        [
            row["file"] + " (glitch)" * row["glitch"],
            "yes" if row["success"] else "no",
            f"{row['frames_executed']}/{row['frames']}",
            *("-" if row[name] is None else format(row[name], form) for name, (_, form) in _COLUMNS.items()),
        ]
        for row in rows
    ]
    print_table(["File", "Success", "Frames", *(title for title, _ in _COLUMNS.values())], table)
    done = sum(row["success"] for row in rows)
    frames = [row["frames_executed" if protocol == "paper" else "frames"] for row in rows]
    mpjpe = fmean([row["mpjpe"] for row in rows], frames)
    say(f"Succ {done / len(rows):.1%} ({done:,} of {len(rows):,}); MPJPE {mpjpe:.3f}, weighted by frames.")
    say(f"The {protocol} protocol, in rad, m and s.")


@app.command()
def leaderboard(
    json: options.Json = False,
    form: Annotated[
        Literal["table", "json", "csv", "markdown", "latex"], typer.Option("--format", help="What to print.")
    ] = "table",
    model: Annotated[
        Path | None, typer.Option(help="A model file or the authors' checkpoint.", show_default="the latest")
    ] = None,
    tracker: Annotated[
        list[str] | None, typer.Option(help="Rank only these; repeat it.", metavar="NAME")
    ] = None,
    motions: Annotated[
        Literal["all", "benchmark", "unseen"],
        typer.Option(help="All motions, the marked ones, or those that the model was not trained on."),
    ] = "all",
    labels: Annotated[
        Literal["human", "scripted", "all"] | None,
        typer.Option(help="The labels to rank by.", show_default="human, or scripted while those are few"),
    ] = None,
    jobs: options.Jobs = None,
    ray: options.Ray = None,
    workspace: options.WorkspacePath = options.DEFAULT_WORKSPACE,
) -> None:
    """Rank trackers: Succ, MPJPE and HumanScore by family, and the ranking from the labels."""
    from db.models import latest_model
    from db.workspace import Workspace
    from humanscore.study.leaderboard import formats
    from humanscore.study.leaderboard.board import BoardOptions, scored_leaderboard
    from humanscore.study.leaderboard.latex import as_latex
    from rollouts.utils.parallel import Workers

    study = Workspace(workspace)
    asked = BoardOptions(model or latest_model(study), tuple(tracker or ()), motions, labels)
    board, refused = scored_leaderboard(study, asked, Workers(jobs, ray))
    if json or form == "json":
        print_json(formats.as_json(board))
    elif form == "table":
        for index, (title, header, rows, _) in enumerate(formats.text_tables(board)):
            print_table(header, rows, title, names=1 if index else 2)
        say("\n".join(board.notes))
    else:
        write = {"csv": formats.as_csv, "markdown": formats.as_markdown, "latex": as_latex}[form]
        say(write(board).rstrip())
        for note in board.notes if form == "csv" else ():
            warn(note)
    if len(refused) > _REFUSALS_SHOWN:
        refused[_REFUSALS_SHOWN:] = [HumanScoreError(f"The model refused {len(refused):,} rollouts in all.")]
    finish_batch(refused)
