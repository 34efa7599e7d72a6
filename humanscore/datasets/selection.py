"""Which labels an export holds, and what it leaves out."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Select, func, select

from db.judgments import Judgment, counted, judgments, label_details
from db.label_tables import annotators, labels, pairs
from db.tables import motions
from db.workspace import Workspace
from humanscore.datasets.options import ExportOptions
from humanscore.datasets.pseudonyms import Pseudonyms
from humanscore.datasets.tables.cells import folded, loosely
from humanscore.study.groups import ensure_sides
from rm.training.split import SIDES
from rollouts.readers.names import family_key
from rollouts.utils.errors import HumanScoreError

_JOINED = (
    labels.join(annotators, annotators.c.id == labels.c.annotator_id)
    .join(pairs, pairs.c.id == labels.c.pair_id)
    .join(motions, motions.c.id == pairs.c.motion_id)
)


@dataclass(frozen=True)
class Selection:
    """One snapshot of the labels to export.

    `origins` counts them, and `left_out` counts the others that pass the filters, by reason.
    `pseudonyms` is None when names are exported.
    """

    connection: Connection
    options: ExportOptions
    conditions: list[Any]
    pseudonyms: Pseudonyms | None
    origins: Counter[str]
    left_out: Counter[str]

    def label_query(self) -> Select[Any]:
        """Rows of `label_details`, oldest first."""
        return label_details(self.options.labels).where(~pairs.c.retired, *self.conditions)

    def judgments(self) -> list[Judgment]:
        """One for each pair. Repeats play no part."""
        chosen = select(labels.c.id).select_from(_JOINED).where(*self.conditions).correlate(None)
        return judgments(self.connection, self.options.labels, labels.c.id.in_(chosen))


@contextmanager
def selected(workspace: Workspace, options: ExportOptions, names: bool) -> Iterator[Selection]:
    """Give every labelled source group its side, then hold a snapshot of the labels asked for."""
    with workspace.read() as connection:
        conditions = _filters(connection, options)
        # Labels that arrive from here on may be of groups that have no side yet.
        conditions.append(labels.c.id <= (connection.scalar(select(func.max(labels.c.id))) or 0))
        waiting = select(motions.c.source_group).select_from(_JOINED).distinct()
        waiting = waiting.where(*counted(options.labels), motions.c.side.is_(None), ~motions.c.benchmark)
        groups = list(connection.scalars(waiting))
        pseudonyms = None if names else Pseudonyms.stored(connection)
    if groups or not (names or pseudonyms):
        with workspace.write() as connection:
            ensure_sides(connection, groups)
            pseudonyms = None if names else Pseudonyms.ensure(connection)
    with workspace.read() as connection:
        yield Selection(connection, options, conditions, pseudonyms, *_tally(connection, options, conditions))


def _filters(connection: Connection, options: ExportOptions) -> list[Any]:
    conditions = []
    for option, asked, column, fold in (
        ("--family", options.families, motions.c.family, family_key),
        ("--annotator", options.annotators, annotators.c.name, loosely),
        ("--split", options.splits, motions.c.side, folded),
    ):
        if asked:
            valid = SIDES if option == "--split" else sorted(connection.scalars(select(column).distinct()))
            conditions.append(
                column.in_([name for word in asked for name in _meant(option, word, valid, fold)])
            )
    return conditions


def _meant(option: str, word: str, valid: Iterable[str], fold: Callable[[str], str]) -> list[str]:
    found = [word] if word in valid else [name for name in valid if fold(name) == fold(word)]
    if not found:
        raise HumanScoreError(
            f"{option} {word!r} is not in this study. Choose from: {', '.join(valid)[:500]}."
        )
    return found


def _tally(
    connection: Connection, options: ExportOptions, conditions: list[Any]
) -> tuple[Counter[str], Counter[str]]:
    kinds = (labels.c.origin, annotators.c.excluded, pairs.c.retired)
    query = (
        select(*kinds, func.count()).select_from(_JOINED).where(labels.c.retracted_at.is_(None), *conditions)
    )
    origins: Counter[str] = Counter()
    left_out: Counter[str] = Counter()
    other, others = None, 0
    for origin, excluded, retired, count in connection.execute(query.group_by(*kinds)):
        if excluded:
            left_out["labels by excluded annotators"] += count
        elif retired:
            left_out["labels on benchmark test motions"] += count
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
    return origins, left_out


def folder_split(judgment: Judgment) -> str:
    """A pair's split in the folder formats, which have no validation part: `train` or `test`."""
    return "test" if judgment.pair.side == "test" else "train"
