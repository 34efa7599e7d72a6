"""The leaderboard for a paper: trackers down, families across. It needs booktabs and graphicx."""

from collections.abc import Iterable, Sequence
from math import ceil
from typing import TypeVar

from humanscore.results.result import Bold, TextTable
from humanscore.study.leaderboard.columns import COLUMNS, ends, number
from humanscore.study.leaderboard.result import LEGEND, MARK, OVERALL, Leaderboard, Standing

Item = TypeVar("Item")

_MOST_COLUMNS, _MOST_TESTS, _MOST_LINES = 9, 3, 50
"""More columns would be too small to read, so they go on below. More lines would not fit a page."""
_ESCAPES = str.maketrans(
    {
        **{sign: f"\\{sign}" for sign in "&%$#_{}"},
        **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
        **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"},
        **{"[": "{[}", "]": "{]}", "*": "{*}", "\n": " ", MARK: r"$^\dagger$", "²": "$^2$", "³": "$^3$"},
    }
)


def as_latex(board: Leaderboard) -> str:
    """The main table, with the notes in its caption, then the paired tests and the ratings."""
    parts = [
        _figures(board, families, columns)
        for columns in _pieces(board.columns, _MOST_COLUMNS)
        for families in _pieces(board.families, _MOST_COLUMNS // len(columns))
    ]
    lines = _tables([f"{board.title}.", LEGEND, *board.notes], parts)
    for table in board.test_tables():
        lines += _plain_table(table, board.model_notes, _MOST_TESTS)
    for table in board.rating_tables():
        lines += _plain_table(table, [], _MOST_COLUMNS)
    return "\n".join(lines) + "\n"


def _pieces(items: Sequence[Item], most: int) -> list[Sequence[Item]]:
    """As few as can be, of about equal size."""
    size = ceil(len(items) / ceil(len(items) / most))
    return [items[start : start + size] for start in range(0, len(items), size)]


def _figures(board: Leaderboard, families: Sequence[str | None], columns: Sequence[str]) -> list[str]:
    width, headings = len(columns), [COLUMNS[name].heading for name in columns]
    head = [
        _line(["", *(rf"\multicolumn{{{width}}}{{c}}{{{_text(family or OVERALL)}}}" for family in families)]),
        " ".join(rf"\cmidrule(lr){{{2 + width * n}-{1 + width * (n + 1)}}}" for n in range(len(families))),
        _line(map(_text, ["Tracker", *headings * len(families)])),
    ]
    body = [line for row in board.trackers for line in _standing(row, families, columns)]
    return _tabular("l" + "c" * width * len(families), head, body)


def _standing(row: Standing, families: Sequence[str | None], columns: Sequence[str]) -> list[str]:
    """A line of values, and a line of their intervals."""
    values, intervals = [_text(row.label)], [""]
    for figure, column in (
        (row.cell(family)[name], COLUMNS[name]) for family in families for name in columns
    ):
        value = number(figure.value, column) if figure else "-"
        values.append(_text(Bold(value) if figure and figure.best else value))
        intervals.append(
            rf"{{\scriptsize {ends(figure.interval, column)}}}" if figure and figure.interval else ""
        )
    return [_line(values), *[_line(intervals)] * any(intervals)]


def _plain_table(table: TextTable, notes: Sequence[str], most: int) -> list[str]:
    parts = []
    for figures in _pieces(range(table.names, len(table.header)), most):
        kept = [*range(table.names), *figures]
        first, *rest = (_line(_text(row[index]) for index in kept) for row in (table.header, *table.rows))
        parts.append(_tabular("l" * table.names + "c" * len(figures), [first], rest))
    return _tables([f"{table.title}.", *notes], parts)


def _tables(caption: Sequence[str], parts: Sequence[list[str]]) -> list[str]:
    lines = []
    for together in _pieces(parts, max(1, _MOST_LINES // len(parts[0]))):
        lines += [r"\begin{table}", r"\centering", rf"\caption{{{_text(' '.join(caption))}}}"]
        lines += [*(line for part in together for line in part), r"\end{table}"]
    return lines


def _tabular(alignment: str, head: list[str], body: list[str]) -> list[str]:
    """It shrinks to the line's width, and never grows."""
    return [
        r"\par\smallskip\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{\tabcolsep=4pt%",
        rf"\begin{{tabular}}{{{alignment}}}",
        *(r"\toprule", *head, r"\midrule", *body, r"\bottomrule"),
        r"\end{tabular}}",
    ]


def _line(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def _text(text: str) -> str:
    escaped = text.translate(_ESCAPES).replace("--", "-{}-")
    return rf"\textbf{{{escaped}}}" if isinstance(text, Bold) else escaped
