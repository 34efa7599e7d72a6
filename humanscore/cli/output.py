"""What commands print. Users' text is never read as markup or as terminal codes."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any

import typer
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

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


def print_json(value: Any) -> None:
    """Print strict JSON: a missing number must be None, not NaN."""
    print(json.dumps(value, indent=2, allow_nan=False))


def print_table(
    header: Sequence[str], rows: Iterable[Sequence[str]], title: str | None = None, names: int = 1
) -> None:
    """Print a table whose first `names` columns hold names and the others figures. No cell is cut short."""
    if title:
        say(title)
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for index, name in enumerate(header):
        table.add_column(Text(_plain(name)), justify="left" if index < names else "right", overflow="fold")
    for row in rows:
        table.add_row(*(Text(_plain(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else 10_000).print(table)


def finish_batch(refused: Sequence[object]) -> None:
    """List what a batch refused, and exit non-zero if it refused anything."""
    for error in refused:
        complain(str(error))
    if refused:
        raise typer.Exit(1)


def _plain(text: str) -> str:
    return _CONTROL.sub("\ufffd", text)
