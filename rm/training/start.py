"""The network that training starts from: a new one scaled to the data, or a parent's."""

from collections.abc import Sequence

import numpy as np
import torch

from rm.features.cache import Features, View
from rm.features.tokens import layout
from rm.network import RewardNetwork
from rm.settings import Settings

_CLIPS_FOR_SCALING = 1000
_SMALLEST_SPREAD = 0.02
_SMALLEST_FAULT = 0.2


def new_network(settings: Settings, features: Features, views: Sequence[View]) -> RewardNetwork:
    """Random weights, from torch's generator, with the scaling of these views."""
    columns = layout(views[0].clip.load(), features.recipe)
    odd, views = np.array(columns.odd), list(dict.fromkeys(views))
    tokens = np.concatenate(features.windows(views[:: 1 + len(views) // _CLIPS_FOR_SCALING])[0])
    network = RewardNetwork(settings, len(odd))
    network.odd.copy_(torch.from_numpy(odd))
    if settings.standardise:
        # Odd columns keep a centre of zero, so that a mirror still only negates them.
        centre = np.where(odd, 0, np.median(tokens, axis=0))
        spread = np.sqrt(np.pi / 2) * np.abs(tokens - centre).mean(axis=0)
        network.centre.copy_(torch.from_numpy(centre))
        network.spread.copy_(torch.from_numpy(np.maximum(spread, _SMALLEST_SPREAD)))
    if network.fault_path is not None:
        typical = np.expm1(tokens * columns.having("fault")).mean(axis=0)
        network.fault_path.fault.copy_(torch.tensor(columns.having("fault")))
        network.fault_path.typical.copy_(torch.from_numpy(np.maximum(typical, _SMALLEST_FAULT)))
    if network.guard is not None:
        network.guard.alarm.copy_(torch.tensor(columns.having("alarm")))
        network.guard.toll.copy_(torch.tensor(columns.having("toll")))
    return network


def inherit(network: RewardNetwork, parent: RewardNetwork) -> None:
    """Take the parent's weights and scaling. The guard is taught anew.

    A parent of an older format lacks the last columns, which start with little or no weight.
    """
    own = network.state_dict()
    for name, inherited in parent.state_dict().items():
        if name.endswith("embed.weight"):
            own[name].zero_()
        if name.endswith("blend"):
            own[name].copy_(inherited.median(dim=0).values)
        if not name.startswith("guard."):
            own[name][tuple(map(slice, inherited.shape))] = inherited
