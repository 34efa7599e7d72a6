"""Checked values out of a file's named fields, which may hold anything."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rollouts.readers.input_files import MAX_BYTES, MAX_FRAMES
from rollouts.robots.rotations import Array
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.limits import check_range, check_size

Fields = Mapping[str, Any]

MIN_FPS, MAX_FPS = 5, 2000
MAX_WIDTH = 4096
_DEEPEST = 6


def listing(fields: Fields) -> str:
    """The fields' names, for a message."""
    names = [str(name)[:40] for name in fields]
    return ", ".join(names[:12] + ["..."] * (len(names) > 12)) or "nothing"


def is_given(fields: Fields, name: str) -> bool:
    """Whether the field holds anything. Writers save None, or an empty list, for what they never recorded."""
    if name not in fields:
        return False
    value = fields[name]
    if isinstance(value, np.ndarray) and value.size < 2:
        value = value.item() if value.size else None
    return value is not None and not (isinstance(value, list) and not value)


def series(fields: Fields, name: str, *widths: int) -> Array:
    """The field as float32 frames x width, with further axes flattened. No `widths` admits any width."""
    if name not in fields:
        raise HumanScoreError(f"the array {name!r} is missing. It holds: {listing(fields)}.")
    values = numbers(fields[name], name)
    width = math.prod(values.shape[1:])
    stacked = name.endswith("qpos") and values.ndim > 2 and width > values.shape[-1]
    if values.ndim < 2 or stacked or not values.size or width > MAX_WIDTH or (widths and width not in widths):
        wanted = " or ".join(map(str, widths)) or "columns"
        raise HumanScoreError(f"{name!r} has the shape {values.shape}. It must be frames x {wanted}.")
    check_size("it", len(values), MAX_FRAMES, "frames")
    check_size(f"as float32, {name!r}", values.size * 4, MAX_BYTES, "bytes")
    with np.errstate(over="ignore", invalid="ignore"):
        return values.reshape(len(values), width).astype(np.float32)


def same_length(values: Array, name: str, frames: int, other: str) -> Array:
    if len(values) != frames:
        raise HumanScoreError(
            f"{name!r} has {len(values):,} frames and {other!r} has {frames:,}. Save one row for each frame."
        )
    return values


def text(fields: Fields, name: str) -> str:
    """The field as one line of text; empty where it is missing."""
    found = texts(fields, name) or [""]
    if len(found) > 1:
        raise HumanScoreError(f"{name!r} holds {len(found)} names. It must be one.")
    return found[0]


def texts(fields: Fields, name: str, most: int = MAX_WIDTH) -> list[str] | None:
    """The field as a list of names, or None where it is missing."""
    value = fields.get(name)
    if isinstance(value, np.ndarray) and value.size <= most:
        value = value.item() if value.size == 1 else value.ravel().tolist()
    if value is None:
        return None
    items = value if isinstance(value, list | tuple) else [value]
    if len(items) > most or not all(isinstance(item, str | bytes | int) for item in items):
        raise HumanScoreError(f"{name!r} must hold text.")
    return [item.decode(errors="replace") if isinstance(item, bytes) else str(item) for item in items]


def frame_rate(stated: Any, option: float | None, usual: int = 30) -> float:
    """The rate that the file states, or else the user's."""
    if stated is None and option is None:
        raise HumanScoreError(f"its frame rate is not stated. Give the rate, as in --fps {usual}.")
    value, origin = (option, "--fps") if stated is None else (stated, "its 'fps'")
    if isinstance(value, np.ndarray):
        value = value.item() if value.size == 1 else None
    elif isinstance(value, list) and len(value) == 1:
        value = value[0]
    try:
        fps = float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        raise HumanScoreError(f"{origin} must be one number, the frames in a second.") from None
    check_range(origin, fps, MIN_FPS, MAX_FPS)
    return float(np.float32(fps))


def numbers(value: Any, name: str) -> Array:
    """The value of the field `name` as an array of numbers, of any shape."""
    if isinstance(value, np.ndarray) and value.dtype.hasobject:
        value = value.tolist()
    elif hasattr(value, "detach"):  # A tensor, which may be on a GPU or carry gradients.
        value = value.detach().cpu()
        value = value.float() if "bfloat16" in str(value.dtype) else value  # NumPy lacks that type.
    if isinstance(value, list | tuple):
        _check_lists(value, name)
    try:
        values = np.asarray(value)
    except (ValueError, TypeError, RuntimeError) as error:
        raise HumanScoreError(f"{name!r} cannot be taken as an array: {str(error)[:120]}") from error
    if values.dtype.kind not in "biuf":
        raise HumanScoreError(f"{name!r} must hold plain numbers, and holds {values.dtype.name} values.")
    return values


def _check_lists(rows: Sequence[Any], name: str) -> None:
    """Lists that repeat one part are small in a pickle and vast as an array, so they are sized first."""
    check_size("it", len(rows), MAX_FRAMES, "frames")
    level, size = [rows], 1
    for _ in range(_DEEPEST):
        shapes = {len(i) if isinstance(i, list | tuple) else tuple(getattr(i, "shape", ())) for i in level}
        if len(shapes) > 1 or any(map(_is_text, level)):
            break
        shape = shapes.pop() if shapes else ()
        size *= shape if isinstance(shape, int) else math.prod(shape)
        check_size(f"unpacked, {name!r}", size * 8, MAX_BYTES, "bytes")
        if not isinstance(shape, int):
            return
        level = list({id(part): part for item in level for part in item}.values())
    raise HumanScoreError(f"{name!r} is not a table of numbers with equal rows.")


def _is_text(item: Any) -> bool:
    return isinstance(item, str | bytes | bytearray) or (
        isinstance(item, np.ndarray) and item.dtype.kind in "SU"
    )
