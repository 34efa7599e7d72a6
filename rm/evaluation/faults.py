"""Which faults make a model prefer one of two windows."""

from collections.abc import Sequence

import numpy as np

from rm.features.tokens import encode_all, layout
from rm.inference import window_rewards
from rm.model import Model
from rollouts.rollout import Rollout

_FAULTS = {
    "kinematics": "Shaking limbs",
    "root_velocity": "Jolts of the body",
    "contact": "Sliding feet",
    "foot_force": "Hard landings",
    "contact reference": "Steps unlike the reference's",
    "reference": "Poses unlike the reference's",
    "reference root_velocity": "Speed unlike the reference's",
}
"""The model's fault columns, by the signals that they belong to."""


def fault_costs(model: Model, pair: Sequence[Rollout]) -> dict[str, list[float]]:
    """For each fault, the points that each window would gain if it had no more of it than the other.

    The dearest comes first. Only a `fast` model names faults, and only of windows that recorded something.
    """
    if not all(window.recorded for window in pair):
        return {}
    columns, tokens = layout(pair[0], model.recipe), encode_all(pair, model.recipe)
    names = np.array([_FAULTS.get(" ".join(sorted(signals)), "Other faults") for signals in columns.signals])
    faults = list(dict.fromkeys(names[columns.having("fault")].tolist()))
    means = np.array([np.abs(own).mean(axis=0) for own in tokens]) + 1e-9
    gains = []
    for window, own, shrink in zip(pair, tokens, means.min(axis=0) / means, strict=True):
        mended = [own * np.where((names == name) & columns.having("fault"), shrink, 1) for name in faults]
        rewards = window_rewards(model.network, [own, *mended], [window.recorded] * (len(faults) + 1))
        scores = np.array([model.calibration.score(row.mean(keepdims=True), np.ones(1)) for row in rewards])
        gains.append(scores[1:] - scores[0])
    costs = dict(zip(faults, np.transpose(gains).tolist(), strict=True))
    return dict(sorted(costs.items(), key=lambda item: -max(item[1])))
