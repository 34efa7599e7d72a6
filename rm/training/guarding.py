"""Teaching the guard what is plainly worse, from spoiled copies and with no labels.

It comes after the labels and leaves what they taught alone. Mixing the two costs align rate, because the
copies then bend the weights that tell honest trackers apart.
"""

import numpy as np
import torch
from torch.nn.functional import softplus

from rm.guard import Guard
from rm.training.spoiled import SpoiledPairs
from rollouts.robots.rotations import Array

_STEPS = 60
_SLOPE, _MARGIN = 0.2, 0.5
"""In units of the honest rewards' interquartile range."""
_FALSE_ALARM_WEIGHT = 3.0
_FAR_PAST = 0.7
_PULL_BACK = 0.01
"""Toward the starting limits and prices, so that an alarm which no copy raises keeps working."""


def fit_guard(guard: Guard, pairs: SpoiledPairs, unguarded: Array) -> Array:
    """Fit a new guard, from each member's reward for the pairs' windows. Return the ensemble's after it."""
    honest = len(pairs.clips)
    if not honest:
        return np.empty(0)
    device = guard.floor.device
    rewards = torch.from_numpy(unguarded).float().to(device)
    first = torch.from_numpy(np.stack([window[0] for window in pairs.tokens])).to(device)
    # A pool may hold a tracker that really floats or freezes. It must not teach that this is honest.
    sound = guard.excess(first[:honest]).detach().amax(dim=1) < _FAR_PAST
    sound |= not sound.any()
    taught, normal = sound[pairs.originals], rewards[:honest][sound]
    spread = (normal.quantile(0.75, dim=0) - normal.quantile(0.25, dim=0)).clamp(min=0.5)
    guard.floor.copy_(normal.amin(dim=0))
    guard.median.copy_(normal.quantile(0.5, dim=0))
    guard.slope.copy_(_SLOPE * spread)
    groups = [{"params": [guard.log_price], "lr": 0.05}, {"params": [guard.log_limit], "lr": 0.017}]
    optimiser = torch.optim.Adam(groups, fused=True)
    for _ in range(_STEPS if taught.any() else 0):
        guarded = guard(rewards, first) / spread
        lead = (guarded[pairs.originals] - guarded[honest:])[taught]
        false_alarms = (rewards / spread - guarded)[:honest][sound].mean()
        moved = (guard.log_price**2 + 9 * guard.log_limit**2).sum()
        loss = (
            softplus(_MARGIN - lead, beta=4).mean() + _FALSE_ALARM_WEIGHT * false_alarms + _PULL_BACK * moved
        )
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    return guard(rewards, first).detach().mean(dim=1).cpu().numpy()
