"""From labelled pairs to a calibrated model. The test split never comes near this module."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np
import torch

from rm.calibration import Calibration, fit_temperature, median_and_scale
from rm.features.cache import Features, View
from rm.inference import pick_device, suitable_threads, view_rewards
from rm.model import Model
from rm.network import RewardNetwork
from rm.settings import Settings
from rm.training.comparisons import Comparison, clips_of, in_split
from rm.training.fault_fit import fault_path_gaps, fit_fault_path
from rm.training.guarding import fit_guard
from rm.training.loop import Example, Run, fit
from rm.training.losses import soft_target
from rm.training.reliability import annotator_weights
from rm.training.spoiled import spoiled_pairs
from rm.training.start import inherit, new_network
from rollouts.clips import Clip
from rollouts.robots.rotations import Array
from rollouts.utils.errors import HumanScoreError

_COPIES_A_CLIP = 2
_NEGLIGIBLE = 0.05
_NEARLY_FULL = 0.9


class Trained(NamedTuple):
    """A network at its best epoch. `weights` holds how much each annotator's votes counted."""

    network: RewardNetwork
    calibration: Calibration
    history: list[dict[str, Any]]
    weights: dict[str, float]


def views_needed(comparisons: Sequence[Comparison], settings: Settings) -> list[View]:
    """Every clip, and the mirror images of the train split when the settings ask for them."""
    mirrored = clips_of(in_split(comparisons, "train")) if settings.mirror else []
    return [View(clip) for clip in clips_of(comparisons)] + [View(clip, True) for clip in mirrored]


def train_network(
    comparisons: Sequence[Comparison],
    features: Features,
    settings: Settings,
    run: Run,
    parent: RewardNetwork | None = None,
) -> Trained:
    """Learn from the train pairs, and choose the epoch on the validation pairs.

    `features` must hold `views_needed`. A `parent` must have the shape that the settings describe.
    """
    train, validation = in_split(comparisons, "train"), in_split(comparisons, "validation")
    for split, pairs in (("train", train), ("validation", validation)):
        if not examples_of(pairs, features, settings):
            raise HumanScoreError(
                f"No {split} pair can be learnt from: each has a clip that stops early, or only labels that "
                "this preset drops. Label more pairs in which both rollouts run on."
            )
    with seeded(settings, run) as device:
        network = untrained(train, features, settings).to(device)
        fitted, weights = _weigh_and_fit(network, train, features, run.seed, start=parent is None)
        if parent is None:
            network = fitted
        else:
            inherit(network, parent)
        examples = examples_of(train, features, settings, weights)
        held_out = examples_of(validation, features, settings, weights) or examples_of(
            validation, features, settings
        )
        if settings.mirror:
            examples += [Example(View(a.clip, True), View(b.clip, True), target) for a, b, target in examples]
        history, spoiled = fit(network, features, examples, held_out, run), np.empty(0)
        if network.guard is not None:
            clips = clips_of(train)
            count = min(settings.spoiled_pairs, _COPIES_A_CLIP * len(clips))
            copies = spoiled_pairs(clips, features.recipe, count, count // _COPIES_A_CLIP, run.seed)
            spoiled = fit_guard(network.guard, copies, copies.rewards(network))
    calibration = _calibrate(network, features, clips_of([*train, *validation]), held_out, spoiled)
    return Trained(network, calibration, history, weights)


@contextmanager
def seeded(settings: Settings, run: Run) -> Iterator[torch.device]:
    """The run's device, with its seed and suitable threads. Both are put back afterwards."""
    device = pick_device(run.device)
    with torch.random.fork_rng(devices=[device] if device.type == "cuda" else []), suitable_threads(settings):
        torch.manual_seed(run.seed)
        yield device


def untrained(train: Sequence[Comparison], features: Features, settings: Settings) -> RewardNetwork:
    """A network scaled to the clips that it will learn from."""
    return new_network(
        settings, features, [view for pair in examples_of(train, features, settings) for view in pair[:2]]
    )


def examples_of(
    comparisons: Sequence[Comparison],
    features: Features,
    settings: Settings,
    weights: Mapping[str, float] = {},
) -> list[Example]:
    """A clip that stops early is scored by rule. Learning from it would blame its recorded frames."""
    return [
        Example(View(pair.a), View(pair.b), target)
        for pair in comparisons
        if features.is_whole(pair.a) and features.is_whole(pair.b)
        if (target := soft_target(pair.verdicts, settings, [weights.get(name, 1.0) for name in pair.voters]))
        if sum(target) > _NEGLIGIBLE
    ]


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


def _weigh_and_fit(
    network: RewardNetwork, train: Sequence[Comparison], features: Features, seed: int, *, start: bool
) -> tuple[RewardNetwork, dict[str, float]]:
    """A copy of the network whose fault path has learnt from weighted votes, and each annotator's weight.

    The first fit trusts everyone. If it finds someone careless, a fit without them judges everyone again.
    """
    settings, weights = network.settings, dict[str, float]()
    whole = [pair for pair in train if features.is_whole(pair.a) and features.is_whole(pair.b)]
    votes = [
        (index, voter, verdict)
        for index, pair in enumerate(whole)
        for voter, verdict in zip(pair.voters, pair.verdicts, strict=False)
        if verdict != "cannot_compare"
    ]
    weigh = settings.weigh_annotators and len({voter for _, voter, _ in votes}) > 1
    if network.fault_path is None or not (start or weigh):
        return network, weights
    for _ in range(2):
        fitted = deepcopy(network)
        fit_fault_path(fitted, features, examples_of(train, features, settings, weights), seed)
        if weigh:
            rows, voters, verdicts = zip(*votes, strict=True)
            weights = annotator_weights(
                voters, verdicts, fault_path_gaps(fitted, features, whole)[list(rows)]
            )
        if min(weights.values(), default=1) > _NEARLY_FULL:
            break
    return fitted, weights


def _calibrate(
    network: RewardNetwork,
    features: Features,
    clips: list[Clip],
    validation: Sequence[Example],
    spoiled: Array,
) -> Calibration:
    """The scale is that of honest clips. The `spoiled` rewards only make room below them."""
    views = [View(clip) for clip in clips if features.is_whole(clip)]
    rewards = view_rewards(network, features, views).mean(axis=1)
    reward = dict(zip(views, rewards, strict=True))
    gaps = [(reward[a] - reward[b]) * np.sign(t[0] - t[1]) for a, b, t in validation if t[0] != t[1]]
    median, scale = median_and_scale(rewards) if network.settings.scale == "calibrated" else (0.0, None)
    fitted_on = f"{len(views):,} windows of the train and validation splits"
    lowest = float(np.r_[rewards, spoiled].min())
    return Calibration(median, scale, lowest, fit_temperature(np.array(gaps)), fitted_on)
