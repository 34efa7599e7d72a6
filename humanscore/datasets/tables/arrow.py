"""An export's rows, as Arrow tables: one a label, or one a pair."""

from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa

from db.judgments import Judgment
from db.label_tables import labels
from db.verdicts import CHOICES, choice_of, origin_of
from humanscore.datasets.selection import Selection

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
    result = selection.connection.execute(selection.label_query().execution_options(yield_per=_BATCH))
    names = list(result.keys())
    rows = result.fetchmany(_BATCH)
    yield _label_table(selection, names, rows)
    while rows := result.fetchmany(_BATCH):
        yield _label_table(selection, names, rows)


def pair_table(selection: Selection, judged: Sequence[Judgment]) -> pa.Table:
    """Each pair's votes and consensus, with candidate a on the left. A ruling is not a vote."""
    rulings = selection.label_query().where(labels.c.kind == "ruling")
    ruled = {row.pair_id for row in selection.connection.execute(rulings)}
    names = judged[0].pair._fields if judged else rulings.selected_columns.keys()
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
        split=stored["side"],
        end_frame=stored["end_frame"],
        pair=stored["key"],
        left_content_id=stored["content_a"],
        right_content_id=stored["content_b"],
    )


def _label_table(selection: Selection, names: Sequence[str], rows: Sequence[Any]) -> pa.Table:
    stored = _by_column(names, rows)
    if pseudonyms := selection.pseudonyms:
        stored["annotator"] = list(map(pseudonyms.annotator, stored["annotator"]))
        stored["label_id"] = list(map(pseudonyms.label_id, stored["label_id"]))
        stored["note"] = [None] * len(rows)  # Free text can name people.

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
        split=stored["side"],
        **{name: stored[name] for name in ("end_frame", "seconds", "watched", "note")},
        created_at=[round(seconds * 1e6) for seconds in stored["created_at"]],
        label_id=stored["label_id"],
        pair=stored["key"],
        left_content_id=shown("content_a", "content_b"),
        right_content_id=shown("content_b", "content_a"),
        render_settings=stored["render_settings"],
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
