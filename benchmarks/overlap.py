"""Adaptive overlap against three votes a pair, with simulated annotators.

    python benchmarks/overlap.py [CROWD...]

A pair has a true gap between its robots and a true quality, which give its right answer. An annotator sees
both through noise of their own, and now and then clicks at random. So close pairs are hard for everyone.
Adaptive overlap runs through the real queue. Both are judged by the commonest vote, as training is, and a
draw counts as a pick at random among its answers.
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path
from random import Random
from statistics import fmean

from sqlalchemy import insert

from annotate import answers, stages, views
from annotate.settings import set_rates
from db.judgments import judgments
from db.label_tables import pairs
from db.labels import ensure_annotators
from db.overlap import set_overlap
from db.verdicts import choice_of
from tests.serving import vote
from tests.support import make_study

PAIRS, DRAWS = 2000, 20
ANSWERS = ("a", "b", "both_good", "both_bad")
GAP_SPREAD, TIE_GAP = 1.2, 0.3
CAREFUL, FAIR, SLOPPY, POOR, RANDOM = (0.15, 0.01), (0.3, 0.03), (0.6, 0.1), (1.0, 0.3), (1.0, 1.0)
"""Each kind of annotator's noise, and the share of their answers that are random."""
CROWDS = {
    "mixed": [CAREFUL] * 3 + [FAIR] * 3 + [SLOPPY] * 2 + [POOR, RANDOM],
    "good": [CAREFUL] * 4 + [FAIR] * 4 + [SLOPPY] * 2,
    "poor": [CAREFUL, FAIR, SLOPPY, POOR, RANDOM] * 2,
    "alike": [FAIR] * 10,
    "many": ([CAREFUL] * 3 + [FAIR] * 3 + [SLOPPY] * 2 + [POOR, RANDOM]) * 4,
}


def verdict(gap, quality):
    return ANSWERS[2 + (quality < 0)] if abs(gap) < TIE_GAP else ANSWERS[gap < 0]


def answer(annotator, pair, rng):
    noise, lapses = annotator
    return rng.choice(ANSWERS) if rng.random() < lapses else verdict(*(rng.gauss(x, noise) for x in pair))


def credit(votes, pair):
    counts = Counter(votes)
    commonest = [said for said in counts if counts[said] == max(counts.values())]
    return (verdict(*pair) in commonest) / len(commonest)


def adaptive_votes(folder, crowd, truth, rng):
    """Each pair's votes, after people have taken turns at random until nobody has a task."""
    workspace = make_study(folder, motions=1, pairs=1)
    model = {"motion_id": 1, "rollout_a": 1, "rollout_b": 2, "end_frame": 10**6}
    with workspace.write() as connection:
        connection.execute(insert(pairs), [model | {"key": "", "start_frame": n} for n in range(PAIRS - 1)])
        set_rates(connection, 0, 0)
        set_overlap(connection, 1, adaptive=True)
        people = list(ensure_annotators(connection, map(str, range(len(crowd)))).values())
        kinds, idle = dict(zip(people, crowd, strict=True)), set()
        while len(idle) < len(people):
            person = rng.choice(people)
            view = views.desk_view(connection, person, stages.advance(connection, person, rng))
            task = next((task for task in view["tasks"] if task["state"] == "open"), None)
            idle = set() if task else idle | {person}
            if task:
                pair = truth[answers.find_task(connection, person, task["id"]).pair_id - 1]
                choice = choice_of(answer(kinds[person], pair, rng), task["swapped"])
                answers.record(connection, person, answers.Vote(**vote(task, choice)), "simulated")
        return [found.votes for found in judgments(connection, "human")]


def main():
    print("| Crowd | One vote | Overlap 3 | Adaptive | Votes a pair | Share of overlap 3's votes |")
    print("|---|---|---|---|---|---|")
    for name in sys.argv[1:] or CROWDS:
        crowd, rng = CROWDS[name], Random(0)
        truth = [(rng.gauss(0, GAP_SPREAD), rng.gauss(0, 1)) for _ in range(PAIRS)]
        one, three = (
            fmean(
                credit([answer(who, pair, rng) for who in rng.sample(crowd, size)], pair)
                for pair in truth * DRAWS
            )
            for size in (1, 3)
        )
        with tempfile.TemporaryDirectory() as scratch:
            votes = adaptive_votes(Path(scratch), crowd, truth, rng)
        right = fmean(credit(*each) for each in zip(votes, truth, strict=True))
        spent = fmean(map(len, votes))
        print(
            f"| {name} | {one:.3f} | {three:.3f} | {right:.3f} | {spent:.2f} | {spent / 3:.0%} |", flush=True
        )


if __name__ == "__main__":
    main()
