"""The leaderboard as text tables, JSON, CSV and Markdown."""

import csv
import io
from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Any

from humanscore.datasets.tables.cells import spreadsheet_safe
from humanscore.results.markdown import markdown
from humanscore.results.result import TextTable
from humanscore.study.leaderboard.board import Leaderboard
from humanscore.study.leaderboard.cells import METRICS, Cell, Figure
from humanscore.study.leaderboard.ranking import Ranking
from rollouts.utils.wording import counted

OVERALL = "All"
HEADINGS = {"succ": "Succ (%)", "mpjpe": "MPJPE (rad)", "humanscore": "HumanScore"}
_DIGITS = {"succ": (100, 1), "mpjpe": (1, 3), "humanscore": (1, 1), "rating": (1, 0)}


def as_json(board: Leaderboard) -> dict[str, Any]:
    """Everything but the episodes behind it."""
    plain = asdict(replace(board, field=None, scores=None))  # type: ignore[arg-type]
    return {key: value for key, value in plain.items() if key not in ("field", "scores")}


def all_cells(board: Leaderboard) -> Iterator[tuple[str, str, Cell]]:
    """Tracker, family and cell: each family in turn, then all of them together."""
    for family in board.trackers[0].families:
        yield from ((row.tracker, family, row.families[family]) for row in board.trackers)
    yield from ((row.tracker, OVERALL, row.overall) for row in board.trackers)


def shown(figure: Figure | None, metric: str, *, interval: bool = True) -> str:
    """`0.071 [0.064, 0.080]`, or a dash for a missing figure."""
    if figure is None:
        return "-"
    scale, digits = _DIGITS[metric]
    value, *ends = (f"{number * scale:.{digits}f}" for number in (figure.value, *(figure.interval or ())))
    return f"{value} [{', '.join(ends)}]" if ends and interval else value


def text_tables(board: Leaderboard) -> list[TextTable]:
    """The figures by family and tracker, then the ranking by labels if there is one."""
    rows = [
        [f"{family} ({cell.episodes:,})" if tracker == board.trackers[0].tracker else "", tracker]
        + [shown(getattr(cell, metric), metric) for metric in METRICS]
        for tracker, family, cell in all_cells(board)
    ]
    table = TextTable(title_of(board), ["Family", "Tracker", *HEADINGS.values()], rows)
    return [table, *ranking_tables(board.ranking)]


def as_markdown(board: Leaderboard) -> str:
    """The tables and their notes."""
    return markdown([*text_tables(board), *board.notes])


def as_csv(board: Leaderboard) -> str:
    """One row a figure, rating or win share, each with the origin of any labels behind it."""
    rows: list[list[Any]] = []
    for tracker, family, cell in all_cells(board):
        for metric in METRICS:
            figure, origin = getattr(cell, metric), board.label_origin if metric == "humanscore" else None
            numbers = (figure.value, *(figure.interval or (None, None))) if figure else (None,) * 3
            rows.append([tracker, family, metric, *numbers, cell.episodes, origin, None])
    if ranking := board.ranking:
        for rated in ranking.ratings:
            numbers = (rated.rating, *(rated.interval or (None, None)), rated.pairs)
            rows.append([rated.tracker, OVERALL, "rating", *numbers, ranking.label_origin, None])
        for tracker, shares in ranking.wins.items():
            won = [(other, share) for other, share in shares.items() if share is not None]
            rows += [
                [tracker, OVERALL, "wins", share, *[None] * 3, ranking.label_origin, other]
                for other, share in won
            ]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(
        ["tracker", "family", "metric", "value", "low", "high", "count", "label_origin", "against"]
    )
    writer.writerows(
        [spreadsheet_safe(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    return text.getvalue()


def title_of(board: Leaderboard) -> str:
    """What the main table covers."""
    trackers, motions = counted(len(board.trackers), "tracker"), counted(board.motions, "shared motion")
    return f"{trackers} on {motions}, with 95 % intervals"


def ranking_tables(ranking: Ranking | None) -> list[TextTable]:
    """The ratings and the win matrix."""
    if not ranking:
        return []
    leagues = ranking.has_leagues
    ratings = [
        [r.tracker, shown(Figure(r.rating, r.interval), "rating"), f"{r.pairs:,}", *[str(r.league)] * leagues]
        for r in ranking.ratings
    ]
    wins = [
        [tracker, *("-" if share is None else f"{100 * share:.0f}" for share in shares.values())]
        for tracker, shares in ranking.wins.items()
    ]
    source = f"{counted(ranking.pairs, 'pair')} with {ranking.label_origin} labels"
    return [
        TextTable(
            f"Bradley-Terry rating from {source}",
            ["Tracker", "Rating", "Pairs", *["League"] * leagues],
            ratings,
        ),
        TextTable(
            f"Pairs won against each tracker (%, a tie is half), from {source}",
            ["Tracker", *ranking.wins],
            wins,
        ),
    ]
