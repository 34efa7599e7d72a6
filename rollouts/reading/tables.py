"""Motions as text tables: one row a frame, as programs write them and spreadsheets save them."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rollouts.errors import HumanScoreError
from rollouts.geometry import Array
from rollouts.reading.access import check_file, check_frames
from rollouts.reading.conventions import Recording
from rollouts.reading.fields import MAX_WIDTH, frame_rate
from rollouts.reading.joints import joint_named

_NARROWEST = 30
_TITLE_LINES = 100
_MAX_LINE = 64 * MAX_WIDTH
_COUNTER = re.compile(r"|unnamed.*|#|index|idx|id|step|frames?([ _]?(id|idx|index|no|number))?")
_CLOCK = re.compile(r"(t|time|timestamp|seconds?)([ _]*\W?(s|sec|seconds)\W?)?")
_QUAT = re.compile(r"(?:.*[\W_])?(?:q|quat|quaternion|rot|rotation|ori|orientation)[\W_]*([wxyz])")
_AXIS = re.compile(
    r"(?:(?:root|base|pelvis|joint|pos|position|trans|translate|[pt])[\W_]*)*([xyz])(?:\W+m\W)?"
)


@dataclass(frozen=True)
class _Layout:
    """Where the numbers are: from the line at index `first`, in `columns` of rows split at `separator`."""

    separator: str | None
    first: int
    columns: list[int]

    def cells(self, line: str) -> list[str]:
        return _cells(line, self.separator)


def read_table(path: Path, fps_option: float | None) -> Recording:
    """A table of position, quaternion and joints. A header may name them, in any order, and the time."""
    lines = _read_lines(path)
    layout = _find_layout(lines)
    values = _parse(lines, layout)
    header = _header(lines, layout)
    labels = [label.lower() for label in header] or ["?"] * values.shape[1]
    times = next((values[:, i] for i, label in enumerate(labels) if _CLOCK.fullmatch(label)), None)
    kept = [i for i, label in enumerate(labels) if not (_CLOCK.fullmatch(label) or _COUNTER.fullmatch(label))]
    if len(kept) == len(labels) and len(labels) in (31, 37, 44) and _is_even(values[:, 0]):
        kept = kept[1:]  # An unnamed count or clock.
    root, quat = _root_columns(labels, kept)
    joints = [column for column in kept if column not in root]
    names = [header[column] for column in joints] if any(map(joint_named, header)) else None
    fps = frame_rate(None if times is None else _rate_of(times), fps_option)
    with np.errstate(over="ignore"):
        return Recording(values[:, root + joints].astype(np.float32), fps, quat, names)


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
    if '"' not in line:
        return [cell.strip() for cell in line.split(separator)]
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    except csv.Error:
        return [line]


def _number(cell: str) -> float | None:
    try:
        return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return None


def _find_layout(lines: list[str]) -> _Layout:
    widest = 0
    for index, line in enumerate(lines[:_TITLE_LINES]):
        for separator in (";", "\t", "|", None, ",") if ", " not in line else (",", ";", "\t"):
            cells = _cells(line, separator)
            numbers = [number for cell in cells if (number := _number(cell)) is not None]
            # pandas names unnamed columns 0, 1, 2 and so on.
            if len(numbers) >= _NARROWEST and not (np.diff(numbers[-_NARROWEST:]) == 1).all():
                filled = [column for column, cell in enumerate(cells) if cell]
                return _Layout(separator, index, list(range(filled[0], filled[-1] + 1)))
            widest = max(widest, len(numbers))
    raise HumanScoreError(
        f"its rows have at most {widest} numbers. A motion has 36 columns: position (3), quaternion (4) and "
        "29 joints, or 23 without wrists."
    )


def _header(lines: list[str], layout: _Layout) -> list[str]:
    """The labels of the columns, from the last line above the numbers that has enough cells."""
    for index in reversed(range(layout.first)):
        cells = layout.cells(lines[index].lstrip("# "))
        if sum(map(bool, cells)) >= _NARROWEST:
            if sum(_number(cell) is not None for cell in cells) > _NARROWEST // 2 and "29" not in cells:
                _parse_row(cells, index + 1, layout)
            if len(cells) <= layout.columns[-1] or any(cells[layout.columns[-1] + 1 :]):
                raise HumanScoreError(
                    f"the header on line {index + 1} has {sum(map(bool, cells))} names, and line "
                    f"{layout.first + 1} has {len(layout.columns)} values. Name each column."
                )
            return [cells[column] for column in layout.columns]
    return []


def _parse(lines: list[str], layout: _Layout) -> Array:
    try:
        values = np.loadtxt(lines[layout.first :], delimiter=layout.separator, ndmin=2)
        if values.shape[1] == len(layout.columns):
            return values
    except ValueError:
        pass  # Spreadsheets' spellings need the slower way, which also names a bad line.
    values, frames = np.empty((len(lines), len(layout.columns))), 0
    for number, line in enumerate(lines[layout.first :], layout.first + 1):
        if any(cells := layout.cells(line)) and not line.startswith("#"):
            values[frames] = _parse_row(cells, number, layout)
            frames += 1
    return values[:frames]


def _parse_row(cells: list[str], line: int, layout: _Layout) -> list[float | None]:
    first, end = layout.columns[0], layout.columns[-1] + 1
    if len(cells) < end or any(cells[:first] + cells[end:]):
        raise HumanScoreError(
            f"line {line} has {sum(map(bool, cells))} values, and line {layout.first + 1} has {end - first}. "
            "Complete or remove the row."
        )
    row = [_number(cell) for cell in cells[first:end]]
    if None in row:
        column = first + row.index(None)
        raise HumanScoreError(
            f"line {line}, column {column + 1}: {cells[column][:40]!r} is not a number. Correct the cell."
        )
    return row


def _root_columns(labels: list[str], kept: list[int]) -> tuple[list[int], str | None]:
    """The columns of the position and quaternion, and the latter's order if the header names it."""

    def named(pattern: re.Pattern[str], axes: str) -> list[int]:
        found = {
            match[1]: column for column in reversed(kept) if (match := pattern.fullmatch(labels[column]))
        }
        return [found[axis] for axis in axes] if set(axes) <= set(found) else []

    quat, position = named(_QUAT, "wxyz"), named(_AXIS, "xyz")
    rest = [column for column in kept if column not in quat + position and not joint_named(labels[column])]
    if len(rest) + len(quat) + len(position) < 7:
        raise HumanScoreError(
            "its columns lack the root's position (x, y, z) or quaternion (qx, qy, qz, qw)."
        )
    position, rest = (position, rest) if position else (rest[:3], rest[3:])
    return position + (quat or rest[:4]), "wxyz" if quat else None


def _is_even(values: Array) -> bool:
    """Whether the values rise in steps that are equal, but for rounding."""
    if len(values) < 2 or not (np.abs(values) < 1e15).all():
        return False
    steps = np.diff(values)
    return bool(steps.mean() > 0 and np.abs(steps - steps.mean()).max() < 0.45 * steps.mean())


def _rate_of(times: Array) -> float:
    if not _is_even(times):
        raise HumanScoreError(
            "its time column does not rise in even steps. Resample it, or remove the column and give --fps."
        )
    fps = float((len(times) - 1) / (times[-1] - times[0]))
    if not 5 <= fps <= 2000:
        raise HumanScoreError("its time column is not in seconds. Convert it, or remove it and give --fps.")
    return round(fps) if abs(fps - round(fps)) < 2e-4 * fps else fps
