"""Commands that train, validate and use HumanScore."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option

from humanscore.cli import options
from humanscore.cli.options import open_study
from humanscore.cli.output import show
from rm.settings import Preset

app = typer.Typer()

_LATEST = "the workspace's latest"
ModelFile = Annotated[
    Path | None,
    Option(help="A model file, or one of the authors' checkpoints.", metavar="FILE", show_default=_LATEST),
]
ModelName = Annotated[
    str | None, Option(help="One of the workspace's models.", metavar="NAME", show_default=_LATEST)
]
Plot = Annotated[Path | None, Option(help="Draw charts to this SVG, PNG, PDF or HTML file.", metavar="FILE")]


@app.command()
def judge(
    judge: Annotated[str, Option(help="smoothness, worst_moment or rhythm.", metavar="NAME")] = "smoothness",
    count: Annotated[
        int | None, Option(min=1, help="The most pairs to label.", metavar="N", show_default="all")
    ] = None,
    seed: options.Seed = 0,
    workspace: options.WorkspacePath = options.DEFAULT_WORKSPACE,
) -> None:
    """Label the pool's pairs with a noisy script, to try things out. The labels are marked as scripted."""
    show(open_study(workspace).judge(judge, count=count, seed=seed))


@app.command()
def train(
    preset: Annotated[
        Preset | None,
        Option(help="The compact ensemble, the paper's model or the released one.", show_default="fast"),
    ] = None,
    labels: options.Labels = "human",
    seed: options.Seed = 0,
    settings: Annotated[
        list[str] | None,
        Option("--set", help="Change a setting, such as epochs=10. Repeatable.", metavar="NAME=VALUE"),
    ] = None,
    without: Annotated[
        list[str] | None, Option(help="Leave out a signal, such as contact. Repeatable.", metavar="SIGNAL")
    ] = None,
    forces: Annotated[
        bool, Option("--forces", help="Also read foot_force, which every scored rollout must then have.")
    ] = False,
    future_reference: Annotated[
        bool, Option("--future-reference", help="Also read the coming reference.")
    ] = False,
    parent: Annotated[
        str | None,
        Option(
            "--from",
            help="Go on from this model: a name, a file or the authors' checkpoint.",
            metavar="MODEL",
        ),
    ] = None,
    device: Annotated[
        Literal["auto", "cpu", "cuda"], Option(help="auto takes CUDA when it is present.")
    ] = "auto",
    jobs: options.Jobs = None,
    json: options.Json = False,
    workspace: options.WorkspacePath = options.DEFAULT_WORKSPACE,
) -> None:
    """Train HumanScore on the labels and validate it on unseen motions. Resumes after a kill."""
    changed = dict(setting.partition("=")[::2] for setting in settings or ())
    result = open_study(workspace).train(
        preset,
        labels=labels,
        seed=seed,
        settings=changed,
        without=without or (),
        forces=forces,
        future_reference=future_reference,
        parent=parent,
        device=device,
        jobs=jobs,
    )
    show(result, json)


@app.command()
def report(
    model: ModelName = None,
    plot: Plot = None,
    json: options.Json = False,
    workspace: options.WorkspacePath = options.DEFAULT_WORKSPACE,
) -> None:
    """Show a model's validation: its align rate beside the baselines, its calibration and its mistakes."""
    show(open_study(workspace).report(model, plot=plot), json)


@app.command()
def ablate(
    model: ModelName = None,
    retrain: Annotated[bool, Option(help="Also train with the future reference, to compare.")] = True,
    plot: Plot = None,
    json: options.Json = False,
    workspace: options.WorkspacePath = options.DEFAULT_WORKSPACE,
) -> None:
    """Run the paper's studies: which signals and how much context the align rate depends on."""
    show(open_study(workspace).ablate(model, retrain=retrain, plot=plot), json)


@app.command()
def audit(
    model: ModelFile = None,
    json: options.Json = False,
    workspace: options.WorkspacePath = options.DEFAULT_WORKSPACE,
) -> None:
    """See whether a model can be fooled: how it scores frozen, floating and otherwise spoiled rollouts."""
    show(open_study(workspace).audit(model), json)
