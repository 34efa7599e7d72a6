"""Commands that move labels in and out."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from humanscore.cli import options
from humanscore.cli.output import say, warn
from humanscore.datasets.options import FORMATS, ExportOptions, Format, Unit
from rollouts.utils.wording import counted, labels_by_origin, some

app = typer.Typer()

_SKIPPED = {
    "known": "already there",
    "undone": "since undone or revised here, and left so",
    "repeated": "given twice in the file, and taken once",
}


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
    from db.workspace import Workspace
    from humanscore.datasets.imports import import_labels

    result = import_labels(Workspace(workspace, create=path.is_dir()), path, origin)
    for warning in result.warnings:
        warn(warning)
    skipped = "".join(
        f"; {result.skipped[key]:,} {why}" for key, why in _SKIPPED.items() if result.skipped[key]
    )
    people = f" by {some(result.annotators)}" if result.annotators else ""
    say(f"Imported {labels_by_origin(result.added)}{people}{skipped}.")
    if result.rollouts or result.pairs:
        new = ((result.rollouts, "rollout"), (result.pairs, "pair"))
        say(f"Added {' and '.join(counted(count, noun) for count, noun in new if count)}.")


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
        list[str] | None, Option(help="Only train, validation or test. Repeatable.", metavar="SIDE")
    ] = None,
    names: Annotated[
        bool | None,
        Option(
            "--names/--pseudonyms",
            help="Annotators' names and notes, or pseudonyms and no notes.",
            show_default="names in tables, pseudonyms in folders",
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
    from db.workspace import Workspace
    from humanscore.datasets.exports import export_labels

    asked = ExportOptions(
        format=file_format,
        labels=labels,
        by=by,
        families=tuple(family or ()),
        annotators=tuple(annotator or ()),
        splits=tuple(split or ()),
        names=names,
        videos=videos,
        relative_paths=relative_paths,
        force=force,
    )
    result = export_labels(Workspace(workspace), out, asked)
    for warning in result.warnings:
        warn(warning)
    pairs = "" if result.pairs is None else f"{counted(result.pairs, 'pair')} from "
    say(f"Wrote {pairs}{labels_by_origin(result.labels)} to {out}.")
    for reason, count in result.left_out.items():
        say(f"Left out, {reason}: {count:,}.")
