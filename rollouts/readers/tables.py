"""Motions as tables: which column is what."""

import re
from pathlib import Path

import numpy as np

from rollouts.checks.conventions import Recording
from rollouts.readers.fields import MAX_FPS, MIN_FPS, frame_rate
from rollouts.readers.joints import joint_named
from rollouts.readers.text_tables import read_numbers
from rollouts.robots.rotations import Array
from rollouts.utils.errors import HumanScoreError

_COUNTER = re.compile(r"|unnamed.*|#|index|idx|id|step|frames?([ _]?(id|idx|index|no|number))?")
_CLOCK = re.compile(r"(t|time|timestamp|seconds?)([ _]*\W?(s|sec|seconds)\W?)?")
_QUAT = re.compile(r"(?:.*[\W_])?(?:q|quat|quaternion|rot|rotation|ori|orientation)[\W_]*([wxyz])")
_AXIS = re.compile(
    r"(?:(?:root|base|pelvis|joint|pos|position|trans|translate|[pt])[\W_]*)*([xyz])(?:\W+m\W)?"
)


def read_table(path: Path, fps_option: float | None) -> Recording:
    """A table of position, quaternion and joints. A header may name them, in any order, and the time."""
    header, values = read_numbers(path)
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
