"""An export's rows, one a label or one a pair, and writing them as CSV, JSONL or Parquet."""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from db.judgments import Judgment
from db.verdicts import CHOICES, choice_of, origin_of
from humanscore.datasets.selection import Selection
from humanscore.datasets.tables.cells import FORMULA, NUMBER_LIKE

_BATCH = 25_000
_TYPES = {
    **dict.fromkeys(
        ("start_frame", "end_frame", "votes", *(f"votes_{choice}" for choice in CHOICES)), pa.int32()
    ),
    **dict.fromkeys(("seconds", "watched"), pa.float64()),
    "created_at": pa.timestamp("us", "UTC"),
    "ruled": pa.bool_(),
}


def label_tables(selection: Selection) -> Iterator[pa.Table]:
    """The labels in batches, with sides as they were shown. There is always one batch at least."""
    result = selection.labels.rows()
    names = list(result.keys())
    rows = result.fetchmany(_BATCH)
    yield _label_table(selection, names, rows)
    while rows := result.fetchmany(_BATCH):
        yield _label_table(selection, names, rows)


def pair_table(selection: Selection, judged: Sequence[Judgment]) -> pa.Table:
    """Each pair's votes and consensus, with candidate a on the left. A ruling is not a vote."""
    rulings = selection.labels.rows("ruling")
    names = judged[0].pair._fields if judged else list(rulings.keys())
    ruled = {row.pair_id for row in rulings}
    stored = _by_column(names, [judgment.pair for judgment in judged])
    consensus = [choice_of(judgment.consensus or "draw", False) for judgment in judged]
    votes = [[choice_of(verdict, False) for verdict in judgment.votes] for judgment in judged]
    return _table(
        motion=stored["motion"],
        start_frame=stored["start_frame"],
        left=stored["tracker_a"],
        right=stored["tracker_b"],
        consensus=consensus,
        winner=_winners(consensus, stored["tracker_a"], stored["tracker_b"]),
        votes=[len(cast) for cast in votes],
        **{f"votes_{choice}": [cast.count(choice) for cast in votes] for choice in CHOICES},
        ruled=[pair_id in ruled for pair_id in stored["pair_id"]],
        origin=[origin_of(judgment.origins) for judgment in judged],
        family=stored["family"],
        split=stored["split"],
        end_frame=stored["end_frame"],
        pair=stored["key"],
        left_content_id=stored["content_a"],
        right_content_id=stored["content_b"],
        robot=[selection.robot.name] * len(judged),
    )


def _label_table(selection: Selection, names: Sequence[str], rows: Sequence[Any]) -> pa.Table:
    stored = _by_column(names, rows)
    if pseudonyms := selection.pseudonyms:
        hidden = [selection.unnamed is None or name in selection.unnamed for name in stored["annotator"]]
        # Free text can name people, so their notes go too.
        for name, hide in (
            ("annotator", pseudonyms.annotator),
            ("label_id", pseudonyms.label_id),
            ("note", lambda _: None),
        ):
            stored[name] = [
                hide(cell) if is_hidden else cell
                for cell, is_hidden in zip(stored[name], hidden, strict=True)
            ]

    def shown(usually: str, if_swapped: str) -> list[str]:
        both = zip(stored[usually], stored[if_swapped], stored["swapped"], strict=True)
        return [second if swapped else first for first, second, swapped in both]

    left, right = shown("tracker_a", "tracker_b"), shown("tracker_b", "tracker_a")
    choices = list(map(choice_of, stored["verdict"], stored["swapped"]))
    return _table(
        motion=stored["motion"],
        start_frame=stored["start_frame"],
        left=left,
        right=right,
        choice=choices,
        annotator=stored["annotator"],
        winner=_winners(choices, left, right),
        **{name: stored[name] for name in ("origin", "kind", "family")},
        split=stored["split"],
        **{name: stored[name] for name in ("end_frame", "seconds", "watched", "note")},
        created_at=[round(seconds * 1e6) for seconds in stored["created_at"]],
        label_id=stored["label_id"],
        pair=stored["key"],
        left_content_id=shown("content_a", "content_b"),
        right_content_id=shown("content_b", "content_a"),
        render_settings=stored["render_settings"],
        robot=[selection.robot.name] * len(rows),
    )


def _winners(choices: Sequence[str], lefts: Sequence[str], rights: Sequence[str]) -> list[str | None]:
    rows = zip(choices, lefts, rights, strict=True)
    return [
        left if choice == "left" else right if choice == "right" else None for choice, left, right in rows
    ]


def _by_column(names: Sequence[str], rows: Sequence[Any]) -> dict[str, Sequence[Any]]:
    return dict(zip(names, zip(*rows, strict=True) if rows else [()] * len(names), strict=True))


def _table(**columns: Sequence[Any]) -> pa.Table:
    return pa.table(
        {name: pa.array(values, _TYPES.get(name, pa.string())) for name, values in columns.items()}
    )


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
