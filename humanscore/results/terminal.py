"""Text for a terminal. Users' text is never read as markup or as terminal codes."""

import re
import sys
from collections.abc import Iterable
from typing import IO

from humanscore.results.result import Bold, TextTable

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def say(text: str = "") -> None:
    """Print a result."""
    print(_plain(text), flush=True)


def warn(text: str) -> None:
    """Print a warning on stderr."""
    print(f"Warning: {_plain(text)}", file=sys.stderr)


def complain(text: str) -> None:
    """Print an error on stderr."""
    print(f"Error: {_plain(text)}", file=sys.stderr)


def write_sections(sections: Iterable[str | TextTable], file: IO[str]) -> None:
    """Write sentences and tables. No cell is cut short."""
    for section in sections:
        if isinstance(section, str):
            print(_plain(section), file=file, flush=True)
        else:
            _write_table(section, file)


def _write_table(source: TextTable, file: IO[str]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    if source.title:
        print(_plain(source.title), file=file)
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for index, name in enumerate(source.header):
        table.add_column(
            Text(_plain(name)), justify="left" if index < source.names else "right", overflow="fold"
        )
    for row in source.rows:
        table.add_row(*(Text(_plain(cell), "bold" * isinstance(cell, Bold)) for cell in row))
    Console(file=file, width=None if file.isatty() else 10_000, force_jupyter=False).print(table)


def _plain(text: str) -> str:
    return _CONTROL.sub("\ufffd", text)
