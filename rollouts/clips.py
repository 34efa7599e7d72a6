"""Rollouts as a workspace stores them: checked once, named by content, and readable a window at a time."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from rollouts.g1 import FPS
from rollouts.rates import thinned
from rollouts.robots import G1, Robot
from rollouts.robots.rotations import Array
from rollouts.rollout import Rollout
from rollouts.utils.atomic import atomic_path
from rollouts.utils.errors import HumanScoreError


def stored_path(folder: Path, content_id: str) -> Path:
    """Where a rollout's arrays lie under `folder`."""
    return folder.joinpath(content_id[:2], f"{content_id}.safetensors")


def store(rollout: Rollout, folder: Path, *, durable: bool = True) -> Path:
    """Write the rollout's arrays under `folder`, unless they are there intact. The stem is the content id.

    Without `durable`, call `flush_files` before anything relies on the file.
    """
    path, arrays = stored_path(folder, rollout.content_id), rollout.arrays
    if path.exists() and is_intact(path):
        return path
    # The library's writers either copy all arrays twice, or make a file that only its owner can read.
    header, end = {}, 0
    for name, values in arrays.items():
        header[name] = {
            "dtype": "F32",
            "shape": values.shape,
            "data_offsets": (end, end := end + values.nbytes),
        }
    described = json.dumps(header, separators=(",", ":")).encode()
    described += b" " * (-len(described) % 8)
    with atomic_path(path, durable=durable) as partial, partial.open("wb") as file:
        file.writelines([len(described).to_bytes(8, "little"), described, *(v.data for v in arrays.values())])
    return path


@dataclass(frozen=True)
class Clip:
    """Frames `start` to `end` of a stored rollout. It is small, so it travels to workers cheaply.

    `fps` is the rate at which it was recorded, or with `thin` a lower one that it is brought down to.
    """

    path: Path
    start: int
    end: int
    robot: Robot = G1
    fps: float = FPS
    thin: bool = False

    @property
    def key(self) -> str:
        """A name for this content, fit for cache files."""
        return f"{self.path.stem}-{self.start}-{self.end}" + f"-{self.fps:g}" * self.thin

    def load(self, *, level: bool = False) -> Rollout:
        """Read these frames alone. The result has no tracker or motion name.

        It is as it was recorded, or with `level` as `rollouts.floor.levelled` leaves the whole rollout.
        """
        if level:
            from rollouts.floor import levelled

            return levelled(self.load(), _floor_shifts(self.path, self.robot))
        with _opened(self.path) as file:
            first = min(self.start, file.get_slice("ref_qpos").get_shape()[0] - 1)
            arrays = {}
            for name in file.offset_keys():
                view = file.get_slice(name)
                stop = min(self.end, view.get_shape()[0])
                arrays[name] = view[first:stop] if first < stop else view[:1][:0]
        rollout = Rollout(arrays.pop("qpos"), arrays.pop("ref_qpos"), arrays, robot=self.robot, fps=self.fps)
        window = rollout.window(self.start - first, self.end - first)
        return thinned(window, self.fps) if self.thin else window


@lru_cache(maxsize=4096)
def _floor_shifts(path: Path, robot: Robot) -> tuple[float, float]:
    from rollouts.floor import floor_shifts

    with _opened(path) as file:
        return floor_shifts(Rollout(file.get_tensor("qpos"), file.get_tensor("ref_qpos"), robot=robot))


def load_stored(path: Path, robot: Robot = G1) -> Rollout:
    """A whole stored rollout. One whose name is not the digest of its content is refused."""
    with _opened(path) as file:
        arrays = {name: file.get_tensor(name) for name in file.offset_keys()}
    if {"qpos", "ref_qpos"} <= arrays.keys():
        rollout = Rollout(arrays.pop("qpos"), arrays.pop("ref_qpos"), arrays, robot=robot)
        if rollout.content_id == path.stem:
            return rollout
    raise _damaged(path)


def is_intact(path: Path) -> bool:
    """Whether `load_stored` can read it."""
    with suppress(HumanScoreError):
        return bool(load_stored(path))
    return False


def stored_reference(path: Path) -> Array:
    """The whole `ref_qpos` of a stored rollout."""
    with _opened(path) as file:
        return file.get_tensor("ref_qpos")


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with safe_open(path, framework="numpy") as file:
            yield file
    except (FileNotFoundError, SafetensorError) as error:
        raise _damaged(path) from error


def _damaged(path: Path) -> HumanScoreError:
    return HumanScoreError(
        f"{path}: this stored rollout is missing or damaged. Run `humanscore add` on the original files "
        "again, or restore a backup."
    )
