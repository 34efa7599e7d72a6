"""Simulated studies whose truth is known, for each kind of interval that the product prints.

A kind yields, for each of its cases, the low and high ends of many studies' intervals, and the truth.
"""

from itertools import product
from types import SimpleNamespace

import numpy as np
from scipy.special import expit, logit

from annotate.alpha import nominal_alpha
from humanscore.study.leaderboard.ranking import fit_ratings
from rm.evaluation.align import Tally
from rollouts.g1 import FAMILIES
from rollouts.utils.statistics import Sums, paired, share_bounds, share_interval, size_bounds

UNEVEN = (0, 1)
"""The standard deviation of the logarithm of the groups' sizes."""
ONE_BY_ONE = 4
"""Kinds that take one study at a time run this many times fewer."""


def covered(kind, studies, groups):
    """For each case, the share of the printed intervals that hold the truth. Few printed give no share."""
    shares = []
    for (low, high), truth in kind(np.random.default_rng(groups), studies, groups):
        if (printed := np.isfinite(low)).mean() > 0.5:
            shares.append(((low <= truth + 1e-9) & (truth - 1e-9 <= high))[printed].mean())
    return shares


def sizes(rng, shape, uneven, usual=1):
    return np.ceil(usual * rng.lognormal(0, uneven, shape)).astype(int)


def ends(intervals):
    return np.array([interval or (np.nan, np.nan) for interval in intervals]).T


def success(rng, studies, groups):
    """A group's repeats all succeed or all fail, which is the hardest case."""
    for chance, uneven in product((0.5, 0.8, 0.9, 0.97), UNEVEN):
        motions = sizes(rng, (studies, groups), uneven)
        yield share_bounds(Sums(motions * (rng.random(motions.shape) < chance), motions)), chance


def scores(rng, studies, groups):
    """Scores near 70, and 0 after a fall."""
    for falls, spread, uneven in product((0, 0.1), (3, 100), UNEVEN):
        frames = sizes(rng, (studies, groups), uneven, 250)
        values = rng.beta(0.7 * spread, 0.3 * spread, frames.shape) * (rng.random(frames.shape) >= falls)
        yield share_bounds(Sums(frames * values, frames)), 0.7 * (1 - falls)


def errors(rng, studies, groups):
    for skew, uneven in product((0.2, 0.6, 1), UNEVEN):
        frames = sizes(rng, (studies, groups), uneven, 250)
        yield size_bounds(Sums(frames * rng.lognormal(0, skew, frames.shape), frames)), np.exp(skew**2 / 2)


def differences(rng, studies, groups):
    for skew, lead, uneven in product((0.2, 0.6, 1), (0, 0.1), UNEVEN):
        frames = sizes(rng, (studies, groups), uneven, 250)
        hardness = frames * rng.lognormal(0, skew, frames.shape)
        first, second = (hardness * rng.lognormal(shift, skew / 3, frames.shape) for shift in (lead, 0))
        truth = np.exp(skew**2 / 2 + skew**2 / 18) * np.expm1(lead)
        yield paired(Sums(first, frames), Sums(second, frames)).bounds(), truth


def success_differences(rng, studies, groups):
    for (won, lost), uneven in product(((0.1, 0.1), (0.1, 0), (0.3, 0.05), (0.03, 0)), UNEVEN):
        motions, luck = sizes(rng, (studies, groups), uneven), rng.random((studies, groups))
        first, second = Sums(motions * (luck > lost), motions), Sums(motions * (luck < 1 - won), motions)
        yield paired(first, second, step=None).bounds(), won - lost


def pairs_of(rng, groups, uneven, usual):
    return np.repeat(np.arange(groups), sizes(rng, groups, uneven, usual))


