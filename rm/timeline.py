"""Which moments of a rollout cost it the most."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rm.model import Model
from rm.windows import WINDOWS_AT_ONCE, counted_rewards, cut_windows
from rollouts.g1 import FPS
from rollouts.robots.rotations import Array
from rollouts.rollout import Rollout

MOMENT_FRAMES = FPS
STEP_FRAMES = FPS // 5
WORST_MOMENTS = 3


def moments(frames: int) -> list[tuple[int, int]]:
    """Start and end of a second every 0.2 s, the last one ending with the rollout."""
    length = min(MOMENT_FRAMES, frames)
    return [(start, start + length) for start in (*range(0, frames - length, STEP_FRAMES), frames - length)]


def timeline_of(model: Model, versions: Sequence[Rollout]) -> dict[str, Any]:
    """`moments`, and the `worst`: up to three of their lower half that do not overlap, lowest first.

    Each has a `start` and `end` in seconds, its `humanscore` as a clip alone, and whether all was `recorded`.
    """
    bounds, parts = moments(versions[0].frames), list[Array]()
    for start in range(0, len(bounds), WINDOWS_AT_ONCE):
        parts += counted_rewards(model, [cut_windows(versions, bounds[start : start + WINDOWS_AT_ONCE])])
    rewards = np.concatenate(parts).mean(axis=1)
    found = [
        {
            "start": start / FPS,
            "end": end / FPS,
            "humanscore": model.calibration.score(np.array([reward]), np.ones(1)),
            "recorded": end <= versions[0].recorded,
        }
        for (start, end), reward in zip(bounds, rewards, strict=True)
    ]
    worst: list[int] = []
    for index in np.argsort(rewards, kind="stable")[: (len(rewards) + 1) // 2]:
        apart = all(abs(bounds[index][0] - bounds[other][0]) >= MOMENT_FRAMES for other in worst)
        if apart and len(worst) < WORST_MOMENTS:
            worst.append(int(index))
    return {"label_origin": model.label_origin, "moments": found, "worst": [found[index] for index in worst]}
