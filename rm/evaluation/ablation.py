"""The paper's studies of what a trained model's agreement depends on."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from rm.features.cache import Features, View
from rm.features.tokens import layout
from rm.model import Model
from rm.training.comparisons import Comparison, clips_of
from rm.training.trainer import reward_gaps
from rollouts.clips import Clip
from rollouts.g1 import FPS, WINDOW
from rollouts.robots.rotations import Array

_HIDDEN: dict[str, Callable[[frozenset[str], str], bool]] = {
    "no contact": lambda signals, _: bool(signals & {"contact", "foot_force"}),
    "kinematics only": lambda _, role: role != "pose",
    "no reference": lambda signals, _: bool(signals & {"reference", "future_reference"}),
    "no root velocity": lambda signals, _: "root_velocity" in signals,
}
"""Whether a variant hides a column, from its signals and role. The paper's kinematics is joint poses."""


def ablations(
    model: Model, features: Features, test: Sequence[Comparison]
) -> Iterator[tuple[str, str, Array]]:
    """Each variant's study, its name, and its reward gaps on the `test` pairs.

    In `signals`, columns are zeroed after scaling. In `context`, the model sees only each window's start.
    """
    shown = next(clip for pair in test for clip in (pair.a, pair.b) if features.recorded[clip])
    columns = layout(shown.load(), model.recipe)
    for name, hides in _HIDDEN.items():
        hidden = np.array(list(map(hides, columns.signals, columns.roles)))
        yield "signals", name, reward_gaps(model, features, test, hidden)
    for frames in range(FPS, WINDOW + 1, FPS):
        # Cut before encoding: some columns are taken over the whole window, and would see past the cut.
        cut = [replace(pair, a=_start_of(pair.a, frames), b=_start_of(pair.b, frames)) for pair in test]
        for _, error in features.prepare(map(View, clips_of(cut))):
            raise error
        yield "context", f"{frames // FPS} s", reward_gaps(model, features, cut)


def _start_of(clip: Clip, frames: int) -> Clip:
    return replace(clip, end=min(clip.end, clip.start + frames))
