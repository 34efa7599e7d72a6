"""Files that hold many motions, or the rollouts of many environments.

Each is a part, and has the path FILE/PART: `dances.pkl/salsa`, or `batch.npz/env3`. The fields of a part
are those of a file with one motion, and those named below.
"""

import os
import re
from collections import ChainMap, Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from rollouts.readers.array_files import ARRAY_SUFFIXES, BARE, load_fields, shape_of
from rollouts.readers.fields import Fields, listing, numbers, text, texts
from rollouts.readers.input_files import find_files
from rollouts.readers.names import clean_name
from rollouts.robots.rotations import Array
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.limits import check_size

NAME, SUFFIX = "part_name", "part_suffix"
"""The motion's name, where the file gives one, and what tells it from other environments of that name."""
SHARED = "part_shared"
"""Whether an environment has the first one's reference."""
MAX_ENVIRONMENTS = 65_536
_POSE_KEYS = ("qpos", "ref_qpos", "ref_pose", "joint_pos", "dof_pos", "dof", BARE)

Parts = dict[str, Callable[[], Fields]]


def find_parts(paths: Iterable[Path], usual: tuple[str, ...], keys: tuple[str, ...], kind: str) -> list[Path]:
    """The files named and those under the folders named, with a file of many replaced by its parts.

    Checkpoints and settings lie in such folders too. So an array file whose suffix is not `usual` is taken
    from a folder only if it holds one of the `keys`.
    """

    def expand(path: Path, named: bool) -> list[Path]:
        suffix = path.suffix.lower()
        if suffix not in ARRAY_SUFFIXES or (named and split_path(path)[1]):
            return [path]
        try:
            parts = parts_of(fields := load_fields(path))
            fields = next(iter(parts.values()))() if parts else fields
            fits = named or suffix in usual or any(_holds(fields, key) for key in keys)
        except (HumanScoreError, OSError):  # Reading it will give the cause.
            return [path] * (named or suffix in usual or _mentions(path, keys))
        return ([path / name for name in parts] if len(parts) > 1 else [path]) * fits

    return find_files(paths, tuple(dict.fromkeys(usual + ARRAY_SUFFIXES)), kind, expand)


def split_path(path: Path) -> tuple[Path, str]:
    """The file, and the name of the part of it if the path has one."""
    inside = path.parent.name.lower().endswith(ARRAY_SUFFIXES) and os.path.isfile(path.parent)  # noqa: PTH113
    return (path.parent, path.name) if inside else (path, "")


def load_part(path: Path) -> Fields:
    """The fields of a part, or of a file that holds one motion."""
    file, name = split_path(path)
    if not name:
        return only_part(load_fields(file), f"Name one, as in {file.name}/{{}}, or use a command")
    status = file.stat()
    parts = _parts_in(file.absolute(), status.st_mtime_ns, status.st_size)
    if name not in parts:
        raise HumanScoreError(f"{file.name} has no such part. It has: {listing(parts)}.")
    return parts[name]()


def only_part(fields: Fields, fix: str) -> Fields:
    """The fields of the one motion that these hold. `fix` tells a user with many what to do."""
    if len(parts := parts_of(fields)) > 1:
        raise HumanScoreError(
            f"it holds {len(parts):,} motions or environments. {fix.replace('{}', next(iter(parts)))} "
            "that takes many."
        )
    return ChainMap({NAME: None}, next(iter(parts.values()))()) if parts else fields  # type: ignore[arg-type]


def parts_of(fields: Fields) -> Parts:
    """What gives each part's fields, by the part's name. It is empty for the fields of a single motion."""
    if pose_key := next((key for key in _POSE_KEYS if key in fields), None):
        shape = shape_of(fields, pose_key) if pose_key in ("qpos", BARE) else ()
        return _environments(fields, pose_key, shape) if len(shape) == 3 and shape[1] > 1 else {}
    parts: Parts = {}
    for key, value in fields.items() if isinstance(fields, dict) else ():
        if isinstance(value, dict) and any(pose_key in value for pose_key in _POSE_KEYS):
            name = re.sub(r"^\.|[/\\:]", "_", clean_name(str(key)))[-200:] or "_"
            name += f"_{len(parts)}" * (name in parts)
            parts[name] = partial(ChainMap, {NAME: name}, value)
    return parts


