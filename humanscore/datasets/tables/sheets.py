"""The cells of a CSV, JSONL, Parquet or Excel file, row by row, with their headings."""

import csv
import json
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any

from humanscore.datasets.incoming import Incoming
from humanscore.datasets.rows import COLUMNS, MAX_BYTES, MAX_ROWS, REQUIRED, numbered_lines
from humanscore.datasets.tables.cells import folded
from rollouts.readers.text import TITLE_LINES, splittings
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.limits import check_size
from rollouts.utils.wording import some

Header = tuple[str, ...]
Cells = Iterator[tuple[int, Header, Sequence[Any]]]
"""Each row's number, the headings above it, and its cells."""

MAX_SHEET_BYTES = 2**30
"""Of a workbook, unpacked."""
_NAMES = {folded(name): name for name in COLUMNS} | {
    "motionname": "motion",
    "start": "start_frame",
    "end": "end_frame",
    "lefttracker": "left",
    "righttracker": "right",
    "annotatorname": "annotator",
    "labelorigin": "origin",
    "notes": "note",
}
_REMARK = re.compile(r"[(\[][^(\[]*[)\]]\s*$")
_FRAMES = (
    "(frames?|f|number|no|index|idx|integer|optional|required|exclusive|excluded"
    "|at|in|50hz|50fps|0based|from0)*"
)
_UNITS = {
    **dict.fromkeys(("start_frame", "end_frame"), (_FRAMES, "in frames from 0, at 50 a second")),
    "seconds": ("(?!ms$|milli|min|h$|hours?$).*", "in seconds"),
}
"""For a column, the remarks that leave its meaning as it is, and that meaning."""
_NEAR_FIT = 4  # A sheet with this many of the required headings was meant to hold labels.
_FEW_ROWS = 256


@lru_cache(maxsize=4096)
def column_named(heading: str) -> str | None:
    """The column that a heading means, whatever its case, spacing or remark in brackets."""
    return _NAMES.get(folded(_REMARK.sub("", heading)))


def check_units(path: Path, header: Iterable[str]) -> None:
    """Refuse a heading whose remark gives another unit than its column has, as `Start (s)` does."""
    for heading in header:
        remark, name = _REMARK.search(heading), column_named(heading)
        if remark and name in _UNITS and not re.fullmatch(_UNITS[name][0], folded(remark[0])):
            raise HumanScoreError(
                f"{path}: the heading {heading[:80]!r} says that its column is not {_UNITS[name][1]}. "
                f"Convert the column if so, and call it {name}."
            )


def check_header(path: Path | str, header: Iterable[str]) -> None:
    """Refuse headings that lack a required column, or name one twice."""
    headings = [heading for heading in header if heading.strip()]
    found = [name for name in map(column_named, headings) if name]
    if "consensus" in headings and "choice" not in found:
        raise HumanScoreError(f"{path}: it has one row a pair. Import an export with one row a label.")
    if missing := [name for name in REQUIRED if name not in found]:
        seen = f" Its headings are {', '.join(headings)[:300]}." if found else ""
        raise HumanScoreError(
            f"{path}: no column for {', '.join(missing)}.{seen} "
            f"A label table has the header {','.join(REQUIRED)}."
        )
    if twice := [name for name in COLUMNS if found.count(name) > 1]:
        raise HumanScoreError(f"{path}: two columns are called {twice[0]}. Remove or rename one.")


def csv_cells(path: Path, incoming: Incoming) -> Cells:
    """Rows of a text table. Its separator is the one that makes a header of one of the first lines."""
    lines = (line for _, line in numbered_lines(path))
    top = list(islice(lines, TITLE_LINES))
    readings = [(index, mark, tuple(cells)) for index, mark, cells in splittings(top) if mark]
    skipped, separator, header = max(readings, key=lambda found: _fit(found[2]), default=(0, ",", ()))
    check_header(path, header)
    reader = csv.reader(
        chain(top[skipped + 1 :], lines), delimiter=separator, skipinitialspace=True, strict=True
    )
    number = skipped + 2
    try:
        for cells in reader:
            yield number, header, cells
            number = skipped + 2 + reader.line_num
    except csv.Error as error:
        incoming.problems.add(number, f"cannot be split into cells ({error}). Check its quotation marks.")


def jsonl_cells(path: Path, incoming: Incoming) -> Cells:
    """Rows of a file with one JSON object a line."""
    for number, line in numbered_lines(path):
        try:
            record = json.loads(line) if line.strip() else {}
        except (ValueError, RecursionError) as error:
            incoming.problems.add(
                number, f"not valid JSON ({getattr(error, 'msg', error)}). Write one object a line."
            )
            continue
        if isinstance(record, dict):
            yield number, tuple(record), tuple(record.values())
        else:
            incoming.problems.add(
                number, "not a JSON object. Write one object a line, with no list around them."
            )


def parquet_cells(path: Path, incoming: Incoming) -> Cells:
    """Rows of a Parquet file. Columns that we do not know are not read, and so are empty."""
    headings = parquet_columns(path)
    check_header(path, headings)
    known = [heading for heading in headings if column_named(heading)]
    others = [heading for heading in headings if heading not in known and not heading.startswith("__index")]
    header, empty = (*known, *others), (None,) * len(others)
    for number, cells in enumerate(parquet_rows(path, known), 1):
        yield number, header, cells + empty


