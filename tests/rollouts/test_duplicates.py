"""Copies of one recording are found, and other recordings are left apart."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d, uniform_filter1d

from humanscore.study.demo import BUNDLED_ROLLOUTS
from rollouts.duplicates import find_landmarks, frames_overlap, likely_overlaps
from rollouts.files import read_rollout
from tests.support import make_reference


def played_at(reference, speed):
    times = np.arange(0, len(reference) - 1, speed)
    return np.column_stack([np.interp(times, np.arange(len(reference)), column) for column in reference.T])


def retargeted(reference, rng):
    return reference + np.r_[np.zeros(7), rng.choice([-0.02, 0.02], 29)]


CHANGES = {
    "slower": lambda reference, rng: played_at(reference, 0.8),
    "faster": lambda reference, rng: played_at(reference, 1.2),
    "smoothed": lambda reference, rng: uniform_filter1d(reference, 9, axis=0),
    "retargeted": retargeted,
    "noisy": lambda reference, rng: reference + rng.normal(0, 0.01, reference.shape),
    "all at once": lambda reference, rng: retargeted(
        gaussian_filter1d(played_at(reference, rng.uniform(0.8, 1.2)), 1.5, axis=0), rng
    ),
}


def overlaps(references):
    candidates = list(likely_overlaps([find_landmarks(each) for each in references], range(len(references))))
    found = {
        (min(a, b), max(a, b))
        for a, b, *at in candidates
        if frames_overlap(references[a], references[b], *at)
    }
    return found, len(candidates)


@pytest.fixture(scope="module", params=["bundled", "real"])
def references(request):
    folder = (
        BUNDLED_ROLLOUTS if request.param == "bundled" else request.getfixturevalue("real_data") / "rollouts"
    )
    return [read_rollout(path).ref_qpos for path in sorted(folder.glob("wbc/*/*.npz"))]


@pytest.mark.parametrize("change", CHANGES)
def test_changed_copies_are_grouped_with_their_twins_alone(references, change):
    rng, count = np.random.default_rng(1), len(references)
    found, _ = overlaps([*references, *(CHANGES[change](reference, rng) for reference in references)])
    assert found <= {(index, index + count) for index in range(count)}
    assert len(found) >= 0.9 * count


def test_comparisons_grow_with_the_motions_and_not_with_their_square():
    found, comparisons = overlaps([make_reference(seed, 250) for seed in range(300)])
    assert not found
    assert comparisons <= 10 * 300
