"""The standard metrics of a rollout file."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from rollouts.files import ReadOptions, read_rollout
from rollouts.metrics import Metrics, Protocol, measure
from rollouts.robots import G1


class Measured(NamedTuple):
    """A file's metrics, with its reference's length and what reading it found."""

    metrics: Metrics
    frames: int
    glitch: bool
    warnings: tuple[str, ...]


def measure_file(path: Path, options: ReadOptions, protocol: Protocol) -> Measured:
    """Read one file and judge its episode."""
    rollout = replace(read_rollout(path, options), robot=options.robot or G1)
    return Measured(measure(rollout, protocol), rollout.frames, rollout.glitch, rollout.warnings)
