"""Running a network on token arrays: padding, batches, threads and the device."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext

import numpy as np
import torch
from torch import Tensor

from rm.features.cache import Features, View
from rm.features.frames import WINDOW
from rm.network import RewardNetwork
from rm.settings import Settings
from rm.threads import one_thread
from rollouts.robots.rotations import Array
from rollouts.utils.errors import HumanScoreError

_COMPACT_WIDTH = 64
_TOKENS_A_PASS = 2000
_VIEWS_AT_ONCE = 320


def window_rewards(
    network: RewardNetwork, windows: Sequence[Array], frames: Sequence[int], hidden: Array | None = None
) -> Array:
    """Windows x members, for any number of token arrays, with no gradients and no dropout."""
    network.eval()
    mask = None if hidden is None else torch.as_tensor(hidden, device=network.centre.device)
    size = max(1, _TOKENS_A_PASS * network.settings.token_frames // WINDOW)
    found = np.empty((len(windows), network.settings.members))
    with torch.inference_mode(), suitable_threads(network.settings):
        for start in range(0, len(windows), size):
            part = slice(start, start + size)
            found[part] = network(*padded(network, windows[part], frames[part]), mask).cpu().numpy()
    return found


def view_rewards(
    network: RewardNetwork, features: Features, views: Sequence[View], hidden: Array | None = None
) -> Array:
    """`window_rewards` of prepared views, read a few at a time. One with no recorded frame gets NaN."""
    found = np.full((len(views), network.settings.members), np.nan)
    shown = [index for index, view in enumerate(views) if features.recorded[view.clip]]
    for start in range(0, len(shown), _VIEWS_AT_ONCE):
        part = shown[start : start + _VIEWS_AT_ONCE]
        found[part] = window_rewards(network, *features.windows([views[index] for index in part]), hidden)
    return found


def padded(network: RewardNetwork, windows: Sequence[Array], frames: Sequence[int]) -> tuple[Tensor, Tensor]:
    """The network's arguments, padded with zeros on the right, on its device."""
    tokens = np.zeros((len(windows), max(map(len, windows)), len(network.centre)), dtype=np.float32)
    for row, window in zip(tokens, windows, strict=True):
        row[: len(window)] = window
    device = network.centre.device
    return torch.from_numpy(tokens).to(device), torch.tensor(frames, device=device)


def suitable_threads(settings: Settings) -> AbstractContextManager[None]:
    """One thread for a compact network, and the caller's threads for a large one."""
    return one_thread() if settings.width <= _COMPACT_WIDTH else nullcontext()


def pick_device(name: str) -> torch.device:
    """`cpu`, `cuda`, or `auto` for CUDA when it is present."""
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    if name in ("auto", "cuda") and torch.cuda.is_available():
        return torch.device("cuda")
    raise HumanScoreError(f"The device {name!r} is not available here. Use --device cpu.")
