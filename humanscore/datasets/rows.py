"""A label as a file states it, how much an import reads, and the list of what is wrong with a file."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, TypeVar

from pydantic import BaseModel, ValidationError

from rollouts.readers.input_files import about
from rollouts.readers.text import text_lines
from rollouts.utils.errors import HumanScoreError

MAX_ROWS = 3_000_000
MAX_BYTES = 4 * 2**30
"""Of a table, on disk and unpacked."""
MAX_CELL = 100_000
_SHOWN, _GIVE_UP = 10, 1000

Model = TypeVar("Model", bound=BaseModel)

Place = int | str
"""A line or row number, or a description of where a record lies."""


class LabelRow(NamedTuple):
    """The fields after `place` are the columns of a label table. Those without a default are required."""

    place: Place
    motion: str
    start_frame: int
    left: str
    right: str
    choice: str
    annotator: str
    label_id: str | None = None
    origin: str | None = None
    kind: str | None = None
    family: str | None = None
    split: str | None = None
    end_frame: int | None = None
    left_content_id: str | None = None
    right_content_id: str | None = None
    seconds: float | None = None
    watched: float | None = None
    created_at: float | None = None
    render_settings: str | None = None
    note: str | None = None
    robot: str | None = None


COLUMNS = LabelRow._fields[1:]
REQUIRED = tuple(name for name in COLUMNS if name not in LabelRow._field_defaults)


def clip_name(motion: str, start: int, end: int) -> str:
    """HumanTracker's name for a window of a motion. A study that has only the clip knows it by this name."""
    return f"{motion}__clip_{start:06}_{end:06}"


class BadRow(ValueError):
    """What is wrong with one row, and the fix. `Problems` adds the file and the place."""


def numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    """The lines of a text file, counted from 1."""
    with about(path):
        yield from enumerate(text_lines(path, MAX_BYTES, MAX_ROWS), 1)


def validated(model: type[Model], line: str) -> Model:
    """The JSON object in `line`."""
    try:
        return model.model_validate_json(line)
    except ValidationError as error:
        first = error.errors()[0]
        field, cause = ".".join(map(str, first["loc"])), first["msg"].removeprefix("Value error, ")
        raise BadRow(f"{field}{': ' * bool(field)}{cause.rstrip('.')}.") from error


class Problems:
    """Gathers bad rows, so that one run names many of them. Numbered places are called `unit`."""

    def __init__(self, path: Path, unit: str = "line") -> None:
        self.path, self.unit = path, unit
        self.outcome = "Nothing was imported."
        self._found: list[tuple[int, str]] = []

    def name(self, place: Place) -> str:
        """A place in words."""
        return f"{self.unit} {place}" if isinstance(place, int) else place

    def add(self, place: Place, cause: object) -> None:
        """Note a bad row. A file that is bad throughout is not read to its end."""
        self._found.append((place if isinstance(place, int) else 0, f"{self.name(place)}: {cause}"))
        if len(self._found) >= _GIVE_UP:
            self.check()

    def check(self) -> None:
        """Refuse the file if any row was bad."""
        if len(self._found) == 1:
            raise HumanScoreError(f"{self.path}, {self._found[0][1]} {self.outcome}")
        if self._found:
            count = f"{'at least ' if len(self._found) >= _GIVE_UP else ''}{len(self._found):,}"
            first = f" The first {_SHOWN}:" if len(self._found) > _SHOWN else ""
            in_order = sorted(self._found, key=lambda problem: problem[0])
            listed = "".join(f"\n  {problem}" for _, problem in in_order[:_SHOWN])
            raise HumanScoreError(f"{self.path}: {count} problems. {self.outcome}{first}{listed}")
