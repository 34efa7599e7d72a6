import numpy as np
import torch

from rm.guard import Guard
from rm.training.guarding import fit_guard
from rm.training.spoiled import SpoiledPairs


def taught(honest, copies):
    """A guard with one alarm, from its sizes. Every copy has a higher reward than any honest clip."""
    guard = Guard(members=1, columns=1)
    guard.alarm.fill_(True)
    tokens = list(np.log1p(np.r_[honest, copies], dtype=np.float32)[:, None, None])
    pairs = SpoiledPairs([None] * len(honest), tokens, [], np.arange(len(copies)) % len(honest), [])
    fit_guard(guard, pairs, np.r_[np.linspace(0, 4, len(honest)), np.full(len(copies), 9)][:, None])
    return lambda size: guard(torch.tensor([[9.0]]), torch.tensor([[size]]).log1p()).item()


def test_copies_tighten_a_limit_and_honest_clips_loosen_it():
    assert taught(np.zeros(30), [])(0.99) == 9
    assert taught(np.zeros(30), np.linspace(0.8, 1.5, 60))(0.99) < 6
    assert taught(np.linspace(0, 1.4, 30), np.full(60, 5))(1.2) == 9


def test_a_tracker_in_the_pool_that_really_cheats_does_not_weaken_the_guard():
    assert taught(np.r_[np.zeros(15), np.full(15, 3)], np.linspace(2, 8, 60))(3.0) < 0
