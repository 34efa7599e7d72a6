"""Reading a label table."""

from collections.abc import Sequence
from operator import attrgetter, call, itemgetter
from pathlib import Path
from typing import Any

from humanscore.datasets.incoming import Incoming
from humanscore.datasets.rows import COLUMNS, REQUIRED, BadRow, LabelRow, Problems
from humanscore.datasets.tables import sheets
from humanscore.datasets.tables.cells import Thousandths, cell_reader
from rollouts.utils.errors import HumanScoreError

_READERS = {
    ".jsonl": (sheets.jsonl_cells, "line"),
    ".ndjson": (sheets.jsonl_cells, "line"),
    ".json": (sheets.jsonl_cells, "line"),
    ".parquet": (sheets.parquet_cells, "row"),
    ".pq": (sheets.parquet_cells, "row"),
    ".xlsx": (sheets.workbook_cells, "row"),
}
_DERIVED = {"pair", "winner"}
_MOST_LAYOUTS = 256


def read_table(path: Path) -> Incoming:
    """The good rows of a table. The others are among its `problems`, which the caller must check."""
    suffix = ".parquet" if path.name.lower().endswith(".parquet.gzip") else path.suffix.lower()
    if suffix in (".xls", ".ods", ".numbers", ".npz", ".feather", ".arrow", ".pkl"):
        raise HumanScoreError(
            f"{path}: a label table is CSV, JSONL, Parquet or .xlsx. Save it as one of those."
        )
    if suffix in (".zip", ".gz", ".tgz", ".tar", ".bz2", ".xz", ".zst", ".7z"):
        raise HumanScoreError(f"{path}: this is an archive. Unpack it, and import its folder or table.")
    if path.name.startswith("hf_records"):
        raise HumanScoreError(f"{path}: this is one part of a HumanTracker study. Import the study's folder.")
    cells_of, unit = _READERS.get(suffix, (sheets.csv_cells, "line"))
    incoming = Incoming(Problems(path, unit))
    readers = {name: cell_reader(name, guarded=cells_of is sheets.csv_cells) for name in COLUMNS}
    layouts: dict[sheets.Header, _Layout] = {}
    unread: dict[str, None] = {}
    for number, header, cells in cells_of(path, incoming):
        try:
            if (layout := layouts.get(header)) is None:
                if len(layouts) > _MOST_LAYOUTS:
                    layouts.clear()
                sheets.check_units(path, header)
                layout = layouts[header] = _Layout(header, readers)
                unread |= dict.fromkeys(layout.unread)
            if row := layout.read(number, cells):
                incoming.rows.append(row)
        except BadRow as error:
            incoming.problems.add(number, error)
    for column in ("start_frame", "end_frame"):
        _settle_thousands(incoming, column)
    if unread:
        incoming.warnings.append(f"{path}: these columns were not read: {', '.join(unread)[:300]}.")
    return incoming


def _settle_thousands(incoming: Incoming, column: str) -> None:
    """`250.000` is frame 250, and `1.000` may be 1 or 1000. The rest of the column says which."""
    frames = list(map(attrgetter(column), incoming.rows))
    doubtful = [index for index, frame in enumerate(frames) if type(frame) is Thousandths]
    decimal = any(not 0 < frames[index] < 100 for index in doubtful)
    grouped = not decimal and any(type(frame) is int for frame in frames)
    for index in doubtful:
        row, frame = incoming.rows[index], int(frames[index])
        if not (decimal or grouped):
            incoming.problems.add(
                row.place, f"{column} could be {frame} or {frame}000. Write it as one of those."
            )
        incoming.rows[index] = row._replace(**{column: frame * 1000 if grouped else frame})  # type: ignore[arg-type]


class _Layout:
    """Turns the cells under one header into a `LabelRow`."""

    def __init__(self, header: sheets.Header, readers: dict[str, Any]) -> None:
        named = [sheets.column_named(heading) for heading in header]
        self.columns = [name for name in named if name]
        if len(set(self.columns)) < len(self.columns):
            raise BadRow("two of its keys mean the same column. Remove one.")
        self.unread = [
            h for h, name in zip(header, named, strict=True) if h.strip() and not name and h not in _DERIVED
        ]
        self.width = max((index + 1 for index, heading in enumerate(header) if heading.strip()), default=0)
        self.positions = [index for index, name in enumerate(named) if name]
        self.readers = [readers[name] for name in self.columns]
        self.arrange = itemgetter(
            *(self.columns.index(name) if name in self.columns else -1 for name in COLUMNS)
        )

    def read(self, number: int, cells: Sequence[Any]) -> LabelRow | None:
        """The row's label, or None for an empty row or a repeat of the header."""
        if len(cells) < self.width:
            cells = [*cells, *[""] * (self.width - len(cells))]
        elif len(cells) > self.width and not _blank(cells[self.width :]):
            raise BadRow(
                "it has more cells than the header. Put text that holds the separator in quotation marks."
            )
        own = [cells[position] for position in self.positions]
        try:
            row = LabelRow(number, *self.arrange([*map(call, self.readers, own), None]))
        except (BadRow, TypeError):
            if [sheets.column_named(str(cell)) for cell in own] == self.columns:
                return None
            raise self._first_bad_cell(own) from None
        if None not in row[1 : len(REQUIRED) + 1]:
            return row
        if _blank(cells):
            return None
        empty = [name for name in REQUIRED if getattr(row, name) is None]
        raise BadRow(f"it gives no {', '.join(empty)}. Fill that in, or delete the row.")

    def _first_bad_cell(self, own: Sequence[Any]) -> BadRow:
        for name, read, cell in zip(self.columns, self.readers, own, strict=True):
            if isinstance(cell, list | dict):
                return BadRow(f"{name} must be one value, not a list or an object.")
            try:
                read(cell)
            except BadRow as error:
                return BadRow(f"{name} {repr(cell)[:80]} {error}")
        raise AssertionError("No cell of a bad row is bad.")


def _blank(cells: Sequence[Any]) -> bool:
    return all(cell is None or not str(cell).strip() for cell in cells)
