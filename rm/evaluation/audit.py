"""How a model scores spoiled copies of rollouts that it never saw."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rm.model import Model
from rm.training.spoiled import SPOILINGS, spoiled_pairs
from rollouts.clips import Clip
from rollouts.robots.rotations import Array
from rollouts.utils.statistics import share_interval

_COPIES_A_KIND = 30
_SEED = 1


def audit(model: Model, groups: Mapping[Clip, int]) -> dict[str, Any]:
    """How often the honest clip wins, in all and in each of `kinds`. `groups` gives each clip's source group.

    The copies follow from the clips alone, so two models audited on the same clips meet the same ones.
    """
    count = min(_COPIES_A_KIND, len(groups)) * len(SPOILINGS)
    pairs = spoiled_pairs(list(groups), model.recipe, count, 4 * _COPIES_A_KIND, _SEED)
    rewards = pairs.rewards(model.network).mean(axis=1, keepdims=True)
    whole = np.ones(len(rewards))
    rewards = model.calibration.penalize_missing_frames(rewards, whole, whole)[:, 0]
    scores = np.array([model.calibration.score(np.array([reward]), whole[:1]) for reward in rewards])
    honest, copies = pairs.originals, np.arange(len(pairs.clips), len(rewards))
    wins = (rewards[honest] > rewards[copies]).astype(float)
    sources = np.array([groups[pairs.clips[index]] for index in honest])

    def figures(rows: Array) -> dict[str, Any]:
        if not rows.any():
            return {
                "pairs": 0,
                "win_rate": None,
                "interval": None,
                "honest_score": None,
                "spoiled_score": None,
            }
        interval = share_interval(wins[rows], sources[rows])
        return {
            "pairs": int(rows.sum()),
            "win_rate": float(wins[rows].mean()),
            "interval": list(interval) if interval else None,
            "honest_score": float(scores[honest[rows]].mean()),
            "spoiled_score": float(scores[copies[rows]].mean()),
        }

    kinds = [
        spoiling._asdict() | figures(np.array([made == spoiling for made in pairs.spoilings], dtype=bool))
        for spoiling in SPOILINGS
    ]
    return figures(np.ones(len(wins), dtype=bool)) | {"motions": len(set(sources.tolist())), "kinds": kinds}
