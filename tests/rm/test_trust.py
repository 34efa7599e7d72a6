"""What is said of a model, from the figures of its report."""

import pytest

from rm.trust import Trust


@pytest.mark.parametrize(
    ("right_of", "said"),
    [
        ([(2, 2)], "may be no better"),
        ([(2, 3)], "may be no better"),
        ([(1, 3)], "is no better"),
        ([(56, 100)], "is no better"),
        ([(20, 40), (1, 1), (1, 1)], "may be no better"),
        ([(38, 40), (19, 20), (0, 1)], ""),
        ([(80, 100)], ""),
    ],
)
def test_a_small_test_or_family_is_told_from_a_bad_model(right_of, said):
    rights, sizes = zip(*right_of, strict=True)
    report = {
        "families": {family: {"pairs": size} for family, size in enumerate(sizes)},
        "align_rate": sum(right / size for right, size in right_of) / len(sizes),
        "pooled": sum(rights) / sum(sizes),
        "pairs": sum(sizes),
        "baselines": {},
    }
    assert [said in note for note in Trust.of(report, []).notes("human")] == [True] * bool(said)
