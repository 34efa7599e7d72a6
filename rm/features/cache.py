"""Tokens and diagnostics of many clips: computed once, cached on disk, and kept in memory while they fit."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from rm.features.tokens import Recipe, encode
from rollouts.clips import Clip
from rollouts.metrics import DIAGNOSTICS, diagnostics
from rollouts.robots.rotations import Array
from rollouts.utils.atomic import atomic_path
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.parallel import EVERY_CORE, Workers, parallel_map
from rollouts.utils.progress import progress

MEMORY_BYTES = 1_200_000_000
_DROPPED_FRAMES = 2


class View(NamedTuple):
    """A clip as it is, or with left and right exchanged."""

    clip: Clip
    mirrored: bool = False


class Features:
    """What one recipe makes of clips. `recorded` and `diagnostics` hold each prepared clip.

    Diagnostics are in the order of `DIAGNOSTICS`, with NaN for one that cannot be taken.
    """

    def __init__(self, cache: Path, recipe: Recipe) -> None:
        self.recipe = recipe
        self.recorded: dict[Clip, int] = {}
        self.diagnostics: dict[Clip, Array] = {}
        self._folder = cache / recipe.key
        self._tokens: dict[View, Array] = {}
        self._room = MEMORY_BYTES

    def prepare(
        self, views: Iterable[View], workers: Workers = EVERY_CORE
    ) -> Iterator[tuple[Clip, HumanScoreError]]:
        """Make these views ready, yielding each clip that is refused."""
        views = list(dict.fromkeys(views))
        results = parallel_map(partial(_fetch, self._folder, self.recipe), views, workers, quick=True)
        for view, entry in progress(results, "Reading features", len(views)):
            if isinstance(entry, HumanScoreError):
                yield view.clip, entry
                continue
            self.recorded[view.clip] = int(entry["recorded"][0])
            if not view.mirrored:
                self.diagnostics[view.clip] = entry["diagnostics"]
            if entry["tokens"].nbytes <= self._room:
                self._tokens[view] = entry["tokens"]
                self._room -= entry["tokens"].nbytes

    def is_whole(self, clip: Clip) -> bool:
        """Whether a prepared clip was recorded to its end, or short of it only as a logger may be."""
        return self.recorded[clip] >= max(clip.end - clip.start - _DROPPED_FRAMES, 1)

    def windows(self, views: Sequence[View]) -> tuple[list[Array], list[int]]:
        """The tokens and the number of frames of each prepared view."""
        return [self._tokens_of(view) for view in views], [self.recorded[view.clip] for view in views]

    def _tokens_of(self, view: View) -> Array:
        held = self._tokens.get(view)
        return _fetch(self._folder, self.recipe, view)["tokens"] if held is None else held


def _path(folder: Path, view: View) -> Path:
    key = view.clip.key
    return folder.joinpath(key[:2], f"{key}{'-mirrored' * view.mirrored}.safetensors")


def _fetch(folder: Path, recipe: Recipe, view: View) -> dict[str, Array]:
    path = _path(folder, view)
    try:
        return load(path.read_bytes())
    except (FileNotFoundError, SafetensorError):
        entry = _compute(recipe, view)
    with atomic_path(path, durable=False) as unfinished:
        unfinished.write_bytes(save(entry))
    return entry


def _compute(recipe: Recipe, view: View) -> dict[str, Array]:
    window = view.clip.load()
    measured = diagnostics(window) if window.recorded and not view.mirrored else {}
    return {
        "tokens": encode(window, recipe, view.mirrored) if window.recorded else np.zeros((0, 0), np.float32),
        "recorded": np.array([window.recorded]),
        "diagnostics": np.array([measured.get(name) for name in DIAGNOSTICS], dtype=np.float64),
    }
