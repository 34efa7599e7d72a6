"""Commands that move labels in and out."""

import signal
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from humanscore.cli import options
from humanscore.cli.options import open_study
from humanscore.cli.output import show
from humanscore.datasets.options import FORMATS, ExportOptions, Format, Unit

app = typer.Typer()


@app.command("import")
def import_(
    path: Annotated[
        Path, Argument(help="A label table, an hf export or a HumanTracker folder.", metavar="PATH")
    ],
    origin: Annotated[
        Literal["human", "scripted"], Option(help="The origin of labels whose file states none.")
    ] = "human",
    workspace: options.WorkspacePath = options.DEFAULT_WORKSPACE,
) -> None:
    """Take in labels: all of them, or none if any is bad. Safe to repeat."""
    show(open_study(workspace, create=path.is_dir()).import_labels(path, origin=origin))


@app.command()
def export(
    out: Annotated[
        Path, Argument(help="The file, or for hf and humantracker the folder, to write.", metavar="OUT")
    ],
    file_format: Annotated[
        Format | None,
        Option("--format", help=f"One of {', '.join(FORMATS)}.", metavar="NAME", show_default="by suffix"),
    ] = None,
    labels: options.Labels = ExportOptions.labels,
    by: Annotated[Unit, Option(help="What a row of a table is.")] = ExportOptions.by,
    family: Annotated[list[str] | None, Option(help="Only this family. Repeatable.", metavar="NAME")] = None,
    annotator: Annotated[
        list[str] | None, Option(help="Only this annotator. Repeatable.", metavar="NAME")
    ] = None,
    split: Annotated[
        list[str] | None, Option(help="Only train, validation or test. Repeatable.", metavar="SPLIT")
    ] = None,
    names: Annotated[
        bool | None,
        Option(
            "--names/--pseudonyms",
            help="Annotators' names and notes, or pseudonyms and no notes.",
            show_default="pseudonyms in folders and for recruits, else names",
        ),
    ] = None,
    videos: Annotated[bool, Option("--videos", help="hf: include each pair's video.")] = False,
    relative_paths: Annotated[
        bool, Option("--relative-paths", help="humantracker: give clip paths from the folder, not in full.")
    ] = False,
    force: Annotated[bool, Option("--force", help="Replace a file, or an earlier export's folder.")] = False,
    workspace: options.WorkspacePath = options.DEFAULT_WORKSPACE,
) -> None:
    """Write a preference dataset."""
    # A stopped export then clears up, as it does on Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    exported = open_study(workspace).export_labels(
        out,
        format=file_format,
        labels=labels,
        by=by,
        family=family or (),
        annotator=annotator or (),
        split=split or (),
        names=names,
        videos=videos,
        relative_paths=relative_paths,
        force=force,
    )
    show(exported)
