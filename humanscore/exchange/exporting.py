"""Writing a study's labels out."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from db.judgments import Judgment
from db.workspace import Workspace
from humanscore.exchange.options import TABLE_FORMATS, ExportOptions
from humanscore.exchange.selection import Selection, selected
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
    warnings: list[str]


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
        pairs, warnings = None, []
        if folder:
            written = _write_folder(workspace, selection, file_format, partial, out)
            pairs, in_test = len(written), sum(judgment.pair.side == "test" for judgment in written)
            if in_test in (0, pairs) and not options.splits:
                empty = "train" if in_test else "test"
                warnings.append(f"The {empty} split is empty: too few source motions have labels.")
        elif options.by == "pair":
            table = pair_table(selection, selection.judgments())
            write_table(partial, file_format, [table])
            pairs = len(table)
        else:
            write_table(partial, file_format, label_tables(selection))
    return Exported(selection.origins, pairs, +selection.left_out, warnings)


def _write_folder(
    workspace: Workspace, selection: Selection, file_format: str, partial: Path, out: Path
) -> list[Judgment]:
    if file_format == "hf":
        from humanscore.exchange.hf_writer import write_hf

        return write_hf(workspace, selection, partial)
    from humanscore.exchange.humantracker_writer import write_humantracker

    return write_humantracker(workspace, selection, partial, out.resolve())
