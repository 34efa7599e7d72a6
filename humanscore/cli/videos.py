"""Commands that make videos."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer
from typer import Argument, Option

from humanscore.cli import options
from humanscore.cli.options import open_study
from humanscore.cli.output import show
from humanscore.results.terminal import complain, say, warn
from render.look import LONGEST_VIDEO, Look, PainterName
from rollouts.utils.errors import HumanScoreError

if TYPE_CHECKING:
    from psutil import Process

    from db.workspace import Workspace

app = typer.Typer()

_PAINTER_HELP = "numba needs no OpenGL; mujoco draws the full meshes, and wants a GPU."
_GHOST_HELP = "Show the reference behind the robot."
_KEPT = "The study keeps this choice."
_SMALLEST_PANE, _LARGEST_PANE = 64, 2160


@app.command()
def render(
    limit: Annotated[int | None, Option(min=1, help="Render at most this many.", metavar="N")] = None,
    pair: Annotated[
        list[int] | None,
        Option(min=1, max=2**31 - 1, help="Only this pair. Repeat it for more.", metavar="ID"),
    ] = None,
    clip: Annotated[
        str | None, Option(help="Only these frames of a rollout, by content id.", metavar="ID:START:END")
    ] = None,
    ahead: Annotated[bool, Option("--ahead", help="Stay ahead of the annotators, as `serve` does.")] = False,
    painter: Annotated[PainterName | None, Option(help=f"{_PAINTER_HELP} {_KEPT}")] = None,
    ghost: Annotated[bool | None, Option("--ghost/--no-ghost", help=f"{_GHOST_HELP} {_KEPT}")] = None,
    jobs: options.Jobs = None,
    ray: options.Ray = None,
    workspace: options.WorkspacePath = options.DEFAULT_WORKSPACE,
) -> None:
    """Render the pool's missing videos. Safe to stop, to repeat, and to run twice at once."""
    import psutil

    parent = psutil.Process().parent()  # Before the slow imports, during which it could end unnoticed.
    if ahead and (limit or pair or clip or ray):
        raise HumanScoreError("--ahead chooses its own pairs: leave out --limit, --pair, --clip and --ray.")
    study = open_study(workspace)
    if ahead:
        from humanscore.study.videos import change_look

        change_look(study.workspace, painter, ghost)
        _stay_ahead(study.workspace, parent, jobs)
    frames = _clip_parts(clip) if clip else None
    show(
        study.render(
            limit=limit, pair=pair or (), clip=frames, painter=painter, ghost=ghost, jobs=jobs, ray=ray
        )
    )


@app.command()
def compare(
    a: Annotated[Path, Argument(help="The rollout file on the left.", metavar="A")],
    b: Annotated[Path, Argument(help="The rollout file on the right.", metavar="B")],
    out: Annotated[Path, Option("--out", "-o", help="The .mp4 or .gif to write.", metavar="FILE")],
    start: Annotated[int, Option(min=0, help="The first frame, at 50 Hz.", metavar="N")] = 0,
    end: Annotated[int | None, Option(min=1, help="The frame to stop before.", metavar="N")] = None,
    names: Annotated[bool, Option(help="Write each tracker's name on its pane.")] = False,
    contacts: Annotated[bool, Option(help="Mark the feet that touch the floor.")] = Look.contacts,
    ghost: Annotated[bool, Option(help=_GHOST_HELP)] = Look.ghost,
    size: Annotated[str, Option(help="One pane's size.", metavar="WxH")] = f"{Look.width}x{Look.height}",
    best: Annotated[bool, Option("--best", help="A larger MP4 with no visible compression.")] = Look.best,
    painter: Annotated[PainterName, Option(help=_PAINTER_HELP)] = Look.painter,
    robot: options.Robot = None,
    fps: options.Fps = None,
    quat: options.Quat = None,
) -> None:
    """Make one side-by-side video of two rollout files. It needs no workspace."""
    from render.encoder import check_format
    from render.video import write_video
    from rollouts.files import ReadOptions, read_rollout
    from rollouts.g1 import FPS
    from rollouts.robots import load_robot

    check_format(out)
    look = Look(painter, *_pane_size(size), ghost, contacts, best, load_robot(robot))
    rollouts = [read_rollout(path, ReadOptions(fps=fps, quat=quat)) for path in (a, b)]
    for warning in dict.fromkeys(rollouts[0].warnings + rollouts[1].warnings):
        warn(warning)
    frames = max(rollout.frames for rollout in rollouts)
    end = min(end or frames, frames)
    if start >= end:
        raise HumanScoreError(f"--start {start} must be below {end}: these rollouts have {frames} frames.")
    if end - start > LONGEST_VIDEO:
        raise HumanScoreError(
            f"A video has at most {LONGEST_VIDEO:,} frames. Pick some with --start and --end."
        )
    captions = _captions([rollout.tracker for rollout in rollouts], [a, b]) if names else []
    write_video([rollout.window(start, end) for rollout in rollouts], out, look, captions)
    say(f"Wrote {out}: {(end - start) / FPS:.1f} s, {out.stat().st_size / 1000:,.0f} KB.")


def _stay_ahead(study: "Workspace", parent: "Process | None", jobs: int | None) -> NoReturn:
    from joblib import cpu_count

    from humanscore.jobs.render_ahead import Renderer, serve_parent

    serve_parent(parent)
    renderer = Renderer(study, jobs or cpu_count(), complain)
    while True:
        renderer.step()


def _captions(trackers: list[str], files: list[Path]) -> list[str]:
    """The trackers' names, or the files' where only those tell the panes apart."""
    if all(trackers) and (trackers[0] != trackers[1] or files[0].stem == files[1].stem):
        return trackers
    return [file.stem for file in files]


def _clip_parts(text: str) -> tuple[str, int, int]:
    match = re.fullmatch(r"([0-9a-f]+):(\d{1,9}):(\d{1,9})", text)
    if not match:
        raise HumanScoreError(
            f"--clip {text}: give a content id, a first frame and an end, such as ID:0:250."
        )
    return match[1], int(match[2]), int(match[3])


def _pane_size(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*(\d{1,5})\s*[x\u00d7]\s*(\d{1,5})\s*", text.lower())
    if not match or not all(_SMALLEST_PANE <= int(side) <= _LARGEST_PANE for side in match.groups()):
        raise HumanScoreError(
            f"--size {text}: give a pane's width and height, such as 640x480, "
            f"each from {_SMALLEST_PANE} to {_LARGEST_PANE}."
        )
    width, height = (int(side) + int(side) % 2 for side in match.groups())  # Browsers need even sides.
    return width, height
