"""The numbers in a text table, as programs write it and spreadsheets save it."""

import csv
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rollouts.readers.input_files import check_bytes, check_file, check_frames
from rollouts.robots.rotations import Array
from rollouts.utils.errors import HumanScoreError

_NARROWEST = 30  # A root and 23 joints.
_FEW = 10  # A title or comment has fewer numbers than this.
_TITLE_LINES = 100
_MAX_LINE = 2**16


@dataclass(frozen=True)
class _Layout:
    """The rows start at line index `first` and have `width` cells, of which `columns` hold numbers."""

    separator: str | None
    first: int
    width: int
    columns: list[int]


def read_numbers(path: Path) -> tuple[list[str], Array]:
    """The labels of the columns of numbers (none without a header), and those numbers as rows x columns."""
    lines = _read_lines(path)
    layout = _find_layout(lines)
    check_bytes(len(lines) * len(layout.columns) * 8, "unpacked, it has")
    return _header(lines, layout), _parse(lines, layout)


def _read_lines(path: Path) -> list[str]:
    check_file(path)
    lines: list[str] = []
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        while line := file.readline(_MAX_LINE):
            if "\0" in line or len(line) == _MAX_LINE:
                raise HumanScoreError(f"line {len(lines) + 1} is not a row of text. Save it as CSV in UTF-8.")
            lines.append(line)
            check_frames(len(lines) - _TITLE_LINES)
    return lines


def _cells(line: str, separator: str | None) -> list[str]:
    if separator is None:
        return line.split()
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]


def _number(cell: str) -> float | None:
    try:
        return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return None


def _numbers(cells: list[str]) -> list[float]:
    return [number for number in map(_number, cells) if number is not None]


def _is_row(cells: list[str]) -> bool:
    numbers = _numbers(cells)
    counting = (np.diff(numbers[-_FEW:]) == 1).all()  # pandas heads unnamed columns 0, 1, 2 and so on.
    return len(numbers) >= _FEW and sum(map(bool, cells)) >= _NARROWEST - 1 and not counting


def _find_layout(lines: list[str]) -> _Layout:
    widest = 0
    for first, line in enumerate(lines[:_TITLE_LINES]):
        for separator in (";", "\t", "|", ",", None):
            cells = _cells(line, separator)
            if _is_row(cells):
                rows = [row for text in lines[first : first + 5] if _is_row(row := _cells(text, separator))]
                filled = [i for i in range(len(cells)) if any(_is_value(*row[i : i + 1]) for row in rows)]
                return _Layout(separator, first, len(cells), filled)
            widest = max(widest, len(_numbers(cells)))
    found = f"its rows have at most {widest} numbers" if widest else "it has no rows of numbers"
    raise HumanScoreError(
        f"{found}. A motion has 36 columns: position (3), quaternion (4) and 29 joints, or 23 without wrists."
    )


def _is_value(cell: str = "") -> bool:
    """Whether the cell is meant as a number, if perhaps a misspelt one, and is not a note or empty."""
    return bool(cell) and (not cell[0].isalpha() or _number(cell) is not None)


def _header(lines: list[str], layout: _Layout) -> list[str]:
    for index in reversed(range(layout.first)):
        cells = _cells(lines[index].lstrip("# "), layout.separator)
        if sum(map(bool, cells)) >= _NARROWEST:
            if len(cells) <= layout.columns[-1] or any(cells[layout.width :]):
                raise HumanScoreError(
                    f"the header on line {index + 1} has {len(cells)} names, and line {layout.first + 1} has "
                    f"{layout.width} cells. Name each column."
                )
            return [cells[column] for column in layout.columns]
    return []


def _parse(lines: list[str], layout: _Layout) -> Array:
    try:
        values = np.loadtxt(lines[layout.first :], delimiter=layout.separator, comments=None, ndmin=2)
        return values[:, layout.columns]
    except (ValueError, IndexError):
        pass  # Spreadsheets' spellings need the slower way, which also names a bad line.
    values, frames = np.empty((len(lines), len(layout.columns))), 0
    for number, line in enumerate(lines[layout.first :], layout.first + 1):
        cells = _cells(line, layout.separator)
        if any(cells) and not (line.startswith("#") and len(_numbers(cells)) < _FEW):
            values[frames] = _parse_row(cells, number, layout)
            frames += 1
    return values[:frames]


def _parse_row(cells: list[str], line: int, layout: _Layout) -> list[float | None]:
    if len(cells) <= layout.columns[-1] or any(cells[layout.width :]):
        raise HumanScoreError(
            f"line {line} has {len(cells)} cells, and line {layout.first + 1} has {layout.width}. "
            "Complete or remove the row."
        )
    row = [_number(cells[column]) for column in layout.columns]
    if None in row:
        column = layout.columns[row.index(None)]
        raise HumanScoreError(
            f"line {line}, column {column + 1}: {cells[column][:40]!r} is not a number. Correct the cell."
        )
    return row
