"""From a window of a rollout to the network's tokens."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from rm.features.columns import Block
from rm.features.fast import fast_blocks
from rm.settings import Settings
from rollouts.robots.rotations import Array, mirror_qpos
from rollouts.rollout import Rollout
from rollouts.utils.errors import HumanScoreError

FORMAT = 1
"""The version of model files and cached features. Raise it when any input column changes its meaning."""

_FROM_POSES = ("kinematics", "root_velocity", "contact", "reference")
_RECORDED = ("foot_force", "action", "motor_target")
SIGNALS = (*_FROM_POSES, *_RECORDED, "future_reference")


@dataclass(frozen=True)
class Recipe:
    """Which preset's inputs a model reads, which signals of them, and how many frames make a token."""

    inputs: str
    signals: tuple[str, ...]
    token_frames: int

    @property
    def key(self) -> str:
        """A name for the tokens that this recipe makes."""
        return f"{self.inputs}-{hashlib.sha256(repr((FORMAT, self)).encode()).hexdigest()[:12]}"


class Layout(NamedTuple):
    """For each column: the signals that it belongs to, whether a mirror negates it, and if it is a fault."""

    signals: list[frozenset[str]]
    odd: list[bool]
    fault: list[bool]


def choose_recipe(
    settings: Settings, *, forces: bool, without: Collection[str] = (), future_reference: bool = False
) -> Recipe:
    """The signals for a new model. `forces` says that every rollout it will learn from measured them."""
    if unknown := [name for name in without if name not in SIGNALS]:
        raise HumanScoreError(f"No signal is called {unknown[0]!r}. Choose from: {', '.join(SIGNALS)}.")
    signals = list(_FROM_POSES)
    signals += _RECORDED if settings.inputs == "released" else ["foot_force"] * forces
    signals += ["future_reference"] * future_reference
    kept = tuple(name for name in signals if name not in without)
    if not set(kept) & set(_FROM_POSES):
        raise HumanScoreError(f"Keep at least one of these signals: {', '.join(_FROM_POSES)}.")
    return Recipe(settings.inputs, kept, settings.token_frames)


def encode(window: Rollout, recipe: Recipe, mirrored: bool = False) -> Array:
    """Tokens x columns, float32, of the recorded frames, of which there must be at least one."""
    columns = []
    average = _token_averager(window.recorded, recipe.token_frames) if recipe.token_frames > 1 else None
    for block in _blocks(window, recipe, mirrored):
        values = block.values.reshape(window.recorded, -1)
        values = values if average is None else average @ values
        if block.values.ndim == 3:
            half = values.shape[1] // 2
            scaled = _scaled(values, block.unit)
            both = _scaled((values[:, :half] + values[:, half:]) / 2, block.unit)
            columns += [both, (scaled[:, :half] - scaled[:, half:]) / 2]
        else:
            columns.append(_scaled(values, block.unit))
    return np.concatenate(columns, axis=1, dtype=np.float32)


def layout(window: Rollout, recipe: Recipe) -> Layout:
    """What `encode`'s columns are. Any window that the recipe can read gives the same answer."""
    found = Layout([], [], [])
    for block in _blocks(window, recipe, mirrored=False):
        for odd in (False, True) if block.values.ndim == 3 else (block.odd,):
            found.signals.extend([frozenset(block.signal.split())] * block.values.shape[-1])
            found.odd.extend([odd] * block.values.shape[-1])
            found.fault.extend([block.fault and not odd] * block.values.shape[-1])
    return found


def _scaled(values: Array, unit: float | None) -> Array:
    return values if unit is None else np.log1p(values / unit)


def _blocks(window: Rollout, recipe: Recipe, mirrored: bool) -> list[Block]:
    if window.recorded < window.frames:
        window = window.window(0, window.recorded)
    if recipe.inputs == "fast":
        blocks = fast_blocks(_mirror(window) if mirrored else window, recipe.signals)
    else:
        from rm.features.published import paper_blocks, released_blocks

        if recipe.inputs == "paper":
            blocks = paper_blocks(_mirror(window) if mirrored else window, recipe.signals)
        else:
            blocks = released_blocks(window, recipe.signals, mirrored)
    signals = set(recipe.signals)
    return [block for block in blocks if signals.issuperset(block.signal.split())]


def _mirror(window: Rollout) -> Rollout:
    """The poses and forces, which is all that `fast` and `paper` read, with left and right exchanged."""
    force = window.signals.get("foot_force")
    signals = {} if force is None else {"foot_force": np.roll(force, force.shape[1] // 2, axis=1)}
    return Rollout(mirror_qpos(window.qpos), mirror_qpos(window.ref_qpos), signals)


@lru_cache(maxsize=256)
def _token_averager(frames: int, token_frames: int) -> Array:
    token = np.arange(frames) // token_frames
    member = (token == np.arange(token[-1] + 1)[:, None]).astype(np.float32)
    return member / member.sum(axis=1, keepdims=True)
