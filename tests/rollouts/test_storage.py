from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rollouts.clips import Clip, store
from rollouts.utils.atomic import atomic_path
from rollouts.utils.errors import HumanScoreError
from tests.support import make_rollout


@given(st.integers(1, 40), st.integers(0, 60), st.integers(1, 60))
def test_a_clip_holds_exactly_its_frames(tmp_path, recorded, start, length):
    whole = make_rollout(frames=40)
    count = np.arange(80, dtype=np.float32).reshape(40, 2)
    signals = {"foot_force": count[:recorded], "ref_foot_contact": count}
    rollout = replace(whole, qpos=whole.qpos[:recorded], signals=signals)
    clip = Clip(store(rollout, tmp_path), start, start + length).load()
    held = [min(frame, 39) for frame in range(start, start + length)]
    np.testing.assert_array_equal(clip.qpos, rollout.qpos[start : start + length])
    np.testing.assert_array_equal(clip.signals["foot_force"], count[:recorded][start : start + length])
    np.testing.assert_array_equal(clip.ref_qpos, whole.ref_qpos[held])
    np.testing.assert_array_equal(clip.signals["ref_foot_contact"], count[held])


def test_a_damaged_stored_rollout_is_named_and_storing_it_again_repairs_it(tmp_path):
    path = store(make_rollout(), tmp_path)
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(HumanScoreError, match="humanscore add"):
        Clip(path, 0, 100).load()
    assert Clip(store(make_rollout(), tmp_path), 0, 100).load().content_id == path.stem


@pytest.mark.parametrize("folder", [False, True])
def test_a_target_is_replaced_whole_or_left_alone(tmp_path, folder):
    target = tmp_path / "out"

    def write(text, fail=False):
        with atomic_path(target) as partial:
            if folder:
                partial.mkdir()
            (partial / text if folder else partial).write_text(text)
            if fail:
                raise KeyboardInterrupt

    def content():
        assert [path.name for path in tmp_path.iterdir()] == ["out"]
        return [path.read_text() for path in (target.iterdir() if folder else [target])]

    write("first")
    with pytest.raises(KeyboardInterrupt):
        write("second", fail=True)
    assert content() == ["first"]
    write("third")
    assert content() == ["third"]