def part_name(fields: Fields, given: str | None, otherwise: str) -> str:
    """The motion's name: the one `given` by the user, or the file's for this part, or else `otherwise`."""
    return clean_name(given or text(fields, NAME) or otherwise) + text(fields, SUFFIX)


@lru_cache(maxsize=1)  # Parts are read in order, so each process unpacks the file once.
def _parts_in(file: Path, _modified: int, _size: int) -> Parts:
    return parts_of(load_fields(file))


def _environments(fields: Fields, pose_key: str, shape: tuple[int, ...]) -> Parts:
    count, value_of = shape[0], cache(fields.__getitem__)
    check_size("it", count, MAX_ENVIRONMENTS, "environments")
    reference_key = "ref_qpos" if "ref_qpos" in fields else pose_key
    reference = numbers(value_of(reference_key), reference_key)
    if reference.ndim > 2 and len(reference) != count:
        raise HumanScoreError(
            f"'qpos' has {count} environments and 'ref_qpos' {len(reference)}. Save one for each."
        )
    if _frames_come_first(reference, shape):
        raise HumanScoreError(
            f"{pose_key!r} has the shape {shape}, and looks like frames x environments x pose. Swap its "
            "first two axes, and those of the other arrays."
        )
    names_key = next((key for key in ("motion_names", "motion") if key in fields), "")
    names = texts(fields, names_key, most=MAX_ENVIRONMENTS) or []
    names = names if len(names) == count else [""] * count
    repeated, shared = Counter(names), reference.ndim < 3

    def part(number: int) -> Fields:
        own: dict[str, Any] = {NAME: names[number], SUFFIX: f"_env{number}" * (repeated[names[number]] > 1)}
        own[SHARED] = shared or np.array_equal(reference[number][:, 7:], reference[0][:, 7:])
        return _Environment(fields, value_of, own, number, count, shared)

    return {f"env{number}": partial(part, number) for number in range(count)}


def _frames_come_first(reference: Array, shape: tuple[int, ...]) -> bool:
    """A reference changes less from frame to frame than between environments, unless they share it."""
    if reference.ndim not in (2, 3) or reference.dtype.kind != "f" or shape[0] == 1:
        return False
    if reference.ndim < 3:
        return shape[1] != len(reference) == shape[0]
    joints = reference[:32, :32, 7:]
    with np.errstate(all="ignore"):
        first, second = (np.nansum(np.abs(np.diff(joints, axis=n))) / max(joints.size, 1) for n in (0, 1))
    return bool(first > 0 and (second == 0 or first < second / 3))


class _Environment(Mapping[str, Any]):
    """One environment's share of each field. A `shared` reference is the same for all."""

    def __init__(
        self,
        whole: Fields,
        value_of: Callable[[str], Any],
        own: Fields,
        number: int,
        count: int,
        shared: bool,
    ) -> None:
        self._whole, self._value_of, self._own = whole, value_of, own
        self._number, self._count, self._shared = number, count, shared

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys([*self._whole, *self._own]))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __contains__(self, name: object) -> bool:
        return name in self._own or name in self._whole

    def __getitem__(self, name: str) -> Any:
        if name in self._own:
            return self._own[name]
        value = self._value_of(name)
        if name in ("fps", "source", "motion"):
            is_list = isinstance(value, list | tuple) or getattr(value, "ndim", 0) == 1
        else:
            is_list = getattr(value, "ndim", 0) > 2 and not (self._shared and name.startswith("ref_"))
        return value[self._number] if is_list and len(value) == self._count else value


def _holds(fields: Fields, key: str) -> bool:
    shape = shape_of(fields, key)
    return key in fields and (key != BARE or (len(shape) > 1 and shape[-1] > 16))


def _mentions(path: Path, keys: tuple[str, ...]) -> bool:
    """Whether a file that cannot be read may have been one of ours. Damage must not make it vanish."""
    try:
        with path.open("rb") as file:
            head = file.read(2**16)
    except OSError:
        return True
    marks = [b"\x93NUMPY" if key == BARE else key.encode() for key in keys]
    return b"__torch__" not in head and (not head or any(mark in head for mark in marks))
