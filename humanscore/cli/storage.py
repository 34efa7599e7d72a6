"""Commands that look after the workspace itself."""

from pathlib import Path
from typing import Annotated

import typer

from humanscore.cli import options
from humanscore.cli.options import open_study
from humanscore.results.terminal import say

app = typer.Typer()

DatabaseUrl = Annotated[
    str | None,
    typer.Option(
        help="Keep the tables in this empty PostgreSQL database.", metavar="URL", show_default="SQLite"
    ),
]


@app.command()
def init(database: DatabaseUrl = None, workspace: options.WorkspacePath = options.DEFAULT_WORKSPACE) -> None:
    """Start an empty study. Needed only for PostgreSQL: `add` starts one on SQLite."""
    from humanscore.study.study import Study

    study = Study.create(workspace, database=database).workspace
    say(f"Started a study in {workspace}, with its tables in {study.database.name}.")


@app.command()
def backup(
    out: Annotated[Path, typer.Argument(help="A new folder.")],
    workspace: options.WorkspacePath = options.DEFAULT_WORKSPACE,
) -> None:
    """Take a consistent copy of the study, also while people label."""
    open_study(workspace).backup(out)
    say(f"Backed up to {out}. Bring it back with `humanscore restore`.")


@app.command()
def restore(
    source: Annotated[Path, typer.Argument(help="A backup, or any workspace.", metavar="BACKUP")],
    database: DatabaseUrl = None,
    workspace: options.WorkspacePath = options.DEFAULT_WORKSPACE,
) -> None:
    """Make a new workspace from a backup. With --database this also moves a study to PostgreSQL."""
    from humanscore.study.study import Study

    Study.restore(source, workspace, database=database).close()
    say(f"Restored to {workspace}.")
