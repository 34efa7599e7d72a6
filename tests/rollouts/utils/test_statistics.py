import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest, ttest_rel

from rollouts.utils.statistics import Sums, holm_factors, paired, share_interval
from tests.coverage import KINDS, covered


@pytest.mark.parametrize("kind", KINDS)
def test_intervals_hold_the_truth(kind):
    shares = [share for groups in (2, 6, 40) for share in covered(KINDS[kind], 600, groups)]
    assert 0.92 <= min(shares) < 0.995


@given(st.integers(0, 30), st.integers(0, 30))
def test_counts_get_the_exact_binomial_interval(hits, misses):
    found = share_interval(np.arange(hits + misses) < hits)
    assert found == (
        pytest.approx(binomtest(hits, hits + misses).proportion_ci()) if hits + misses > 1 else None
    )


@given(st.integers(0, 99))
def test_a_paired_test_is_near_students_and_agrees_with_its_interval(seed):
    rng = np.random.default_rng(seed)
    second = rng.lognormal(0, 1, 200)
    first = second + rng.normal(0.01, 0.1, 200)
    found = paired(Sums.of(first), Sums.of(second))
    assert np.log(found.p) == pytest.approx(np.log(ttest_rel(first, second).pvalue), rel=0.12, abs=0.02)
    assert np.abs(found.bounds(found.p)).min() == pytest.approx(0, abs=1e-9)
    assert paired(Sums.of(second), Sums.of(first)).p == pytest.approx(found.p)


def test_holms_correction_by_hand():
    p = np.array([0.04, np.nan, 0.01, 0.03, 0.005])
    assert p * holm_factors(p) == pytest.approx([0.06, np.nan, 0.03, 0.06, 0.02], nan_ok=True)
