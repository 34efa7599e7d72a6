"""Training on the simulated study in one process, with scripted labels that are never stored.

A model is held against every pair that the test split offers, but those of two fallen robots. Each counts
as if it were judged without end, so a rate has no noise from the test's labels.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from random import Random

import numpy as np
from judges import held_out, tuning
from model_study import CACHE, simulated_study
from scipy.special import ndtr

from annotate.sampling import propose_pairs
from db.groups import source_groups
from rm.evaluation.baselines import baseline_gaps
from rm.evaluation.judges import JUDGES, NOISE, TIE_GAP, noisy_verdict, utility
from rm.features.cache import Features, View
from rm.features.tokens import choose_recipe
from rm.model import Model
from rm.settings import PRESETS, preset_settings
from rm.training.comparisons import Comparison, clips_of, in_split
from rm.training.loop import Run
from rm.training.trainer import reward_gaps, train_network
from rollouts.clips import Clip
from rollouts.rollout import Rollout
from rollouts.utils.parallel import THIS_PROCESS

ALL_JUDGES: dict[str, Callable[[Rollout], float]] = (
    {name: partial(utility, judge=name) for name in JUDGES} | tuning.JUDGES | held_out.JUDGES
)
TUNED_ON = [*JUDGES, *tuning.JUDGES]


@cache
def offered(seed: int) -> list[Comparison]:
    """Every pair, unlabelled, in the order in which `pair` would add them. Two fallen robots are `down`."""
    study, found = simulated_study(), []
    with study.read() as connection:
        groups = source_groups(connection)
        for number, each in enumerate(propose_pairs(connection, Random(seed))):
            first, second, start, end = each.pair
            clips = (study.clip(candidate.content_id, start, end) for candidate in (first, second))
            group, trackers = groups[each.source_group], (first.tracker, second.tracker)
            place = each.family, each.source_group, group.split, group.motions[0]
            found.append(
                Comparison(*clips, (), (), None, *place, trackers, number, "down" * each.both_fallen)
            )
    return found


@cache
def features() -> Features:
    """Of every clip."""
    found = Features(simulated_study().features, choose_recipe(PRESETS["fast"], forces=False))
    for _, error in found.prepare(map(View, clips_of(offered(0))), THIS_PROCESS):
        raise error
    return found


@cache
def utilities(judge: str) -> dict[Clip, float]:
    """What the judge thinks of every clip, without its noise."""
    clips, file = sorted(clips_of(offered(0)), key=lambda clip: clip.key), CACHE / f"{judge}.npy"
    if not file.exists():
        np.save(file, [ALL_JUDGES[judge](clip.load()) for clip in clips])
    return dict(zip(clips, np.load(file).tolist(), strict=True))


def judged(
    pairs: Sequence[Comparison], judge: str, seed: int, people: int = 1, careless: int = 0
) -> list[Comparison]:
    """One vote on each pair, by `people` in turn, of whom the first `careless` click at random."""
    worth, found = utilities(judge), []
    for pair in pairs:
        rng, person = Random(f"{judge}{seed}{pair.pair_id}"), Random(pair.pair_id).randrange(people)
        vote = noisy_verdict(worth[pair.a], worth[pair.b], rng)
        vote = rng.choice(["a", "b", "both_good", "both_bad"]) if person < careless else vote
        found.append(replace(pair, verdicts=(vote,), votes=(vote,), consensus=vote, voters=(str(person),)))
    return found


def trained(pairs: Sequence[Comparison], seed: int, **settings: object) -> Model:
    """A `fast` model of the train and validation pairs among these."""
    changed = preset_settings("fast", settings)
    network, calibration, *_ = train_network(pairs, features(), changed, Run(seed, "cpu"))
    return Model(network, features().recipe, calibration, "scripted", ())


@cache
def exam() -> list[Comparison]:
    return [pair for pair in in_split(offered(0), "test") if pair.key != "down"]


def align_rate(gaps: np.ndarray, judge: str, test: Sequence[Comparison] = ()) -> float:
    """The mean over families of the share of the judge's strict votes that these gaps agree with."""
    test, worth = test or exam(), utilities(judge)
    true_gaps = np.array([worth[pair.a] - worth[pair.b] for pair in test])
    for_a, for_b = (ndtr((sign * true_gaps - TIE_GAP) / (NOISE * 2**0.5)) for sign in (1, -1))
    agreed = (for_a + for_b + np.sign(gaps) * (for_a - for_b)) / 2
    _, family = np.unique([pair.family for pair in test], return_inverse=True)
    return float(np.mean(np.bincount(family, agreed) / np.bincount(family, for_a + for_b)))


def model_rate(model: Model, judge: str, test: Sequence[Comparison] = ()) -> float:
    return align_rate(reward_gaps(model, features(), test or exam()), judge, test)


def logistic_rate(pairs: Sequence[Comparison], judge: str, test: Sequence[Comparison] = ()) -> float:
    gaps = baseline_gaps(in_split(pairs, "train", "validation"), test or exam(), features().diagnostics)
    return align_rate(gaps["logistic"], judge, test)
