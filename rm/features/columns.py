"""Blocks of input columns. Each says which signal it belongs to and how it behaves in a mirror."""

from typing import NamedTuple

import numpy as np

from rollouts.g1 import FPS
from rollouts.robots.rotations import Array
from rollouts.rollout import Rollout
from rollouts.utils.errors import HumanScoreError

LOOKAHEAD = FPS // 5
"""How many frames ahead `future_reference` looks."""


class Block(NamedTuple):
    """`values` is frames x columns, or frames x 2 x columns for a left part and a mirrored right part.

    A mirror leaves the first kind alone, or negates it if it is `odd`, and swaps the sides of the second.
    A block with a `unit` holds sizes, and is read on a logarithmic scale that is linear below that unit.
    `signal` may name several, separated by spaces: the block is left out when any of them is.
    """

    signal: str
    values: Array
    unit: float | None = None
    odd: bool = False
    fault: bool = False


def fault(signal: str, values: Array, unit: float) -> Block:
    """Sizes of which less is better, other things being equal: errors, jitter, sliding."""
    return Block(signal, values, unit, fault=True)


def lacking(*signals: str, detail: str = "") -> HumanScoreError:
    """The refusal of a rollout that does not have signals which the model reads."""
    options = " ".join(f"--without {signal}" for signal in signals)
    return HumanScoreError(
        f"the model reads {', '.join(signals)}, which this rollout does not have{detail}. Record what is "
        f"missing, or train a model with `humanscore train {options}`."
    )


def normal_force(window: Rollout) -> Array:
    """The floor's push on each foot in N, frames x 2, from either layout of `foot_force`."""
    if "foot_force" not in window.signals:
        raise lacking("foot_force")
    force = window.signals["foot_force"]
    return np.abs(force[:, :: force.shape[1] // 2])


def change(values: Array, order: int = 1) -> Array:
    """The derivative of that order, per second, with the ends repeated to keep the length.

    Plain differences, because central ones cannot see a tremor that alternates frame by frame.
    """
    if len(values) <= order:
        return np.zeros_like(values)
    steps = np.diff(values, order, axis=0) * FPS**order
    return steps.take(np.arange(len(values)) - (order + 1) // 2, axis=0, mode="clip")


def ahead(values: Array) -> Array:
    """Each frame's value `LOOKAHEAD` frames later, held at the window's end."""
    return values.take(np.arange(len(values)) + LOOKAHEAD, axis=0, mode="clip")
