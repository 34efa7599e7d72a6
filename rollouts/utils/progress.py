"""Progress bars for long work. They are off until someone asks for them."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

Step = TypeVar("Step")

_shown = False


def show_progress(shown: bool = True) -> None:
    """Draw a bar during long work, in a terminal or a notebook, or stop drawing them."""
    global _shown
    _shown = shown


def progress(steps: Iterable[Step], description: str, total: int | None = None) -> Iterator[Step]:
    """Yield `steps` while a bar on stderr follows them. A file or a pipe gets no bar."""
    if not _shown:
        yield from steps
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    hidden = not (console.is_terminal or console.is_jupyter)
    with Progress(*columns, console=console, transient=True, disable=hidden, redirect_stdout=False) as bar:
        yield from bar.track(steps, total=total, description=description)
