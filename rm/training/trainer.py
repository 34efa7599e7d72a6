"""From labelled pairs to a calibrated model. The test side never comes near this module."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from rm.calibration import Calibration, fit_temperature, median_and_scale
from rm.features.cache import Features, View
from rm.features.tokens import layout
from rm.inference import pick_device, suitable_threads, view_rewards
from rm.model import Model
from rm.network import RewardNetwork
from rm.settings import Settings
from rm.training.comparisons import Comparison, clips_of, on_side
from rm.training.loop import Example, Run, fit
from rm.training.losses import soft_target
from rollouts.clips import Clip
from rollouts.robots.rotations import Array
from rollouts.utils.errors import HumanScoreError

_CLIPS_FOR_SCALING = 1000
_SMALLEST_SPREAD = 0.02
_SMALLEST_FAULT = 0.2


def views_needed(comparisons: Sequence[Comparison], settings: Settings) -> list[View]:
    """Every clip, and the mirror images of the train side when the settings ask for them."""
    mirrored = clips_of(on_side(comparisons, "train")) if settings.mirror else []
    return [View(clip) for clip in clips_of(comparisons)] + [View(clip, True) for clip in mirrored]


def train_network(
    train: Sequence[Comparison],
    validation: Sequence[Comparison],
    features: Features,
    settings: Settings,
    run: Run,
) -> tuple[RewardNetwork, Calibration, list[dict[str, Any]]]:
    """A network at its best epoch, its calibration and its history. `features` must hold `views_needed`."""
    examples, held_out = _examples(train, features, settings), _examples(validation, features, settings)
    if not examples or not held_out:
        raise HumanScoreError(
            f"No {'validation' if examples else 'train'} pair can be learnt from: each has a clip that stops "
            "early, or only labels that this preset drops. Label more pairs in which both rollouts run on."
        )
    device = pick_device(run.device)
    with torch.random.fork_rng(devices=[device] if device.type == "cuda" else []), suitable_threads(settings):
        torch.manual_seed(run.seed)
        network = _new_network(settings, features, [view for example in examples for view in example[:2]])
        if settings.mirror:
            examples += [Example(View(a.clip, True), View(b.clip, True), target) for a, b, target in examples]
        history = fit(network.to(device), features, examples, held_out, run)
    return network, _calibrate(network, features, clips_of([*train, *validation]), held_out), history


def clip_rewards(
    model: Model, features: Features, clips: Sequence[Clip], hidden: Array | None = None
) -> Array:
    """Clips x members: the rewards that scoring would count."""
    rewards = view_rewards(model.network, features, [View(clip) for clip in clips], hidden)
    frames = np.array([clip.end - clip.start for clip in clips])
    recorded = np.array([features.recorded[clip] for clip in clips])
    return model.calibration.penalize_missing_frames(rewards, recorded, frames)


def reward_gaps(
    model: Model, features: Features, comparisons: Sequence[Comparison], hidden: Array | None = None
) -> Array:
    """For each comparison, the ensemble's reward for a minus that for b."""
    clips = clips_of(comparisons)
    reward = dict(zip(clips, clip_rewards(model, features, clips, hidden).mean(axis=1), strict=True))
    return np.array([reward[comparison.a] - reward[comparison.b] for comparison in comparisons])


def _examples(comparisons: Sequence[Comparison], features: Features, settings: Settings) -> list[Example]:
    """A clip that stops early is scored by rule. Learning from it would blame its recorded frames."""
    return [
        Example(View(comparison.a), View(comparison.b), target)
        for comparison in comparisons
        if features.is_whole(comparison.a) and features.is_whole(comparison.b)
        if (target := soft_target(comparison.verdicts, settings))
    ]


def _new_network(settings: Settings, features: Features, views: list[View]) -> RewardNetwork:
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
        typical = np.expm1(tokens * columns.fault).mean(axis=0)
        network.fault_path.fault.copy_(torch.tensor(columns.fault))
        network.fault_path.typical.copy_(torch.from_numpy(np.maximum(typical, _SMALLEST_FAULT)))
    return network


def _calibrate(
    network: RewardNetwork, features: Features, clips: list[Clip], validation: Sequence[Example]
) -> Calibration:
    views = [View(clip) for clip in clips if features.is_whole(clip)]
    rewards = view_rewards(network, features, views).mean(axis=1)
    reward = dict(zip(views, rewards, strict=True))
    gaps = [(reward[a] - reward[b]) * np.sign(t[0] - t[1]) for a, b, t in validation if t[0] != t[1]]
    median, scale = median_and_scale(rewards) if network.settings.scale == "calibrated" else (0.0, None)
    fitted_on = f"{len(views):,} windows of the train and validation sides"
    return Calibration(median, scale, float(rewards.min()), fit_temperature(np.array(gaps)), fitted_on)
