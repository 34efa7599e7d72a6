"""Rollouts as a workspace stores them: checked once, named by content, and readable a window at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from rollouts.robots import G1, Robot
from rollouts.robots.rotations import Array
from rollouts.rollout import Rollout
from rollouts.utils.atomic import atomic_path
from rollouts.utils.errors import HumanScoreError


def stored_path(folder: Path, content_id: str) -> Path:
    """Where a rollout's arrays lie under `folder`."""
    return folder.joinpath(content_id[:2], f"{content_id}.safetensors")


def store(rollout: Rollout, folder: Path) -> Path:
    """Write the rollout's arrays under `folder`, unless they are there intact. The stem is the content id."""
    path = stored_path(folder, rollout.content_id)
    content = save(rollout.arrays)
    if not path.exists() or path.read_bytes() != content:
        with atomic_path(path) as partial:
            partial.write_bytes(content)
    return path


@dataclass(frozen=True)
class Clip:
    """Frames `start` to `end` of a stored rollout. It is small, so it travels to workers cheaply."""

    path: Path
    start: int
    end: int
    robot: Robot = G1

    @property
    def key(self) -> str:
        """A name for this content, fit for cache files."""
        return f"{self.path.stem}-{self.start}-{self.end}"

    def load(self) -> Rollout:
        """Read these frames alone. The result has no tracker or motion name."""
        with _opened(self.path) as file:
            first = min(self.start, file.get_slice("ref_qpos").get_shape()[0] - 1)
            arrays = {}
            for name in file.offset_keys():
                view = file.get_slice(name)
                stop = min(self.end, view.get_shape()[0])
                arrays[name] = view[first:stop] if first < stop else view[:1][:0]
        rollout = Rollout(arrays.pop("qpos"), arrays.pop("ref_qpos"), arrays, robot=self.robot)
        return rollout.window(self.start - first, self.end - first)


def is_intact(path: Path) -> bool:
    """Whether a stored rollout is there, with the content that its name is a digest of."""
    try:
        with _opened(path) as file:
            arrays = {name: file.get_tensor(name) for name in file.offset_keys()}
        return Rollout(arrays.pop("qpos"), arrays.pop("ref_qpos"), arrays).content_id == path.stem
    except (HumanScoreError, KeyError):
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
        raise HumanScoreError(
            f"{path}: this stored rollout is missing or damaged. Run `humanscore add` on the original "
            "files again, or restore a backup."
        ) from error
