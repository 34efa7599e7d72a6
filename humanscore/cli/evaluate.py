"""The command that ranks trackers."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from humanscore.cli import options
from humanscore.cli.output import finish_batch, print_json, print_table
from humanscore.results.terminal import say, warn
from rollouts.utils.errors import HumanScoreError

app = typer.Typer()

_REFUSALS_SHOWN = 5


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
