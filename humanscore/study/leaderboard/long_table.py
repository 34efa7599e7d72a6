"""The leaderboard as CSV, with one row for each number."""

import csv
import io
from collections.abc import Iterator
from itertools import product
from typing import Any

from humanscore.datasets.tables.cells import spreadsheet_safe
from humanscore.study.leaderboard.cells import Figure
from humanscore.study.leaderboard.result import OVERALL, Leaderboard, numbers

_FIRST = ("tracker", "family", "metric", "value", "low", "high", "count")
_REST = ("label_origin", "against", "p_corrected", "best", "protocol", "robot", "motions", "model", "note")


def as_csv(board: Leaderboard) -> str:
    """Each row names its setting, and those of HumanScore carry the model's notes."""
    writer = csv.DictWriter(text := io.StringIO(), [*_FIRST, *_REST], lineterminator="\n")
    writer.writeheader()
    for row in _rows(board):
        row |= board.setting_columns
        if row["metric"].startswith("humanscore"):
            row |= {"label_origin": board.label_origin, "note": " ".join(board.model_notes)}
        writer.writerow(
            {key: spreadsheet_safe(cell) if isinstance(cell, str) else cell for key, cell in row.items()}
        )
    return text.getvalue()


def _rows(board: Leaderboard) -> Iterator[dict[str, Any]]:
    for family, row, name in product(board.families, board.trackers, board.columns):
        figure, count = row.cell(family)[name], row.cell(family).episodes
        yield _row(row.tracker, family, name, figure, count, best=figure and figure.best)
    if ranking := board.ranking:
        origin = {"label_origin": ranking.label_origin}
        for rated in ranking.ratings:
            yield (
                _row(rated.tracker, None, "rating", Figure(rated.rating, rated.interval), rated.pairs)
                | origin
            )
        for tracker, other in product(ranking.wins, repeat=2):
            if (share := ranking.wins[tracker][other]) is not None:
                yield _row(tracker, None, "wins", Figure(share, None), None, against=other) | origin
    for test in board.comparisons:
        figure, rest = (
            Figure(test.difference, test.interval),
            {"against": test.second, "p_corrected": test.p_corrected},
        )
        yield _row(test.first, test.family, f"{test.metric}_difference", figure, test.groups, **rest)


def _row(
    tracker: str, family: str | None, metric: str, figure: Figure | None, count: int | None, **rest: Any
) -> dict[str, Any]:
    return (
        dict(zip(_FIRST, (tracker, family or OVERALL, metric, *numbers(figure), count), strict=True)) | rest
    )
