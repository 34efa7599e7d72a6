import math

import numpy as np
import pytest

from annotate.uncertain import information, most_informative


def test_disagreement_informs_but_certainty_and_shared_doubt_do_not():
    assert information(np.array([[30, -30], [30, 30], [0, 0]])) == pytest.approx(
        [math.log(2), 0, 0], abs=1e-9
    )


def test_picks_spread_over_clips():
    worth, clips = np.array([1.0, 0.9, 0.6, 0.0]), ["ab", "ac", "de", "fg"]
    assert most_informative(worth, clips, 2) == [0, 2]
    assert most_informative(worth, clips, 9) == [0, 2, 1, 3]
