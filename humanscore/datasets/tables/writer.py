"""Writing Arrow tables as CSV, JSONL or Parquet."""

import json
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from humanscore.datasets.tables.cells import FORMULA, NUMBER_LIKE


def write_table(path: Path, file_format: str, tables: Iterable[pa.Table], **parquet: Any) -> None:
    """Write one or more tables with the same columns as one file. `parquet` goes to its writer."""
    with path.open("wb") as file:
        if file_format == "parquet":
            _write_parquet(file, tables, parquet)
        else:
            (_write_csv if file_format == "csv" else _write_jsonl)(file, tables)


def _write_parquet(file: BinaryIO, tables: Iterable[pa.Table], settings: dict[str, Any]) -> None:
    tables = iter(tables)
    first = next(tables)
    with pq.ParquetWriter(file, first.schema, write_page_checksum=True, **settings) as writer:
        for table in chain([first], tables):
            writer.write_table(table)


def _write_jsonl(file: BinaryIO, tables: Iterable[pa.Table]) -> None:
    encode = json.JSONEncoder(allow_nan=False).encode
    for table in tables:
        file.write("".join(f"{encode(row)}\n" for row in _times_as_text(table).to_pylist()).encode())


def _write_csv(file: BinaryIO, tables: Iterable[pa.Table]) -> None:
    for index, table in enumerate(tables):
        if not index:
            file.write(f"{','.join(table.column_names)}\n".encode())
        guarded = pa.table({name: _guarded(name, table[name]) for name in table.column_names})
        pyarrow.csv.write_csv(_times_as_text(guarded), file, pyarrow.csv.WriteOptions(include_header=False))


def _guarded(name: str, column: pa.ChunkedArray) -> pa.ChunkedArray:
    if column.type != pa.string():
        return column
    pattern = f"{FORMULA}|{NUMBER_LIKE}" if name.endswith("_id") or name == "pair" else FORMULA
    risky = pc.match_substring_regex(column, pattern)
    return pc.if_else(risky, pc.binary_join_element_wise("'", column, ""), column)


def _times_as_text(table: pa.Table) -> pa.Table:
    if "created_at" not in table.column_names:
        return table
    plain = table["created_at"].cast(pa.timestamp("us")).cast(pa.string())
    iso = pc.binary_join_element_wise(pc.replace_substring(plain, " ", "T"), "Z", "")
    return table.set_column(table.column_names.index("created_at"), "created_at", iso)
