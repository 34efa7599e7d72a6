"""How close `fast` comes to each scripted judge's noise ceiling, beside the baselines and `released`.

An error is the ceiling's align rate less a score's. No figure here says anything about people.
"""

import argparse
import time

import numpy as np
from model_study import scratch_study, true_utilities

from humanscore.study.labelling.scripted_labels import add_scripted_labels
from humanscore.study.models.training import train_model
from humanscore.study.models.training_data import training_data
from humanscore.study.pairs import add_balanced_pairs
from rm.evaluation.align import Tally, hits
from rm.evaluation.judges import JUDGES
from rm.evaluation.validation import strict_test_pairs
from rm.training.comparisons import clips_of
from rollouts.metrics import DIAGNOSTICS

PAIRS = 3000


def trial(judge: str, seed: int, preset: str, overrides: dict[str, int]) -> dict[str, float]:
    """Align rates on the test split. The seed draws the pairs, the judge's noise and the training."""
    with scratch_study() as workspace:
        add_balanced_pairs(workspace, PAIRS, seed)
        add_scripted_labels(workspace, judge, seed)
        began = time.process_time()
        report = train_model(workspace, preset, "scripted", seed, overrides=overrides)
        seconds = time.process_time() - began
        test = strict_test_pairs(training_data(workspace, "scripted").comparisons)
        utilities = true_utilities(clips_of(test), judge)
    true_gaps = np.array([utilities[pair.a] - utilities[pair.b] for pair in test])
    ceiling = Tally(test).rates(hits(test, true_gaps))["align_rate"]
    rates = {name: baseline.align_rate for name, baseline in report.baselines.items()}
    print(
        f"  {judge}, {preset}, seed {seed}: {report.align_rate:.3f} of a ceiling of {ceiling:.3f} "
        f"on {len(test)} pairs from {report.motions} motions; "
        f"{report.history[-1]['step']} steps, {seconds:.0f} CPU s",
        flush=True,
    )
    return rates | {"model": report.align_rate, "ceiling": ceiling}


def compare_with_baselines(judge: str, seeds: int) -> None:
    trials = [trial(judge, seed, "fast", {}) for seed in range(seeds)]
    mean = {name: np.mean([rates[name] for rates in trials]) for name in trials[0]}
    best, error = max(DIAGNOSTICS, key=mean.__getitem__), mean["ceiling"] - mean["model"]
    print(
        f"{judge} (scripted), mean of {seeds} seeds: ceiling {mean['ceiling']:.3f}, fast {mean['model']:.3f}"
    )
    for rival, target in ((best, "at most 0.5"), ("logistic", "below 1")):
        theirs = mean["ceiling"] - mean[rival]
        print(
            f"    error {error:.3f} against {theirs:.3f} for {rival} ({mean[rival]:.3f}): "
            f"ratio {error / theirs:.2f}, target {target}"
        )


def compare_with_released(judge: str, steps: int) -> None:
    ours, theirs = trial(judge, 0, "fast", {}), trial(judge, 0, "released", {"max_steps": steps})
    error, rival = (rates["ceiling"] - rates["model"] for rates in (ours, theirs))
    print(
        f"{judge} (scripted), one seed: error {error:.3f} against {rival:.3f} for released after "
        f"{steps} steps of 8 pairs: ratio {error / rival:.2f}, target at most 0.5"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3, help="0 leaves the baselines out")
    parser.add_argument("--released-steps", type=int, default=500, help="0 leaves `released` out")
    arguments = parser.parse_args()
    print(f"{PAIRS:,} simulated pairs, one scripted label each.")
    for judge in JUDGES if arguments.seeds else ():
        compare_with_baselines(judge, arguments.seeds)
    for judge in JUDGES if arguments.released_steps else ():
        compare_with_released(judge, arguments.released_steps)


if __name__ == "__main__":
    main()
