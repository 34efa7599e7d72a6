"""Commands that make videos."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer
from typer import Argument, Option

from humanscore.cli import options
from humanscore.cli.options import open_study
from humanscore.cli.output import show
from humanscore.results.terminal import complain
from render.look import Look, PainterName
from rollouts.utils.errors import HumanScoreError

if TYPE_CHECKING:
    from psutil import Process

    from db.workspace import Workspace

app = typer.Typer()

_PAINTER_HELP = "numba needs no OpenGL; mujoco draws the full meshes, and wants a GPU."
_GHOST_HELP = "Show the reference behind the robot."
_KEPT = "The study keeps this choice."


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
    paths: Annotated[
        list[Path], Argument(help="One to four rollout files, from left to right.", metavar="FILE...")
    ],
    out: Annotated[Path, Option("--out", "-o", help="An .mp4, a .gif, or a .png filmstrip.", metavar="FILE")],
    start: Annotated[int, Option(min=0, help="The first frame, at 50 Hz.", metavar="N")] = 0,
    end: Annotated[int | None, Option(min=1, help="The frame to stop before.", metavar="N")] = None,
    moments: Annotated[int, Option(help="The columns of a filmstrip.", metavar="N")] = 6,
    names: Annotated[bool, Option(help="Write each tracker's name on its pane.")] = False,
    contacts: Annotated[bool, Option(help="Mark the feet that touch the floor.")] = Look.contacts,
    trails: Annotated[bool, Option(help="Draw each foot's path over the last 2 s.")] = Look.trails,
    close_up: Annotated[bool, Option("--close-up", help="Show the feet from near.")] = Look.close_up,
    ghost: Annotated[bool, Option(help=_GHOST_HELP)] = Look.ghost,
    size: Annotated[str, Option(help="One pane's size.", metavar="WxH")] = f"{Look.width}x{Look.height}",
    best: Annotated[bool, Option("--best", help="A larger MP4 with no visible compression.")] = Look.best,
    painter: Annotated[PainterName, Option(help=_PAINTER_HELP)] = Look.painter,
    robot: options.Robot = None,
    fps: options.Fps = None,
    quat: options.Quat = None,
) -> None:
    """Draw rollouts side by side, as a video or a filmstrip. It needs no workspace."""
    from humanscore.api import comparisons

    drawn = comparisons.compare(
        paths,
        out,
        start=start,
        end=end,
        moments=moments,
        names=names,
        size=_pane_size(size),
        painter=painter,
        robot=robot,
        fps=fps,
        quat=quat,
        contacts=contacts,
        trails=trails,
        close_up=close_up,
        ghost=ghost,
        best=best,
    )
    show(drawn)


def _stay_ahead(study: "Workspace", parent: "Process | None", jobs: int | None) -> NoReturn:
    from joblib import cpu_count

    from humanscore.jobs.render_ahead import Renderer, serve_parent

    serve_parent(parent)
    renderer = Renderer(study, jobs or cpu_count(), complain)
    while True:
        renderer.step()


def _clip_parts(text: str) -> tuple[str, int, int]:
    match = re.fullmatch(r"([0-9a-f]+):(\d{1,9}):(\d{1,9})", text)
    if not match:
        raise HumanScoreError(
            f"--clip {text}: give a content id, a first frame and an end, such as ID:0:250."
        )
    return match[1], int(match[2]), int(match[3])


def _pane_size(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*(\d{1,5})\s*[x\u00d7]\s*(\d{1,5})\s*", text.lower())
    if not match:
        raise HumanScoreError(f"--size {text}: give a pane's width and height, such as 640x480.")
    return int(match[1]), int(match[2])
