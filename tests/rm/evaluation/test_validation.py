from pathlib import Path
from random import Random

import numpy as np
import pytest

from rm.evaluation.align import Tally, hits
from rm.evaluation.judges import JUDGES, noisy_verdict, utility
from rm.evaluation.needs import still_needed
from rm.evaluation.validation import validate
from rm.training.comparisons import Comparison
from rollouts.clips import Clip
from rollouts.metrics import DIAGNOSTICS
from tests.support import make_rollout

GOOD, BAD = Clip(Path("good"), 0, 250), Clip(Path("bad"), 0, 250)


def pair(consensus="a", family="Daily", group=0, split="test", votes=None, clips=(GOOD, BAD), pair_id=0):
    votes = votes or (consensus,)
    return Comparison(
        *clips, votes, votes, consensus, family, group, split, "walk", ("x", "y"), pair_id, "key"
    )


def test_a_worked_example():
    pairs = [
        pair("a"),
        pair("b"),
        pair("a"),
        pair("a", group=1),
        pair("b", "Ground", 2),
        pair("a", "Dance", 3),
    ]
    rates = Tally(pairs).rates(hits(pairs, np.array([1, -1, 0, 2, 3, np.nan])))
    found = {name: cell["align_rate"] for name, cell in rates["families"].items()}
    assert found == {"Daily": 0.875, "HighlyDynamic": None, "Interaction": None, "Ground": 0, "Dance": 0.5}
    assert rates["align_rate"] == pytest.approx((0.875 + 0 + 0.5) / 3)
    assert rates["pooled"] == pytest.approx(4 / 6)
    assert rates["families"]["Interaction"] == {
        "align_rate": None,
        "pairs": 0,
        "motions": 0,
        "interval": None,
    }


def test_intervals_count_source_groups_and_never_collapse():
    values = np.repeat([1.0] * 8 + [0.0] * 2, 100)
    clustered = Tally([pair(group=index // 100) for index in range(1000)]).rates(values)["interval"]
    mixed = Tally([pair(group=index % 100) for index in range(1000)]).rates(values)["interval"]
    assert clustered == pytest.approx([0.5, 1.0], abs=0.1)
    assert mixed == pytest.approx([0.8, 0.8], abs=0.03)
    alone = Tally([pair(group=index) for index in range(5)]).rates(np.ones(5))["interval"]
    assert alone == pytest.approx([0.025 ** (1 / 5), 1])
    assert Tally([pair()] * 5).rates(np.ones(5))["interval"] is None


def test_one_lucky_motion_is_no_proof_of_a_lead():
    lead = Tally([pair(group=index) for index in range(8)]).lead(np.ones(8), np.arange(8) > 0)
    assert lead["lead"] == 0.125
    assert lead["lead_interval"][0] < 0


def test_baselines_agreement_calibration_and_mistakes():
    diagnostics = {GOOD: np.full(len(DIAGNOSTICS), 0.1), BAD: np.full(len(DIAGNOSTICS), 0.9)}
    comparisons = [
        *[pair("b", split="train", group=9)] * 5,
        pair("a", votes=("a", "a", "b")),
        pair("a", votes=("a", "a", "both_good"), pair_id=1),
        pair("b", clips=(BAD, GOOD), pair_id=2),
        pair("both_good"),
    ]
    report = validate(comparisons, np.array([0.1, -1.0, 5.0]), diagnostics)
    rates = {name: baseline["align_rate"] for name, baseline in report["baselines"].items()}
    assert (rates["mpjpe"], rates["contact_accuracy"], rates["logistic"]) == (1, 0, 0)
    assert (report["pairs"], report["align_rate"]) == (3, pytest.approx(1 / 3))
    # Leaving out either `a` of a, a, b leaves a draw; leaving out the `b` leaves two against it.
    assert report["agreement"]["align_rate"] == pytest.approx((1 / 3 + 1) / 2)
    assert [mistake["pair_id"] for mistake in report["mistakes"]] == [2, 1]
    assert [band["align_rate"] for band in report["calibration"]] == [1, 0, 0]


@pytest.mark.parametrize("judge", JUDGES)
def test_every_judge_minds_jitter_falls_and_early_ends(judge):
    steady, shaky, falling = make_rollout(), make_rollout(noise=0.15), make_rollout(fall_at=50)
    assert utility(steady, judge) > max(
        utility(each, judge) for each in (shaky, falling, steady.window(0, 200))
    )
    assert utility(steady.window(100, 200), judge) < utility(falling, judge)


def test_judges_are_noisy_only_on_close_calls():
    rng = Random(0)
    assert {noisy_verdict(2, 0, rng) for _ in range(200)} == {"a"}
    assert {noisy_verdict(1, 1, rng) for _ in range(200)} == {"a", "b", "both_good"}
    assert {noisy_verdict(-1, -1, rng) for _ in range(200)} == {"a", "b", "both_bad"}


@pytest.mark.parametrize(("motions", "more"), [(10, "motions"), (150, "labels")])
def test_adding_what_a_report_asks_for_gives_the_interval_that_it_promised(motions, more):
    rng = np.random.default_rng(0)

    def study(motions, pairs):
        test = [pair(group=index % motions) for index in range(pairs)]
        return test, np.where(rng.random(pairs) < 0.8, 1, -1)

    needed = still_needed(*study(motions, 300))
    assert (needed["labels"] is None) == (more == "motions")
    if more == "motions":
        test, gaps = study(motions + needed["motions"], 300 + needed["labels_on_new_motions"])
    else:
        test, gaps = study(motions, 300 + needed["labels"])
    low, high = Tally(test).rates(hits(test, gaps))["interval"]
    assert (high - low) / 2 == pytest.approx(0.03, abs=0.01)
    assert still_needed(*study(400, 4000))["motions"] == 0
