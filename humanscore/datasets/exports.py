"""Writing a study's labels out."""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from db.integrity import check_rollouts
from db.judgments import Judgment
from db.workspace import DATABASE_FILE, Workspace
from humanscore.datasets.options import TABLE_FORMATS, ExportOptions
from humanscore.datasets.selection import Selection, selected
from humanscore.datasets.tables.writer import label_tables, pair_table, write_table
from humanscore.results.result import Result
from rollouts.utils.atomic import atomic_output
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.public import spelt
from rollouts.utils.wording import counted, labels_by_origin


@dataclass(frozen=True)
class Exported(Result):
    """What an export holds.

    `labels` counts the labels that it rests on, by origin. `pairs` is None where a row is a label.
    `left_out` counts labels and pairs that passed the filters but are not in it, by a phrase that says why.
    """

    labels: Counter[str]
    pairs: int | None
    left_out: Counter[str]
    warnings: list[str]
    path: str

    def sections(self) -> Iterator[str]:
        pairs = "" if self.pairs is None else f"{counted(self.pairs, 'pair')} from "
        yield f"Wrote {pairs}{labels_by_origin(self.labels)} to {self.path}."
        yield from (f"Left out, {spelt(reason)}: {count:,}." for reason, count in self.left_out.items())


def export_labels(workspace: Workspace, out: Path, options: ExportOptions) -> Exported:
    """Write a table or a dataset folder at `out`, from one snapshot of the study."""
    file_format = options.format_of(out)
    folder = file_format not in TABLE_FORMATS
    check_target(workspace, out, folder, options.force)
    with (
        selected(workspace, options, folder) as selection,
        writing(workspace, out, folder, options.force) as partial,
    ):
        pairs, warnings = None, []
        if folder:
            written = _write_folder(workspace, selection, file_format, partial, out)
            pairs, in_test = len(written), sum(judgment.pair.split == "test" for judgment in written)
            if in_test in (0, pairs) and not options.splits:
                empty = "train" if in_test else "test"
                warnings.append(f"The {empty} split is empty: too few source motions have labels.")
        elif options.by == "pair":
            table = pair_table(selection, selection.labels.judgments())
            write_table(partial, file_format, [table])
            pairs = len(table)
        else:
            write_table(partial, file_format, label_tables(selection))
    return Exported(selection.origins, pairs, +selection.left_out, warnings, str(out))


def _write_folder(
    workspace: Workspace, selection: Selection, file_format: str, partial: Path, out: Path
) -> list[Judgment]:
    labelled = {row.content_id for row in selection.labels.rollouts()}
    check_rollouts(selection.labels.connection, workspace.rollouts, labelled)
    if file_format == "hf":
        from humanscore.datasets.hf.writer import write_hf

        return write_hf(workspace, selection, partial)
    from humanscore.datasets.humantracker.writer import write_humantracker

    return write_humantracker(workspace, selection, partial, out.resolve())


MANIFEST = "humanscore-export.json"
"""Lists the files of an exported folder, so that `--force` can tell that it holds nothing else."""


def check_target(workspace: Workspace, out: Path, folder: bool, force: bool) -> None:
    """Refuse a place that this export may not take."""
    place, root = out.resolve(), workspace.root.resolve()
    own = (workspace.rollouts, workspace.models, workspace.reports, workspace.videos, workspace.features)
    is_database = place.parent == root and place.name.startswith(DATABASE_FILE)
    if is_database or any(place.is_relative_to(part.resolve()) for part in own):
        raise HumanScoreError(f"{out}: the workspace keeps its own files there. Export to another place.")
    if not place.exists():
        return
    if not (place.is_dir() if folder else place.is_file()):
        raise HumanScoreError(
            f"{out}: exists, and is not a {'folder' if folder else 'file'}. Use a new name."
        )
    if folder and place == Path.cwd():
        raise HumanScoreError(f"{out}: an export cannot replace the current folder. Name a new folder in it.")
    if folder and (foreign := next(_foreign_files(place), None)):
        raise HumanScoreError(
            f"{out}: the folder holds {foreign}, which no export wrote, so even --force leaves it. "
            "Use a new name."
        )
    if not force and (not folder or any(place.iterdir())):
        raise HumanScoreError(f"{out}: already exists. Pass --force to replace it, or use a new name.")


@contextmanager
def writing(workspace: Workspace, out: Path, folder: bool, force: bool) -> Iterator[Path]:
    """Yield a hidden file or folder that becomes `out` if the block succeeds and the place is still free."""
    with atomic_output(out.resolve()) as partial:
        if folder:
            partial.mkdir()
        yield partial
        if folder:
            (partial / MANIFEST).write_text(json.dumps({"files": sorted(_files(partial))}, indent=1))
        check_target(workspace, out, folder, force)


def _files(folder: Path) -> Iterator[str]:
    return (path.relative_to(folder).as_posix() for path in folder.rglob("*") if not path.is_dir())


def _foreign_files(folder: Path) -> Iterator[str]:
    try:
        listed = {MANIFEST, *json.loads((folder / MANIFEST).read_bytes())["files"]}
    except (OSError, ValueError, LookupError, TypeError):
        listed = set()
    return (name for name in _files(folder) if name not in listed and not name.endswith(".DS_Store"))
