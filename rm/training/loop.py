"""The training loop that every preset shares."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from rm.features.cache import Features, View
from rm.inference import padded, view_rewards
from rm.network import RewardNetwork
from rm.training.losses import pair_loss
from rollouts.utils.atomic import atomic_path
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.progress import progress

_LEARNT = 0.8
_SECONDS_BETWEEN_CHECKPOINTS = 5.0
_SECONDS_A_CHECKPOINT_EARNS = 30
"""For each second that saving takes, so that a large network does not spend its time saving."""


class Example(NamedTuple):
    """Two wholly recorded clips and their `soft_target`."""

    a: View
    b: View
    target: list[float]


@dataclass(frozen=True)
class Run:
    """How one training run is carried out. Nothing here but `seed` changes the model that comes out.

    `checkpoint` is where it saves itself and resumes from. `log` gets the history after each epoch.
    """

    seed: int = 0
    device: str = "auto"
    checkpoint: Path | None = None
    log: Callable[[list[dict[str, Any]]], None] | None = None


@dataclass
class _State:
    step: int = 0
    loss_sum: float = 0.0
    loss_pairs: int = 0
    history: list[dict[str, Any]] = field(default_factory=list)
    best: dict[str, torch.Tensor] = field(default_factory=dict)


def fit(
    network: RewardNetwork,
    features: Features,
    train: Sequence[Example],
    validation: Sequence[Example],
    run: Run,
) -> list[dict[str, Any]]:
    """Train, leave the network at its best epoch on `validation`, and return one entry for each epoch.

    An entry holds the `epoch`, the `step` reached of at most `steps`, the mean `train_loss` of its batches,
    the ensemble's `validation_loss` and `validation_align_rate` after it, and whether it is the `best` yet.
    """
    settings = network.settings
    per_epoch = math.ceil(len(train) / settings.batch)
    steps = min(max(settings.epochs * per_epoch, settings.min_steps), settings.max_steps or 2**62)
    optimiser = _optimiser(network)
    state = _resume(run.checkpoint, network, optimiser)
    trust = member_weights(len(train), settings.members, run.seed)
    order, next_save = None, time.monotonic() + _SECONDS_BETWEEN_CHECKPOINTS
    for step in progress(range(state.step, steps), "Training", steps - state.step):
        epoch, place = divmod(step, per_epoch)
        if _out_of_patience(state.history, settings.patience, must_learn=step < settings.min_steps):
            break
        # Order and dropout follow from the seed and the step alone, so a resumed run ends as a whole one.
        if order is None or place == 0:
            order = np.random.default_rng([run.seed, epoch]).permutation(len(train))
        if settings.dropout:
            torch.manual_seed(run.seed * 1_000_003 + step)
        chosen = order[place * settings.batch : (place + 1) * settings.batch]
        for group in optimiser.param_groups:
            group["lr"] = group["peak"] * schedule(step, steps, settings.warmup)
        state.loss_sum += _accumulate(network, features, [train[index] for index in chosen], trust[chosen])
        if settings.clip:
            torch.nn.utils.clip_grad_norm_(network.parameters(), settings.clip)
        optimiser.step()
        optimiser.zero_grad()
        state.step, state.loss_pairs = step + 1, state.loss_pairs + len(chosen)
        if place == per_epoch - 1 or state.step == steps:
            _end_epoch(state, network, _validate(network, features, validation), steps)
            if run.log:
                run.log(state.history)
        if run.checkpoint and time.monotonic() >= next_save:
            next_save = _save(run.checkpoint, network, optimiser, state)
    network.load_state_dict(state.best)
    return state.history


def _optimiser(network: RewardNetwork) -> torch.optim.Optimizer:
    settings = network.settings
    groups = [(network.members, settings.learning_rate, settings.weight_decay)]
    if network.fault_path is not None:
        groups.append((network.fault_path, settings.fault_learning_rate, 0.0))  # type: ignore[arg-type]
    return torch.optim.AdamW(
        [{"params": part.parameters(), "peak": rate, "weight_decay": decay} for part, rate, decay in groups],
        fused=True,
    )


def member_weights(pairs: int, members: int, seed: int) -> torch.Tensor:
    """Pairs x members. Each member trusts each pair differently, so they disagree where evidence is thin."""
    if members == 1:
        return torch.ones(pairs, 1)
    shares = np.random.default_rng([seed, pairs, members]).exponential(size=(pairs, members))
    return torch.from_numpy(shares / shares.mean(axis=1, keepdims=True)).float()


def schedule(step: int, steps: int, warmup: float) -> float:
    """The share of the peak learning rate: a straight rise, and then half a cosine."""
    rising = int(warmup * steps)
    if step < rising:
        return (step + 1) / rising
    return (1 + math.cos(math.pi * (step - rising) / (steps - rising))) / 2


def _accumulate(
    network: RewardNetwork, features: Features, batch: Sequence[Example], trust: torch.Tensor
) -> float:
    """Add up the gradient of the batch's mean loss, a few pairs at a time. Return the summed loss."""
    network.train()
    size, total = network.settings.micro_batch, 0.0
    for start in range(0, len(batch), size):
        part = batch[start : start + size]
        rewards = network(*padded(network, *features.windows([view for pair in part for view in pair[:2]])))
        targets = rewards.new_tensor([example.target for example in part])
        losses = pair_loss(rewards[0::2], rewards[1::2], targets, network.settings)
        loss = (losses * trust[start : start + size].to(losses.device)).mean(dim=1).sum()
        (loss / len(batch)).backward()
        total += loss.item()
    return _finite(total)


