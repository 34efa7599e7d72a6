"""Reading plain columns of a Parquet file, within the limits."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from humanscore.datasets.rows import MAX_BYTES, MAX_ROWS
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.limits import check_size

_FEW_ROWS = 256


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
        distinct = [*column.dictionary.to_pylist(), None]
        return [distinct[-1 if index is None else index] for index in column.indices.to_pylist()]
    if pa.types.is_timestamp(column.type):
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
