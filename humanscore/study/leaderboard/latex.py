"""The leaderboard for a paper: trackers down, families across. It needs booktabs and graphicx."""

from collections.abc import Iterable

from humanscore.study.leaderboard.board import Leaderboard, Standing
from humanscore.study.leaderboard.cells import METRICS
from humanscore.study.leaderboard.formats import HEADINGS, OVERALL, ranking_tables, shown, title_of

_ESCAPES = str.maketrans(
    {
        **{sign: f"\\{sign}" for sign in "&%$#_{}"},
        **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
        **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"},
        **{"[": "{[}", "]": "{]}", "*": "{*}", "\n": " "},
    }
)


def as_latex(board: Leaderboard) -> str:
    """The main table, with the notes in its caption, and then the ranking by labels."""
    families, width = [*board.trackers[0].families, OVERALL], len(METRICS)
    head = [
        _line(["", *(rf"\multicolumn{{{width}}}{{c}}{{{_text(family)}}}" for family in families)]),
        " ".join(rf"\cmidrule(lr){{{2 + width * n}-{1 + width * (n + 1)}}}" for n in range(len(families))),
        _line(map(_text, ["Tracker", *[*HEADINGS.values()] * len(families)])),
    ]
    body = [line for standing in board.trackers for line in _standing(standing)]
    main = [r"\resizebox{\linewidth}{!}{%", *_tabular(width * len(families), head, body), "}"]
    lines = _table(" ".join([f"{title_of(board)}.", *board.notes]), main)
    for title, header, rows, _ in ranking_tables(board.ranking):
        first, *rest = (_line(map(_text, row)) for row in (header, *rows))
        lines += _table(f"{title}.", _tabular(len(header) - 1, [first], rest))
    return "\n".join(lines) + "\n"


def _standing(standing: Standing) -> list[str]:
    """A line of values, and a line of their intervals."""
    cells = [*standing.families.values(), standing.overall]
    figures = [shown(getattr(cell, metric), metric).partition(" ") for cell in cells for metric in METRICS]
    return [
        _line([_text(standing.tracker), *(value for value, _, _ in figures)]),
        _line(["", *(rf"{{\scriptsize {interval}}}" for _, _, interval in figures)]),
    ]


def _table(caption: str, content: list[str]) -> list[str]:
    return [r"\begin{table}", r"\centering", rf"\caption{{{_text(caption)}}}", *content, r"\end{table}"]


def _tabular(figures: int, head: list[str], body: list[str]) -> list[str]:
    rules = [r"\toprule", *head, r"\midrule", *body, r"\bottomrule"]
    return [rf"\begin{{tabular}}{{l{'c' * figures}}}", *rules, r"\end{tabular}%"]


def _line(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def _text(text: str) -> str:
    return text.translate(_ESCAPES)