def _finite(loss: float) -> float:
    if not math.isfinite(loss):
        raise HumanScoreError("Training diverged. Lower the learning rate, with --set learning_rate=RATE.")
    return loss


def _validate(network: RewardNetwork, features: Features, examples: Sequence[Example]) -> dict[str, Any]:
    views = list(dict.fromkeys(view for example in examples for view in example[:2]))
    reward = dict(zip(views, view_rewards(network, features, views).mean(axis=1), strict=True))
    a, b = torch.tensor([[reward[example.a], reward[example.b]] for example in examples]).split(1, dim=1)
    targets = torch.tensor([example.target for example in examples])
    loss = _finite(pair_loss(a, b, targets, network.settings).mean().item())
    lead = targets[:, 0] - targets[:, 1]
    hits = ((a - b)[:, 0].sign() * lead.sign() + 1)[lead != 0] / 2
    return {"validation_loss": loss, "validation_align_rate": hits.mean().item() if len(hits) else None}


def _end_epoch(state: _State, network: RewardNetwork, results: dict[str, Any], steps: int) -> None:
    best = all(results["validation_loss"] < entry["validation_loss"] for entry in state.history)
    if best:
        state.best = {name: value.detach().cpu().clone() for name, value in network.state_dict().items()}
    entry = {"epoch": len(state.history) + 1, "step": state.step, "steps": steps}
    state.history.append(entry | {"train_loss": state.loss_sum / state.loss_pairs, **results, "best": best})
    state.loss_sum, state.loss_pairs = 0.0, 0


def _out_of_patience(history: list[dict[str, Any]], patience: int, *, must_learn: bool) -> bool:
    """A network that `must_learn` goes on while it is poor, as a Transformer is slow to get going."""
    if must_learn and not any((entry["validation_align_rate"] or 0) >= _LEARNT for entry in history):
        return False
    return 0 < patience <= len(history) and not any(entry["best"] for entry in history[-patience:])


def _save(path: Path, network: RewardNetwork, optimiser: torch.optim.Optimizer, state: _State) -> float:
    """Write a checkpoint, and return when the next is due."""
    began = time.monotonic()
    with atomic_path(path) as partial, partial.open("wb") as file:
        torch.save(
            {"network": network.state_dict(), "optimiser": optimiser.state_dict(), **vars(state)}, file
        )
    now = time.monotonic()
    return now + max(_SECONDS_BETWEEN_CHECKPOINTS, _SECONDS_A_CHECKPOINT_EARNS * (now - began))


def _resume(path: Path | None, network: RewardNetwork, optimiser: torch.optim.Optimizer) -> _State:
    if path is None or not path.exists():
        return _State()
    saved = torch.load(path, map_location="cpu", weights_only=True)
    network.load_state_dict(saved.pop("network"))
    optimiser.load_state_dict(saved.pop("optimiser"))
    return _State(**saved)
