"""The numbers in a motion table, with their headings and units."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rollouts.readers.input_files import MAX_BYTES, MAX_FRAMES, check_file
from rollouts.readers.text import TITLE_LINES, split_line, splittings, text_lines
from rollouts.robots.rotations import Array
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.limits import check_size

_NARROWEST = 17  # A root and two legs.
_FEW = 10  # A title or comment has fewer numbers than this.
_SPELLINGS = {
    1.0: "m meter metre rad radian s sec second",
    0.01: "cm centimeter centimetre",
    0.001: "mm millimeter millimetre ms millisecond",
    0.3048: "ft feet",
    0.0254: "inch inches",
    np.pi / 180: "deg degree \N{DEGREE SIGN}",
}
_UNITS = {unit: factor for factor, units in _SPELLINGS.items() for unit in units.split()}
_UNIT = re.compile(
    rf"(?:^|[\s_]+|\s*[(\[])({'|'.join(sorted(_UNITS, key=len, reverse=True))})s?[)\]]?$", re.IGNORECASE
)


@dataclass(frozen=True)
class _Layout:
    """The rows start at line index `first` and have `width` cells, of which `columns` hold numbers."""

    separator: str | None
    first: int
    width: int
    columns: list[int]


def read_numbers(path: Path) -> tuple[list[str], Array, Array]:
    """The headings (none without a header), the factor of each column's unit, and the numbers as written.

    A factor leads to metres, radians or seconds, and is 0 where no unit is stated.
    """
    check_file(path)
    lines = list(text_lines(path, MAX_BYTES, MAX_FRAMES + TITLE_LINES))
    layout = _find_layout(lines)
    check_size("unpacked, it", len(lines) * len(layout.columns) * 8, MAX_BYTES, "bytes")
    (header, factors), values = _header(lines, layout), _parse(lines, layout)
    check_size("it", len(values), MAX_FRAMES, "frames")
    return header, factors, values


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
    for first, separator, cells in splittings(lines):
        if _is_row(cells):
            rows = [row for text in lines[first : first + 5] if _is_row(row := split_line(text, separator))]
            filled = [i for i in range(len(cells)) if any(_is_value(*row[i : i + 1]) for row in rows)]
            return _Layout(separator, first, len(cells), filled)
        widest = max(widest, len(_numbers(cells)))
    found = f"its rows have at most {widest} numbers" if widest else "it has no rows of numbers"
    raise HumanScoreError(
        f"{found}. A motion has a position (3), a quaternion (4) and the joints: 36 columns for the G1."
    )


def _is_value(cell: str = "") -> bool:
    """Whether the cell is meant as a number, if perhaps a misspelt one, and is not a note or empty."""
    return bool(cell) and (not cell[0].isalpha() or _number(cell) is not None)


def _header(lines: list[str], layout: _Layout) -> tuple[list[str], Array]:
    """The headings without their units, and the factor of each column's unit.

    A unit may follow its heading, or stand in a row of its own. The headings are the most varied row.
    """
    header: list[str] = []
    factors, variety = np.zeros(len(layout.columns)), _NARROWEST - 1
    for index, line in enumerate(lines[: layout.first]):
        cells = split_line(line.lstrip("# "), layout.separator)
        if sum(map(bool, cells)) < _NARROWEST and sum(bool(_UNIT.fullmatch(cell)) for cell in cells) < 3:
            continue
        if len(cells) <= layout.columns[-1] or any(cells[layout.width :]):
            raise HumanScoreError(
                f"the header on line {index + 1} has {len(cells)} names, and line {layout.first + 1} has "
                f"{layout.width} cells. Name each column."
            )
        names = []
        for place, cell in enumerate(cells[column] for column in layout.columns):
            unit = _UNIT.search(cell)
            factors[place] = _UNITS[unit[1].lower()] if unit else factors[place]
            names.append((unit and cell[: unit.start()]) or cell)
        if (distinct := len({name for name in names if _number(name) is None})) > variety or (
            not header and len(set(names)) > variety
        ):
            header, variety = names, max(distinct, variety)
    return header, factors


def _parse(lines: list[str], layout: _Layout) -> Array:
    try:
        values = np.loadtxt(lines[layout.first :], delimiter=layout.separator, comments=None, ndmin=2)
        return values[:, layout.columns]
    except (ValueError, IndexError):
        pass  # Spreadsheets' spellings need the slower way, which also names a bad line.
    values, frames = np.empty((len(lines), len(layout.columns))), 0
    for number, line in enumerate(lines[layout.first :], layout.first + 1):
        cells = split_line(line, layout.separator)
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
