"""Writing a study's labels out."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from db.workspace import Workspace
from humanscore.exchange.options import TABLE_FORMATS, ExportOptions
from humanscore.exchange.selection import selected
from humanscore.exchange.table_writer import write_table
from humanscore.exchange.tables import label_tables, pair_table
from humanscore.exchange.target import check_target, writing


@dataclass(frozen=True)
class Exported:
    """What an export holds.

    `labels` counts the labels that it rests on, by origin. `pairs` is None where a row is a label.
    `left_out` counts labels and pairs that passed the filters but are not in it, by a phrase that says why.
    """

    labels: Counter[str]
    pairs: int | None
    left_out: Counter[str]


def export_labels(workspace: Workspace, out: Path, options: ExportOptions) -> Exported:
    """Write a table or a dataset folder at `out`, from one snapshot of the study."""
    file_format = options.format_of(out)
    folder = file_format not in TABLE_FORMATS
    check_target(workspace, out, folder, options.force)
    names = not folder if options.names is None else options.names
    with (
        selected(workspace, options, names) as selection,
        writing(workspace, out, folder, options.force) as partial,
    ):
        pairs = None
        if options.by == "pair":
            table = pair_table(selection, selection.judgments())
            write_table(partial, file_format, [table])
            pairs = len(table)
        else:
            write_table(partial, file_format, label_tables(selection))
    return Exported(selection.origins, pairs, +selection.left_out)
