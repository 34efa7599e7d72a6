"""Telling a rollout that is up to date from one that must be simulated again.

Each file carries a stamp, a digest of its settings and motion, as the comment of its ZIP archive.
"""

import hashlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import numpy as np

from rollouts.files import ReadOptions, read_rollout, write_rollout
from rollouts.motions import Motion
from rollouts.robots import Robot
from rollouts.rollout import Rollout
from rollouts.utils.atomic import atomic_path
from rollouts.utils.errors import HumanScoreError

_MARK = b"humanscore simulate "
_REPLAYED = 10


def stamp_for(settings: str, motion: Motion) -> bytes:
    """The stamp of this motion's rollout under the settings with this digest."""
    digest = hashlib.sha256(repr((settings, motion.source, motion.glitch)).encode())
    for values in (motion.qpos, motion.foot_contact):
        if values is not None:
            digest.update(values.tobytes())
    return _MARK + digest.hexdigest().encode()


def write_stamped(rollout: Rollout, path: Path, stamp: bytes) -> None:
    """Write a plain rollout file that bears `stamp`."""
    with atomic_path(path) as partial:
        write_rollout(rollout, partial, durable=False)  # Flushed once, with its stamp.
        with ZipFile(partial, "a") as archive:
            archive.comment = stamp


def is_simulated(path: Path) -> bool:
    """Whether `simulate` wrote this file."""
    return (_stamp_on(path) or b"").startswith(_MARK)


def current_rollout(
    path: Path, stamp: bytes, robot: Robot, simulate: Callable[[int], Rollout]
) -> Rollout | None:
    """The rollout at `path`, if it is whole, bears `stamp`, and starts as `simulate(frames)` does now.

    The replay notices what no stamp covers: a changed module, gains file or checkpoint that a tracker loads.
    """
    found = _stamp_on(path)
    if found is not None and not found.startswith(_MARK):
        raise HumanScoreError(
            f"it would overwrite {path}, which `simulate` did not write. Use another --out or --name."
        )
    if found != stamp:
        return None
    try:
        stored = read_rollout(path, ReadOptions(robot=robot))
    except HumanScoreError:
        return None
    before, now = stored.qpos[:_REPLAYED], simulate(_REPLAYED)
    is_current = before.shape == now.qpos.shape and np.allclose(before, now.qpos, rtol=0, atol=1e-5)
    return replace(stored, warnings=now.warnings) if is_current else None


def _stamp_on(path: Path) -> bytes | None:
    try:
        with ZipFile(path) as archive:
            return archive.comment
    except (BadZipFile, NotADirectoryError):  # The second is a part of a file of many motions.
        return None
