"""How commands print a result, and how they end."""

import json
import sys

import typer

from humanscore.results.result import Result
from humanscore.results.terminal import complain, warn, write_sections


def show(result: Result, as_json: bool = False) -> None:
    """Print a result, with its warnings and refusals on stderr. Exit non-zero if it refused anything."""
    for warning in getattr(result, "warnings", ()):
        warn(warning)
    if as_json:
        print(json.dumps(result.to_json(), indent=2, allow_nan=False))
    else:
        write_sections(result.sections(), sys.stdout)
    for error in (refused := getattr(result, "refused", ())):
        complain(str(error))
    if refused:
        raise typer.Exit(1)
