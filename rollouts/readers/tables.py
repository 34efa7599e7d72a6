"""Motions as text tables: where the numbers are, and which column is what."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rollouts.checks.conventions import Recording
from rollouts.readers.fields import MAX_FPS, MIN_FPS, frame_rate
from rollouts.readers.input_files import MAX_BYTES, MAX_FRAMES, check_file
from rollouts.readers.joints import joint_named
from rollouts.readers.text import TITLE_LINES, split_line, splittings, text_lines
from rollouts.robots.rotations import Array
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.limits import check_size

_COUNTER = re.compile(r"|unnamed.*|#|index|idx|id|step|frames?([ _]?(id|idx|index|no|number))?")
_CLOCK = re.compile(r"(t|time|timestamp|seconds?)([ _]*\W?(s|sec|seconds)\W?)?")
_QUAT = re.compile(r"(?:.*[\W_])?(?:q|quat|quaternion|rot|rotation|ori|orientation)[\W_]*([wxyz])")
_AXIS = re.compile(
    r"(?:(?:root|base|pelvis|joint|pos|position|trans|translate|[pt])[\W_]*)*([xyz])(?:\W+m\W)?"
)
_NARROWEST = 30  # A root and 23 joints.
_FEW = 10  # A title or comment has fewer numbers than this.


def read_table(path: Path, fps_option: float | None) -> Recording:
    """A table of position, quaternion and joints. A header may name them, in any order, and the time."""
    check_file(path)
    lines = list(text_lines(path, MAX_BYTES, MAX_FRAMES + TITLE_LINES))
    layout = _find_layout(lines)
    check_size("unpacked, it", len(lines) * len(layout.columns) * 8, MAX_BYTES, "bytes")
    header, values = _header(lines, layout), _parse(lines, layout)
    labels = [label.lower() for label in header] or ["?"] * values.shape[1]
    times = next((values[:, i] for i, label in enumerate(labels) if _CLOCK.fullmatch(label)), None)
    kept = [i for i, label in enumerate(labels) if not (_CLOCK.fullmatch(label) or _COUNTER.fullmatch(label))]
    if len(kept) == len(labels) in (31, 37, 44) and _is_even(values[:, 0]) and not _AXIS.fullmatch(labels[0]):
        kept = kept[1:]  # An unnamed count or clock.
    root, quat = _root_columns(labels, kept)
    joints = [column for column in kept if column not in root]
    names = None
    if any(map(joint_named, header)):
        joints = [column for column in joints if joint_named(header[column])]
        names = [header[column] for column in joints]
    fps = frame_rate(None if times is None else _rate_of(times), fps_option)
    with np.errstate(over="ignore"):
        return Recording(values[:, root + joints].astype(np.float32), fps, quat, names)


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
    if not MIN_FPS <= fps <= MAX_FPS:
        raise HumanScoreError("its time column is not in seconds. Convert it, or remove it and give --fps.")
    return round(fps) if abs(fps - round(fps)) < 2e-4 * fps else fps


@dataclass(frozen=True)
class _Layout:
    """The rows start at line index `first` and have `width` cells, of which `columns` hold numbers."""

    separator: str | None
    first: int
    width: int
    columns: list[int]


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
        f"{found}. A motion has 36 columns: position (3), quaternion (4) and 29 joints, or 23 without wrists."
    )


def _is_value(cell: str = "") -> bool:
    """Whether the cell is meant as a number, if perhaps a misspelt one, and is not a note or empty."""
    return bool(cell) and (not cell[0].isalpha() or _number(cell) is not None)


def _header(lines: list[str], layout: _Layout) -> list[str]:
    for index in reversed(range(layout.first)):
        cells = split_line(lines[index].lstrip("# "), layout.separator)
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
