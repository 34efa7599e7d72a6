"""How much each annotator's votes count. Most pairs have one vote, so each is held against a fitted model."""

from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from rollouts.robots.rotations import Array

_GUESSES = np.array([0.3, 0.3, 0.4])
"""How often a careless vote is for a, for b and a tie."""
_CARE = np.linspace(0, 1, 11)
_PRIOR = np.log(np.r_[0.1, np.full(9, 0.1 / 9), 0.8])
"""For each share of careful votes: most people take care throughout, and some never do."""
_SLIPS = 0.02
_SHARPNESS, _TIE_ODDS = 2.0 ** np.arange(-1, 3), 3.0 ** np.arange(-4, 3)
_LEAST_WEIGHT = 0.01


def annotator_weights(voters: Sequence[str], votes: Sequence[str], gaps: Array) -> dict[str, float]:
    """A weight from 0 to 1 for each voter, from their votes and a model's reward gap, a minus b, on each.

    A vote is either careful, and follows the gap, or a guess. The weight is the square of the share of
    careful ones, over that of the best annotator. Someone with few votes keeps nearly full weight.
    """
    names, voter = np.unique(voters, return_inverse=True)
    outcome = np.array([{"a": 0, "b": 1}.get(vote, 2) for vote in votes])
    care = _CARE * (1 - _SLIPS)
    fits = []
    for sharpness in _SHARPNESS:
        for tie_odds in _TIE_ODDS:
            # Davidson's model: ties are likeliest between equals.
            logits = np.c_[sharpness * gaps / 2, -sharpness * gaps / 2, np.full(len(gaps), np.log(tie_odds))]
            careful = softmax(logits, axis=1)[np.arange(len(gaps)), outcome]
            chances = np.log(np.outer(care, careful) + np.outer(1 - care, _GUESSES[outcome]))
            fits.append(np.array([np.bincount(voter, row) for row in chances]).T + _PRIOR)
    best = max(fits, key=lambda fit: np.logaddexp.reduce(fit, axis=1).sum())
    weights = (softmax(best, axis=1) @ _CARE) ** 2
    return dict(zip(names.tolist(), np.maximum(weights / weights.max(), _LEAST_WEIGHT).tolist(), strict=True))
