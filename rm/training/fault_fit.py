"""Fitting the fault path alone, which takes a fraction of a second.

It gives training its start, measures each annotator against the rest, and draws the learning curve.
"""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from rm.features.cache import Features, View
from rm.inference import padded
from rm.network import RewardNetwork
from rm.training.comparisons import Comparison, clips_of
from rm.training.loop import Example, member_weights, schedule
from rm.training.losses import pair_loss
from rollouts.robots.rotations import Array

_MOST_PAIRS = 10_000
_FEWEST_STEPS, _MOST_STEPS, _EPOCHS, _BATCH = 60, 400, 30, 64
_RATE_OVER_LATER = 4
_VIEWS_AT_ONCE = 320


def fit_fault_path(
    network: RewardNetwork, features: Features, examples: Sequence[Example], seed: int
) -> None:
    """Train the network's fault path as if nothing else gave a reward."""
    path, settings, rng = network.fault_path, network.settings, np.random.default_rng(seed)
    assert path is not None
    examples = [examples[index] for index in rng.permutation(len(examples))[:_MOST_PAIRS]]
    views = {
        view: row for row, view in enumerate(dict.fromkeys(view for pair in examples for view in pair[:2]))
    }
    tokens, weights = _inputs(network, features, list(views))
    sizes = tokens[..., path.fault].expm1() / path.typical[path.fault]
    rows = torch.tensor([[views[pair.a], views[pair.b]] for pair in examples], device=sizes.device)
    targets = sizes.new_tensor([pair.target for pair in examples])
    trust = member_weights(len(examples), settings.members, seed).to(sizes.device)
    optimiser = torch.optim.Adam(path.parameters(), fused=True)
    steps = min(max(_EPOCHS * math.ceil(len(examples) / _BATCH), _FEWEST_STEPS), _MOST_STEPS)
    for step in range(steps):
        rate = _RATE_OVER_LATER * settings.fault_learning_rate
        optimiser.param_groups[0]["lr"] = rate * schedule(step, steps, settings.warmup)
        chosen = rng.choice(len(examples), min(_BATCH, len(examples)), replace=False)
        shown = rows[chosen].flatten()
        rewards = path.charged(sizes[shown] @ path.blend[path.fault].softmax(dim=0), weights[shown])
        (pair_loss(rewards[0::2], rewards[1::2], targets[chosen], settings) * trust[chosen]).mean().backward()
        optimiser.step()
        optimiser.zero_grad()


def fault_path_gaps(network: RewardNetwork, features: Features, pairs: Sequence[Comparison]) -> Array:
    """The fault path's reward for a minus that for b. A clip that stops early gets the lowest."""
    assert network.fault_path is not None
    views, rewards = [View(clip) for clip in clips_of(pairs) if features.is_whole(clip)], []
    with torch.no_grad():
        for start in range(0, len(views), _VIEWS_AT_ONCE):
            inputs = _inputs(network, features, views[start : start + _VIEWS_AT_ONCE])
            rewards += network.fault_path(*inputs, None).mean(dim=1).tolist()
    reward, lowest = dict(zip(views, rewards, strict=True)), min(rewards, default=0) - 1
    return np.array([reward.get(View(pair.a), lowest) - reward.get(View(pair.b), lowest) for pair in pairs])


def _inputs(network: RewardNetwork, features: Features, views: Sequence[View]) -> tuple[Tensor, Tensor]:
    tokens, frames = padded(network, *features.windows(views))
    return tokens, network.token_weights(frames, tokens.shape[1])
