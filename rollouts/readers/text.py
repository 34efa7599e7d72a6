"""The lines and cells of a text table, as programs write it and spreadsheets save it."""

import csv
import logging
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from rollouts.utils.errors import HumanScoreError
from rollouts.utils.limits import check_size

TITLE_LINES = 100
"""The most lines that may stand above a table."""
MAX_LINE = 2**20
_SEPARATORS = (";", "\t", "|", ",", None)

logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())  # We report a file that is not text.


def text_lines(path: Path, max_bytes: int, max_lines: int) -> Iterator[str]:
    """The file's lines, with their endings. A file past a limit is refused before it is parsed."""
    check_size("the file", path.stat().st_size, max_bytes, "bytes")
    with path.open("rb") as raw:
        breaks = returns = 0
        for block in iter(partial(raw.read, 2**20), b""):
            breaks, returns = breaks + block.count(b"\n"), returns + block.count(b"\r")
            check_size("the file", max(breaks, returns), max_lines, "lines")
    try:
        with path.open(encoding=_encoding(path) or "utf-8", newline="") as file:
            for number, line in enumerate(iter(partial(file.readline, MAX_LINE + 1), ""), 1):
                if len(line) > MAX_LINE:
                    check_size(f"line {number}", len(line), MAX_LINE, "characters")
                yield line.removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        raise HumanScoreError('not text in UTF-8, UTF-16 or Windows-1252. Save it as "CSV UTF-8".') from error


def _encoding(path: Path) -> str | None:
    from bs4 import UnicodeDammit

    return UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "windows-1252"]).original_encoding


def split_line(line: str, separator: str | None) -> list[str]:
    """The line's cells, without the spaces around them. With no `separator`, spaces part them."""
    if separator is None:
        return line.split()
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    except csv.Error:
        return []


def splittings(lines: Sequence[str]) -> Iterator[tuple[int, str | None, list[str]]]:
    """Each of the first lines under each separator: the line's index, the separator and the cells."""
    for index, line in enumerate(lines[:TITLE_LINES]):
        for separator in _SEPARATORS:
            yield index, separator, split_line(line, separator)