def workbook_cells(path: Path, incoming: Incoming) -> Cells:
    """Rows of the one sheet of an .xlsx file that has a label table. Formulas give their saved values."""
    from openpyxl import load_workbook

    try:
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
        check_size(f"{path}: unpacked, the file", unpacked, MAX_SHEET_BYTES, "bytes")
        with path.open("rb") as file:
            sheet, top, header = _label_sheet(
                path, load_workbook(file, read_only=True, data_only=True), incoming
            )
            for number, cells in enumerate(sheet.iter_rows(min_row=top + 1, values_only=True), top + 1):
                check_size(f"{path}: the file", number, MAX_ROWS, "rows")
                yield number, header, cells
    except HumanScoreError:
        raise
    except Exception as error:  # openpyxl lets through whatever its ZIP and XML readers raise.
        raise HumanScoreError(
            f"{path}: not a readable workbook ({error}). Save it again, or as CSV."
        ) from error


def _label_sheet(path: Path, workbook: Any, incoming: Incoming) -> tuple[Any, int, Header]:
    tops: list[tuple[Any, int, Header]] = []
    for sheet in workbook.worksheets:
        sheet.reset_dimensions()  # Some programs store a size that leaves rows out.
        rows = enumerate(sheet.iter_rows(max_row=TITLE_LINES, values_only=True), 1)
        readings = [(sheet, number, tuple(str(cell or "") for cell in cells)) for number, cells in rows]
        if filled := [reading for reading in readings if any(reading[2])]:
            tops.append(max(filled, key=lambda found: _fit(found[2])))
    best = max(tops, key=lambda found: _fit(found[2]), default=(workbook, 0, ()))
    check_header(path, best[2])
    if len(tables := [found for found in tops if _fit(found[2]) >= _NEAR_FIT]) > 1:
        for sheet, _, header in tables:
            check_header(f"{path}, sheet {sheet.title}", header)
        titles = ", ".join(found[0].title for found in tables)
        raise HumanScoreError(f"{path}: sheets {titles} all hold labels. Save each as its own file.")
    if others := [found[0].title for found in tops if found is not best]:
        incoming.warnings.append(f"{path}: only sheet {best[0].title} was read, not {some(others)}.")
    return best


def _fit(header: Header) -> int:
    return len(set(REQUIRED).intersection(map(column_named, header)))


def parquet_columns(path: Path) -> list[str]:
    """The names of the file's columns."""
    with _opened(path) as file:
        return file.schema_arrow.names


def parquet_rows(path: Path, columns: Sequence[str]) -> Iterator[tuple[Any, ...]]:
    """These columns, row by row. Text that many rows share is held once, however long it is."""
    with _opened(path) as file:
        shareable = _check(path, file, columns)
    with _opened(path, shareable) as file:
        size = MAX_ROWS if len(shareable) == len(columns) else _FEW_ROWS
        for group in range(file.num_row_groups):
            for batch in file.iter_batches(size, [group], columns, use_threads=False):
                batch.validate(full=True)
                yield from zip(*(_values(batch[name]) for name in columns), strict=True)


def _check(path: Path, file: Any, columns: Sequence[str]) -> Sequence[str]:
    """Refuse a file past the limits. Return the columns to read as dictionaries, which delta coding bars."""
    import pyarrow as pa

    groups = [file.metadata.row_group(index) for index in range(file.num_row_groups)]
    check_size(f"{path}: the file", sum(group.num_rows for group in groups), MAX_ROWS, "rows")
    check_size(
        f"{path}: unpacked, the file", sum(group.total_byte_size for group in groups), MAX_BYTES, "bytes"
    )
    if nested := [name for name in columns if pa.types.is_nested(file.schema_arrow.field(name).type)]:
        raise HumanScoreError(f"{path}: column {nested[0]} holds lists or records. Give one value a row.")
    chunks = (group.column(index) for group in groups for index in range(group.num_columns))
    return () if any("DELTA" in coding for chunk in chunks for coding in chunk.encodings) else columns


def _values(column: Any) -> list[Any]:
    import pyarrow as pa

    if pa.types.is_dictionary(column.type):
        distinct = [*_values(column.dictionary), None]
        return [distinct[-1 if index is None else index] for index in column.indices.to_pylist()]
    if pa.types.is_binary(column.type) or pa.types.is_date(column.type):
        return column.cast(pa.string()).to_pylist()
    if pa.types.is_decimal(column.type):
        return column.cast(pa.string()).cast(pa.float64()).to_pylist()
    if pa.types.is_timestamp(column.type) or pa.types.is_duration(column.type):
        ticks = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}[column.type.unit]
        return [None if tick is None else tick / ticks for tick in column.view(pa.int64()).to_pylist()]
    return column.to_pylist()


@contextmanager
def _opened(path: Path, shared: Sequence[str] = ()) -> Iterator[Any]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    check_size(f"{path}: the file", path.stat().st_size, MAX_BYTES, "bytes")
    with path.open("rb") as raw:
        try:
            yield pq.ParquetFile(raw, read_dictionary=shared, page_checksum_verification=True)
        except (pa.ArrowException, OSError, ValueError, KeyError, OverflowError) as error:
            cause = str(error).strip().partition("\n")[0][:200]
            raise HumanScoreError(
                f"{path}: not a readable Parquet file ({cause}). Copy or write it again."
            ) from error
