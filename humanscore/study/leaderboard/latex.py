"""The leaderboard for a paper: trackers down, families across. It needs booktabs and graphicx."""

from collections.abc import Iterable, Sequence

from humanscore.results.result import Bold, TextTable
from humanscore.study.leaderboard.columns import COLUMNS, ends, number
from humanscore.study.leaderboard.result import LEGEND, MARK, OVERALL, Leaderboard, Standing

_MOST_COLUMNS = 15
"""More would be too small to read, so the families are spread over several rows of tables."""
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
    families, step = board.families, max(1, _MOST_COLUMNS // len(board.columns))
    parts = [_figures(board, families[start : start + step]) for start in range(0, len(families), step)]
    lines = _table([f"{board.title}.", LEGEND, *board.notes], [line for part in parts for line in part])
    for table in board.test_tables():
        lines += _plain_table(table, board.model_notes)
    for table in board.rating_tables():
        lines += _plain_table(table, [])
    return "\n".join(lines) + "\n"


def _figures(board: Leaderboard, families: Sequence[str | None]) -> list[str]:
    width, headings = len(board.columns), [COLUMNS[name].heading for name in board.columns]
    head = [
        _line(["", *(rf"\multicolumn{{{width}}}{{c}}{{{_text(family or OVERALL)}}}" for family in families)]),
        " ".join(rf"\cmidrule(lr){{{2 + width * n}-{1 + width * (n + 1)}}}" for n in range(len(families))),
        _line(map(_text, ["Tracker", *headings * len(families)])),
    ]
    body = [line for row in board.trackers for line in _standing(row, families, board.columns)]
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


def _plain_table(table: TextTable, notes: Sequence[str]) -> list[str]:
    first, *rest = (_line(map(_text, row)) for row in (table.header, *table.rows))
    alignment = "l" * table.names + "c" * (len(table.header) - table.names)
    return _table([f"{table.title}.", *notes], _tabular(alignment, [first], rest))


def _table(caption: Sequence[str], content: list[str]) -> list[str]:
    return [
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{_text(' '.join(caption))}}}",
        *content,
        r"\end{table}",
    ]


def _tabular(alignment: str, head: list[str], body: list[str]) -> list[str]:
    """It shrinks to the line's width, and never grows."""
    return [
        r"\par\smallskip\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{alignment}}}",
        *(r"\toprule", *head, r"\midrule", *body, r"\bottomrule"),
        r"\end{tabular}}",
    ]


def _line(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def _text(text: str) -> str:
    escaped = text.translate(_ESCAPES).replace("--", "-{}-")
    return rf"\textbf{{{escaped}}}" if isinstance(text, Bold) else escaped
