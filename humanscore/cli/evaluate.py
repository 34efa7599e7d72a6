"""The command that ranks trackers."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from humanscore.cli import options
from humanscore.cli.output import show
from humanscore.results.result import Document
from rollouts.metric_table import METRICS, Protocol

app = typer.Typer()


@app.command()
def leaderboard(
    json: options.Json = False,
    form: Annotated[
        Literal["table", "json", "csv", "markdown", "latex"], typer.Option("--format", help="What to print.")
    ] = "table",
    model: Annotated[
        Path | None,
        typer.Option(help="A model's name or file, or the authors' checkpoint.", show_default="the latest"),
    ] = None,
    tracker: Annotated[
        list[str] | None, typer.Option(help="Rank only these; repeat it.", metavar="NAME")
    ] = None,
    motions: Annotated[
        Literal["all", "benchmark", "unseen", "shared"],
        typer.Option(
            help="All, the marked ones, those that the model never saw, or those that no tracker lacks."
        ),
    ] = "all",
    labels: Annotated[
        Literal["human", "scripted", "all"] | None,
        typer.Option(help="The labels to rank by.", show_default="human, or scripted while those are few"),
    ] = None,
    protocol: Annotated[
        Protocol, typer.Option(help="`released` compares with the authors' tables.")
    ] = "paper",
    columns: Annotated[
        list[str] | None,
        typer.Option(
            "--columns",
            "--column",
            help=f"What to show, between commas: succ, humanscore, {', '.join(METRICS)}, or all.",
            metavar="NAMES",
            show_default="succ,mpjpe,humanscore",
        ),
    ] = None,
    jobs: options.Jobs = None,
    ray: options.Ray = None,
    workspace: options.WorkspacePath = options.DEFAULT_WORKSPACE,
) -> None:
    """Rank trackers: Succ, MPJPE and HumanScore by family, paired tests, and ratings from the labels."""
    board = options.open_study(workspace).leaderboard(
        model=model,
        tracker=tracker or (),
        motions=motions,
        labels=labels,
        protocol=protocol,
        columns=columns or (),
        jobs=jobs,
        ray=ray,
    )
    if json or form in ("table", "json"):
        show(board, json or form == "json")
    else:
        show(Document(getattr(board, f"to_{form}")(), board.notes * (form == "csv"), board.refused))
