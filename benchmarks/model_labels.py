"""Learning curves for `pair --strategy uncertain` and `balanced`, on scripted labels.

Both start from the same pairs and double their labels each round, test and validation pairs included. Each
model is then held against every pair that the test side offers, judged ten times, to smooth the curves.
"""

import argparse
from random import Random

import numpy as np
from model_study import scratch_study, simulated_study, true_utilities

from annotate.sampling import propose_pairs
from db.groups import source_groups
from db.models import latest_model
from db.workspace import Workspace
from humanscore.study.pairs import add_balanced_pairs
from humanscore.study.scripted_labels import add_scripted_labels
from humanscore.study.training import train_model
from humanscore.study.uncertain_pairs import add_uncertain_pairs
from rm.evaluation.align import Tally, hits
from rm.evaluation.judges import JUDGES, noisy_verdict
from rm.features.cache import Features, View
from rm.model import read_model
from rm.training.comparisons import Comparison, clips_of
from rm.training.trainer import reward_gaps

LABELS = (100, 200, 400, 800, 1600)
STRATEGIES = {"balanced": add_balanced_pairs, "uncertain": add_uncertain_pairs}


def exam(judge: str) -> list[Comparison]:
    study, rng = simulated_study(), Random(0)
    with study.read() as connection:
        groups = source_groups(connection)
        offered = [
            each for each in propose_pairs(connection, rng) if groups[each.source_group].side == "test"
        ]
    clips = [[study.clip(side.content_id, *each.pair[2:]) for side in each.pair[:2]] for each in offered]
    utilities = true_utilities([clip for both in clips for clip in both], judge)
    found = []
    for (a, b), each in list(zip(clips, offered, strict=True)) * 10:
        verdict = noisy_verdict(utilities[a], utilities[b], rng)
        found.append(
            Comparison(a, b, (), (), verdict, each.family, each.source_group, "test", "", ("", ""), 0, "")
        )
    return [pair for pair in found if pair.strict]


def align_rate(workspace: Workspace, test: list[Comparison]) -> float:
    model = read_model(latest_model(workspace))
    features = Features(workspace.features, model.recipe)
    for _, error in features.prepare(map(View, clips_of(test))):
        raise error
    return Tally(test).rates(hits(test, reward_gaps(model, features, test)))["align_rate"]


def curve(judge: str, strategy: str, seed: int, test: list[Comparison]) -> list[float]:
    rates = []
    with scratch_study() as workspace:
        for have, want in zip((0, *LABELS), LABELS, strict=False):
            STRATEGIES[strategy if have else "balanced"](workspace, want - have, seed)
            add_scripted_labels(workspace, judge, seed)
            train_model(workspace, labels="scripted", seed=seed)
            rates.append(align_rate(workspace, test))
    return rates


def show(title: str, curves: dict[str, np.ndarray]) -> None:
    print(f"{title:<40}" + "".join(f"{count:>8}" for count in LABELS))
    for strategy, rates in curves.items():
        print(f"  {strategy:<38}" + "".join(f"{rate:8.3f}" for rate in rates))
    goal, reached = curves["balanced"][-1], np.maximum.accumulate(curves["uncertain"])
    if reached[-1] < goal:
        print(f"  uncertain does not reach {goal:.3f}, which balanced has at {LABELS[-1]} labels", flush=True)
    else:
        needed = np.exp(np.interp(goal, reached, np.log(LABELS)))
        print(
            f"  uncertain reaches {goal:.3f} at about {needed:.0f} labels against {LABELS[-1]}: "
            f"ratio {needed / LABELS[-1]:.2f}, goal at most 0.5",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    seeds, results = parser.parse_args().seeds, []
    for judge in JUDGES:
        test = exam(judge)
        curves = {
            name: np.mean([curve(judge, name, seed, test) for seed in range(seeds)], 0) for name in STRATEGIES
        }
        show(f"{judge} (scripted), {seeds} seeds", curves)
        results.append(curves)
    show(
        "All three scripted judges",
        {name: np.mean([each[name] for each in results], 0) for name in STRATEGIES},
    )


if __name__ == "__main__":
    main()
