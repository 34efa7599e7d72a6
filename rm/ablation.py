"""The paper's studies of what a trained model's agreement depends on."""

from collections.abc import Iterator, Sequence

import numpy as np

from rm.comparisons import Comparison
from rm.features import Features
from rm.inputs import SIGNALS, layout
from rm.model import Model
from rm.training import reward_gaps
from rollouts.g1 import FPS, WINDOW
from rollouts.geometry import Array

HIDDEN_SIGNALS = {
    "no contact": {"contact", "foot_force"},
    "kinematics only": set(SIGNALS) - {"kinematics"},
    "no reference": {"reference", "future_reference"},
    "no root velocity": {"root_velocity"},
}


def ablations(
    model: Model, features: Features, test: Sequence[Comparison]
) -> Iterator[tuple[str, str, Array]]:
    """Each variant's study, its name, and its reward gaps on the `test` pairs.

    In `signals`, columns are zeroed after scaling. In `context`, the model sees only each window's start.
    """
    shown = next(clip for pair in test for clip in (pair.a, pair.b) if features.recorded[clip])
    columns = layout(shown.load(), model.recipe).signals
    for name, signals in HIDDEN_SIGNALS.items():
        hidden = np.array([not column.isdisjoint(signals) for column in columns])
        yield "signals", name, reward_gaps(model, features, test, hidden)
    for frames in range(FPS, WINDOW + 1, FPS):
        yield "context", f"{frames // FPS} s", reward_gaps(model, features, test, limit=frames)
