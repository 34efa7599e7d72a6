"""What every result of the API can do: become JSON or a DataFrame, and show itself."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass
from html import escape
from io import StringIO
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    import pandas as pd

_ROWS_IN_A_NOTEBOOK = 200
_PICTURE_STYLE = "max-width: 95%; height: auto; margin-left: 1.5em; overflow: visible"  # Fonts' widths vary.


class Bold(str):
    """A cell to print in bold."""


class TextTable(NamedTuple):
    """Finished cells, in no markup. The first `names` columns hold names, and the others figures."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    names: int = 1


class Result:
    """The base of the dataclasses that the API returns. A command prints the same `sections`.

    A result may have `warnings`, and in `refused` the error of each file that a batch left out.
    """

    def sections(self) -> Iterable[str | TextTable]:
        """The sentences and tables that a person reads."""
        raise NotImplementedError

    def chart(self) -> Any:
        """An Altair chart, or None for a result that has none."""
        return None

    def to_json(self) -> Any:
        """Plain dicts and lists, as `--json` prints them."""
        return _plain(self)

    def records(self) -> list[dict[str, Any]]:
        """The rows of `to_pandas`."""
        return plain if isinstance(plain := self.to_json(), list) else [plain]

    def to_pandas(self) -> "pd.DataFrame":
        """The figures as a table. Nested fields become columns such as `labels_by_origin.human`."""
        import pandas as pd

        return pd.json_normalize(self.records())

    def __str__(self) -> str:
        from humanscore.results.terminal import write_sections

        write_sections([*self.sections(), *self._problems()], text := StringIO())
        return text.getvalue().rstrip()

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        printer.text(str(self))

    def _repr_html_(self) -> str:
        parts = [_html(section) for section in (*self.sections(), *self._problems())]
        if (chart := self.chart()) is not None:
            chart.save(picture := StringIO(), format="svg")  # A picture needs no network and no script.
            parts.append(picture.getvalue().replace("<svg ", f'<svg style="{_PICTURE_STYLE}" ', 1))
        return "\n".join(parts)

    def _problems(self) -> list[str]:
        warnings, refused = (getattr(self, name, ()) for name in ("warnings", "refused"))
        return [*(f"Warning: {text}" for text in warnings), *(f"Refused: {error}" for error in refused)]


@dataclass
class Document(Result):
    """A result that is written out already, such as a LaTeX table."""

    text: str
    warnings: Sequence[str] = ()
    refused: Sequence[Exception] = ()

    def sections(self) -> list[str]:
        return [self.text.rstrip()]


def _plain(value: Any) -> Any:
    """A field with `repr=False` is for our own code, and is left out."""
    if is_dataclass(value):
        return {field.name: _plain(getattr(value, field.name)) for field in fields(value) if field.repr}
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return str(value) if isinstance(value, Exception | Path) else value


def _marked(text: str) -> str:
    return re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(text))


def _html(section: str | TextTable) -> str:
    if isinstance(section, str):
        if "  " in section:  # It is set out in columns.
            return f'<pre style="margin: 0; white-space: pre-wrap">{escape(section)}</pre>'
        return f'<p style="white-space: pre-line">{_marked(section)}</p>'

    def row(tag: str, cells: Sequence[str]) -> str:
        aligns = ["left"] * section.names + ["right; white-space: nowrap"] * len(cells)
        texts = (f"<b>{escape(cell)}</b>" if isinstance(cell, Bold) else escape(cell) for cell in cells)
        return "".join(
            f'<{tag} style="text-align: {align}">{text}</{tag}>'
            for align, text in zip(aligns, texts, strict=False)
        )

    rows = [row("th", section.header), *(row("td", cells) for cells in section.rows[:_ROWS_IN_A_NOTEBOOK])]
    more = len(section.rows) - _ROWS_IN_A_NOTEBOOK
    table = f"<table><tr>{'</tr><tr>'.join(rows)}</tr></table>"
    rest = f"<p>{more:,} more rows are in to_pandas().</p>" * (more > 0)
    return f"<p><b>{_marked(section.title)}</b></p>{table}{rest}"
