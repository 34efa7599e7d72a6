"""From windows of rollouts to the network's tokens."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
import torch

from rm.features.encoder import Encoder, Layout
from rm.features.frames import WINDOW, padded_count
from rm.features.signals import mirrored_window, normal_force
from rm.features.skeleton import skeleton_of
from rm.settings import Settings
from rm.threads import one_thread
from rollouts.robots import Robot
from rollouts.robots.rotations import Array
from rollouts.rollout import Rollout
from rollouts.utils.errors import HumanScoreError

if TYPE_CHECKING:
    from rm.features.published import Columns

FORMAT = 3
"""The newest format of model files. A model's own is its recipe's `version`."""
_FRAMES_A_PASS = 32 * WINDOW
_FROM_POSES = ("kinematics", "root_velocity", "contact", "reference")
RECORDED = ("foot_force", "action", "motor_target")
SIGNALS = (*_FROM_POSES, *RECORDED, "future_reference")


@dataclass(frozen=True)
class Recipe:
    """Which preset's inputs a model reads, which signals of them, and how many frames make a token.

    `version` says which columns `fast` and `paper` have. It is the format of the model's file.
    """

    inputs: str
    signals: tuple[str, ...]
    token_frames: int
    version: int = 1

    @property
    def levels(self) -> bool:
        """Whether a rollout is first set on its floor, as `rollouts.floor.levelled` does."""
        return self.version > 1 and self.inputs != "released"

    @property
    def key(self) -> str:
        """A name for the tokens that this recipe makes."""
        return f"{self.inputs}-{hashlib.sha256(repr(self).encode()).hexdigest()[:12]}"


def choose_recipe(
    settings: Settings, *, forces: bool, without: Collection[str] = (), future_reference: bool = False
) -> Recipe:
    """The signals for a new model. Unless `forces` is set, only `released` reads more than poses."""
    if unknown := [name for name in without if name not in SIGNALS]:
        raise HumanScoreError(f"No signal is called {unknown[0]!r}. Choose from: {', '.join(SIGNALS)}.")
    signals = list(_FROM_POSES)
    signals += RECORDED if settings.inputs == "released" else ["foot_force"] * forces
    signals += ["future_reference"] * future_reference
    kept = tuple(name for name in signals if name not in without)
    if not set(kept) & set(_FROM_POSES):
        raise HumanScoreError(f"Keep at least one of these signals: {', '.join(_FROM_POSES)}.")
    return Recipe(settings.inputs, kept, settings.token_frames, FORMAT)


def encode(window: Rollout, recipe: Recipe, mirrored: bool = False) -> Array:
    """Tokens x columns, float32, of the recorded frames, of which there must be at least one."""
    return encode_all([window], recipe, mirrored)[0]


def encode_all(windows: Sequence[Rollout], recipe: Recipe, mirrored: bool = False) -> list[Array]:
    """`encode` for many windows, which for `fast` is several times quicker than one by one."""
    if recipe.inputs != "fast":
        return [_published_tokens(window, recipe, mirrored) for window in windows]
    by_robot, tokens = defaultdict(list), dict[Rollout, Array]()
    for window in sorted(windows, key=lambda window: -window.recorded):
        by_robot[window.robot].append(window)
    for waiting in by_robot.values():
        while waiting:
            batch = waiting[: max(1, _FRAMES_A_PASS // waiting[0].recorded)]
            shown = list(map(mirrored_window, batch)) if mirrored else batch
            tokens.update(zip(batch, _fast_tokens(shown, recipe), strict=True))
            del waiting[: len(batch)]
    return [tokens[window] for window in windows]


def layout(window: Rollout, recipe: Recipe) -> Layout:
    """What `encode`'s columns are. Any window that the recipe can read gives the same answer."""
    if recipe.inputs == "fast":
        return _encoder(window.robot, recipe).layout
    blocks = _published_blocks(window, recipe, mirrored=False)
    columns = [block for block in blocks for _ in range(block.values.shape[1])]
    signals = [frozenset(block.signal.split()) for block in columns]
    return Layout(signals, [False] * len(columns), [block.role for block in columns])


@lru_cache(maxsize=8)
def _encoder(robot: Robot, recipe: Recipe) -> Encoder:
    return Encoder(skeleton_of(robot), recipe.signals, recipe.token_frames, recipe.version)


def _fast_tokens(windows: Sequence[Rollout], recipe: Recipe) -> list[Array]:
    """The windows are of one robot, and the longest is first."""
    lengths, step = [window.recorded for window in windows], recipe.token_frames
    held = np.minimum(np.arange(padded_count(lengths[0], step)), np.array(lengths)[:, None] - 1)

    def batch(arrays: list[Array]) -> torch.Tensor:
        return torch.from_numpy(np.stack([array[index] for array, index in zip(arrays, held, strict=True)]))

    poses = batch([window.qpos for window in windows]), batch([window.ref_qpos for window in windows])
    force = batch(list(map(normal_force, windows))) if "foot_force" in recipe.signals else None
    with torch.no_grad(), one_thread():
        tokens = _encoder(windows[0].robot, recipe)(*poses, torch.tensor(lengths), force).numpy()
    return [row[: -(-length // step)].copy() for row, length in zip(tokens, lengths, strict=True)]


def _published_tokens(window: Rollout, recipe: Recipe, mirrored: bool) -> Array:
    blocks = [block.values for block in _published_blocks(window, recipe, mirrored)]
    columns = np.concatenate(blocks, axis=1, dtype=np.float32)
    if recipe.token_frames == 1:
        return columns
    starts = np.arange(0, len(columns), recipe.token_frames)
    return np.add.reduceat(columns, starts) / np.diff([*starts, len(columns)])[:, None].astype(np.float32)


def _published_blocks(window: Rollout, recipe: Recipe, mirrored: bool) -> "list[Columns]":
    from rm.features.published import paper_blocks, released_blocks

    window = window.window(0, window.recorded)
    if recipe.inputs == "paper":
        blocks = paper_blocks(mirrored_window(window) if mirrored else window, recipe.signals, recipe.version)
    else:
        blocks = released_blocks(window, recipe.signals, mirrored)
    kept = set(recipe.signals)
    return [
        block._replace(values=block.values.reshape(window.frames, -1))
        for block in blocks
        if kept.issuperset(block.signal.split())
    ]
