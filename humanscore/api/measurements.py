"""The standard metrics of a rollout file."""

from pathlib import Path
from typing import NamedTuple

from rollouts.files import ReadOptions, read_rollout
from rollouts.metrics import Metrics, Protocol, measure


class Measured(NamedTuple):
    """A file's metrics, with its reference's length and what reading it found."""

    metrics: Metrics
    frames: int
    glitch: bool
    warnings: tuple[str, ...]


def measure_file(path: Path, options: ReadOptions, protocol: Protocol, robot: Path | None) -> Measured:
    """Read one file and judge its episode."""
    rollout = read_rollout(path, options)
    return Measured(measure(rollout, protocol, robot), rollout.frames, rollout.glitch, rollout.warnings)
