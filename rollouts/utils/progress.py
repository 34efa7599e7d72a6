"""Progress bars for long work."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

Step = TypeVar("Step")


def progress(steps: Iterable[Step], description: str, total: int | None = None) -> Iterator[Step]:
    """Yield `steps` while a bar on stderr follows them. Nothing is drawn unless stderr is a terminal."""
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    hidden = not console.is_terminal
    with Progress(*columns, console=console, transient=True, disable=hidden, redirect_stdout=False) as bar:
        yield from bar.track(steps, total=total, description=description)
