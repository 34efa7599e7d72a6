"""Commands that use a trained model."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

import humanscore
from humanscore.cli import options
from humanscore.cli.model import ModelFile
from humanscore.cli.output import show
from rollouts.utils.errors import HumanScoreError

if TYPE_CHECKING:
    from humanscore.study.study import Study

app = typer.Typer()


@app.command()
def score(
    paths: options.RolloutPaths,
    model: ModelFile = None,
    timeline: Annotated[bool, Option("--timeline", help="Also find the moments that cost the most.")] = False,
    plot: Annotated[
        Path | None, Option(help="Draw one rollout's timeline to this file.", metavar="FILE")
    ] = None,
    fps: options.Fps = None,
    quat: options.Quat = None,
    robot: options.Robot = None,
    any_robot: Annotated[
        bool, Option("--any-robot", help="Also score a robot that the model did not learn from.")
    ] = False,
    jobs: options.Jobs = None,
    ray: options.Ray = None,
    json: options.Json = False,
    workspace: options.WorkspacePath = options.DEFAULT_WORKSPACE,
) -> None:
    """Give rollout files their HumanScore, from 0 to 100."""
    given: dict[str, Any] = {"timeline": timeline, "plot": plot, "fps": fps, "quat": quat, "robot": robot}
    given |= {"any_robot": any_robot, "jobs": jobs, "ray": ray, "model": model}
    show((_study_of(model, workspace) or humanscore).score(paths, **given), json)


@app.command()
def calibrate(
    paths: options.RolloutPaths,
    name: Annotated[
        str | None, Option(help="What to call this set.", show_default="its paths' names")
    ] = None,
    model: ModelFile = None,
    out: Annotated[
        Path | None, Option(help="Write the model here.", metavar="FILE", show_default="a new latest model")
    ] = None,
    fps: options.Fps = None,
    quat: options.Quat = None,
    robot: options.Robot = None,
    jobs: options.Jobs = None,
    workspace: options.WorkspacePath = options.DEFAULT_WORKSPACE,
) -> None:
    """Refit the 0-100 scale so that these rollouts have a median of 50. The old model stays as it is."""
    given: dict[str, Any] = {"name": name, "fps": fps, "quat": quat, "robot": robot, "jobs": jobs}
    if model is None:
        show(_study(workspace).calibrate(paths, out=out, **given))
    elif out is None:
        raise HumanScoreError("With --model FILE, say where the new model goes: --out FILE.")
    else:
        show(humanscore.calibrate(paths, model, out, **given))


@app.command()
def export_model(
    out: Annotated[Path, Argument(help="A file that ends in .onnx, or a new folder.", metavar="OUT")],
    model: ModelFile = None,
    robot: Annotated[
        str | None, Option(help="Export for this robot.", metavar="NAME|FILE", show_default="the model's own")
    ] = None,
    json: options.Json = False,
    workspace: options.WorkspacePath = options.DEFAULT_WORKSPACE,
) -> None:
    """Write a model as a reward for a trainer: ONNX, or a folder that needs only torch and safetensors."""
    given: dict[str, Any] = {"out": out, "model": model, "robot": robot}
    show((_study_of(model, workspace) or humanscore).export_model(**given), json)


def _study_of(model: Path | None, workspace: Path) -> "Study | None":
    """The study, unless the model is a file from outside it: that needs no workspace."""
    if model and not (model.is_file() and model.resolve().parent.parent == workspace.resolve()):
        return None
    return _study(workspace)


def _study(workspace: Path) -> "Study":
    from rm.trust import NO_MODEL

    if not workspace.exists():
        raise HumanScoreError(f"{workspace}: no model here. {NO_MODEL}")
    return options.open_study(workspace)
