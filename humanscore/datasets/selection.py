"""Which labels an export holds, and what it leaves out."""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from sqlalchemy import Connection

from db.judgments import Judgment
from db.selection import SelectedLabels, filter_values, newest_label, recruit_names, unplaced_groups
from db.workspace import Workspace
from humanscore.datasets.options import ExportOptions
from humanscore.datasets.pseudonyms import Pseudonyms
from humanscore.datasets.tables.cells import folded, loosely
from humanscore.study.groups import ensure_splits
from rm.training.split import SPLITS
from rollouts.readers.names import family_key
from rollouts.robots import Robot
from rollouts.utils.errors import HumanScoreError


@dataclass(frozen=True)
class Selection:
    """One snapshot of the labels to export.

    `origins` counts them, and `left_out` counts the others that pass the filters, by reason.
    `pseudonyms` is None when every name is exported. `unnamed` lists who gets one, and is None for everybody.
    """

    labels: SelectedLabels
    options: ExportOptions
    robot: Robot
    pseudonyms: Pseudonyms | None
    unnamed: set[str] | None
    origins: Counter[str]
    left_out: Counter[str]


@contextmanager
def selected(workspace: Workspace, options: ExportOptions, folder: bool) -> Iterator[Selection]:
    """Put every labelled source group in a split, then hold a snapshot of the labels asked for."""
    with workspace.read() as connection:
        filters = _filters(connection, options)
        newest = newest_label(connection)  # Later labels may be of groups that are in no split yet.
        groups = unplaced_groups(connection, options.labels)
        # A recruit's name is a worker id, which is personal.
        unnamed = recruit_names(connection) if options.names is None and not folder else None
        names = options.names or unnamed == set()
        pseudonyms = None if names else Pseudonyms.stored(connection)
    if groups or not (names or pseudonyms):
        with workspace.write() as connection:
            ensure_splits(connection, groups)
            pseudonyms = None if names else Pseudonyms.ensure(connection)
    with workspace.read() as connection:
        labels = SelectedLabels(connection, options.labels, newest, filters)
        yield Selection(labels, options, workspace.robot, pseudonyms, unnamed, *_tally(labels, options))


def _filters(connection: Connection, options: ExportOptions) -> dict[str, Collection[str]]:
    filters: dict[str, Collection[str]] = {}
    for option, asked, fold in (
        ("family", options.families, family_key),
        ("annotator", options.annotators, loosely),
        ("split", options.splits, folded),
    ):
        for word in asked:
            valid = SPLITS if option == "split" else filter_values(connection, option)
            meant = [word] if word in valid else [name for name in valid if fold(name) == fold(word)]
            if not meant:
                raise HumanScoreError(
                    f"--{option} {word!r} is not in this study. Choose from: {', '.join(valid)[:500]}."
                )
            filters[option] = [*filters.get(option, ()), *meant]
    return filters


def _tally(labels: SelectedLabels, options: ExportOptions) -> tuple[Counter[str], Counter[str]]:
    origins: Counter[str] = Counter()
    left_out: Counter[str] = Counter()
    other, others = None, 0
    for origin, excluded, benchmark, retired, count in labels.tally():
        if excluded:
            left_out["labels by excluded annotators"] += count
        elif retired:
            left_out[f"labels on {'benchmark test motions' if benchmark else 'retired pairs'}"] += count
        elif options.labels in (origin, "all"):
            origins[origin] += count
        else:
            other, others = origin, others + count
            left_out[f"{origin} labels (--labels all includes them)"] += count
    if other and not origins:
        raise HumanScoreError(
            f"There are no {options.labels} labels to export, only {others:,} {other} ones. "
            f"Pass --labels {other} to export those."
        )
    if not origins and (options.families or options.annotators or options.splits):
        raise HumanScoreError(f"No labels pass these filters.{why_left_out(left_out)} Drop or change one.")
    return origins, left_out


def why_left_out(left_out: Counter[str]) -> str:
    """A sentence for each reason, with a space before it."""
    return "".join(f" Left out, {reason}: {count:,}." for reason, count in left_out.items())


def folder_split(judgment: Judgment) -> str:
    """A pair's split in the folder formats, which have no validation part: `train` or `test`."""
    return "test" if judgment.pair.split == "test" else "train"