def judged(rng, groups, rate, alike, uneven, usual):
    """A tally of pairs, and two scores' hits. `alike` is the correlation of a group's hits."""
    group = pairs_of(rng, groups, uneven, usual)
    tally = Tally([SimpleNamespace(family=FAMILIES[each % 4], group=each) for each in group.tolist()])
    chances = (rng.beta(p * (1 / alike - 1), (1 - p) * (1 / alike - 1), groups) for p in (rate, rate - 0.05))
    luck = rng.random(len(group))
    return tally, *(1.0 * (luck < chance[group]) for chance in chances)


JUDGED = ((0.5, 0.3, 1, 6), (0.8, 0.05, 0, 2), (0.95, 0.3, 0, 12))


def align_rates(rng, studies, groups):
    for case in JUDGED:
        drawn = (judged(rng, groups, *case) for _ in range(studies // ONE_BY_ONE))
        rates = [tally.rates(hits) for tally, hits, _ in drawn]
        yield ends(rate["interval"] for rate in rates), case[0]
        yield ends(rate["pooled_interval"] for rate in rates), case[0]


def leads(rng, studies, groups):
    for case in JUDGED:
        drawn = (judged(rng, groups, *case) for _ in range(studies // ONE_BY_ONE))
        yield ends(tally.lead(*hits)["lead_interval"] for tally, *hits in drawn), 0.05


def ratings(rng, studies, groups):
    """Each group has favourites of its own, but on average the chances are Bradley and Terry's."""
    for gap, alike, uneven, usual in ((0.3, 0.3, 1, 8), (1.0, 0.02, 0, 4), (2.0, 0.3, 0, 12)):
        strength, found = gap * np.array([-1.0, 0, 1]), []
        for _ in range(studies // ONE_BY_ONE):
            group = pairs_of(rng, groups, uneven, usual)
            a = rng.integers(3, size=len(group))
            mean, weight = expit(strength - np.roll(strength, -1)), 1 / alike - 1
            chance = rng.beta(mean * weight, (1 - mean) * weight, (groups, 3))[group, a]
            found.append(fit_ratings(a, (a + 1) % 3, 1.0 * (rng.random(len(a)) < chance), group, 3).bounds())
        yield np.stack(found, axis=1), 1000 + 400 * strength / np.log(10)


def alphas(rng, studies, groups):
    """Two people, whose chance of being right varies from group to group."""
    for right, common, uneven, usual in ((0.7, 0.5, 1, 3), (0.97, 0.5, 0, 2), (0.9, 0.85, 0, 5)):
        found = []
        for _ in range(studies // ONE_BY_ONE):
            group = pairs_of(rng, groups, uneven, usual)
            chance = rng.beta(5 * right, 5 * (1 - right), groups)[group]
            wins = rng.binomial(2, np.where(rng.random(len(group)) < common, chance, 1 - chance))
            found.append(nominal_alpha(np.c_[wins, 2 - wins], group).interval)
        first = common * right + (1 - common) * (1 - right)
        yield ends(found), 1 - right * (1 - right) * 5 / 6 / (first * (1 - first))


def counts(rng, studies, groups):
    """Several votes on motions that differ in how clear they are, and then one vote a motion."""
    for rate, alike, uneven, usual in JUDGED:
        found = []
        for _ in range(studies // ONE_BY_ONE):
            group, weight = pairs_of(rng, groups, uneven, usual), 1 / alike - 1
            chance = rng.beta(rate * weight, (1 - rate) * weight, groups)[group]
            found.append(share_interval(rng.random(len(group)) < chance, group))
        yield ends(found), rate
    known = ends(share_interval(np.arange(groups) < hits) for hits in range(groups + 1))
    for chance in expit(np.linspace(0, logit(0.99), 12)):
        yield known[:, rng.binomial(groups, chance, studies)], chance


KINDS = {
    "Succ": success,
    "HumanScore, contact accuracy": scores,
    "MPJPE and other errors": errors,
    "Differences in errors or scores": differences,
    "Differences in Succ": success_differences,
    "Ratings": ratings,
    "Align rates": align_rates,
    "Leads over baselines, ablations": leads,
    "Krippendorff's alpha": alphas,
    "An annotator's share of votes": counts,
}
