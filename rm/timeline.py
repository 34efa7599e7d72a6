"""Which moments of a rollout cost it the most."""

from typing import Any

import numpy as np

from rm.calibration import Calibration
from rollouts.g1 import FPS
from rollouts.robots.rotations import Array

MOMENT_FRAMES = FPS
STEP_FRAMES = FPS // 5
WORST_MOMENTS = 3


def moments(frames: int) -> list[tuple[int, int]]:
    """Start and end of a second every 0.2 s, the last one ending with the rollout."""
    length = min(MOMENT_FRAMES, frames)
    return [(start, start + length) for start in (*range(0, frames - length, STEP_FRAMES), frames - length)]


def describe_moments(
    bounds: list[tuple[int, int]], rewards: Array, recorded: int, calibration: Calibration
) -> dict[str, Any]:
    """`moments`, and the `worst`: up to three of their lower half that do not overlap, lowest first.

    Each has a `start` and `end` in seconds, its `humanscore` as a clip alone, and whether all was `recorded`.
    """
    found = [
        {
            "start": start / FPS,
            "end": end / FPS,
            "humanscore": calibration.score(np.array([reward]), np.ones(1)),
            "recorded": end <= recorded,
        }
        for (start, end), reward in zip(bounds, rewards, strict=True)
    ]
    worst: list[int] = []
    for index in np.argsort(rewards, kind="stable")[: (len(rewards) + 1) // 2]:
        apart = all(abs(bounds[index][0] - bounds[other][0]) >= MOMENT_FRAMES for other in worst)
        if apart and len(worst) < WORST_MOMENTS:
            worst.append(int(index))
    return {"moments": found, "worst": [found[index] for index in worst]}
