"""How commands print a result, and how they end."""

import json
import sys
from collections.abc import Iterable, Sequence
from typing import Any

import typer

from humanscore.results.result import Result, TextTable
from humanscore.results.terminal import complain, warn, write_sections


def show(result: Result, as_json: bool = False) -> None:
    """Print a result, with its warnings and refusals on stderr. Exit non-zero if it refused anything."""
    for warning in getattr(result, "warnings", ()):
        warn(warning)
    if as_json:
        print_json(result.to_json())
    else:
        write_sections(result.sections(), sys.stdout)
    finish_batch(getattr(result, "refused", ()))


def print_json(value: Any) -> None:
    """Print strict JSON: a missing number must be None, not NaN."""
    print(json.dumps(value, indent=2, allow_nan=False))


def print_table(
    header: Sequence[str], rows: Iterable[Sequence[str]], title: str | None = None, names: int = 1
) -> None:
    """Print a table whose first `names` columns hold names and the others figures."""
    write_sections([TextTable(title or "", header, list(rows), names)], sys.stdout)


def finish_batch(refused: Sequence[object]) -> None:
    """List what a batch refused, and exit non-zero if it refused anything."""
    for error in refused:
        complain(str(error))
    if refused:
        raise typer.Exit(1)
