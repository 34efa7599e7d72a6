from dataclasses import replace

import numpy as np
import pytest

from rollouts.files import find_rollouts, read_rollout
from rollouts.flag_kinds import Flag, describe_flags
from rollouts.flags import find_flags
from tests.support import make_rollout

FRAMES = np.arange(250)
HOP = np.maximum(0.25 - 4.9 * ((FRAMES - 120) / 50) ** 2, 0)


def moved(qpos, change, axis=2):
    return qpos + np.outer(np.broadcast_to(change, len(qpos)), np.eye(36)[axis])


@pytest.fixture(params=[0, 0.1, -0.05], ids=["level", "floating reference", "sunk reference"])
def honest(request):
    rollout = make_rollout(frames=250)
    return replace(rollout, ref_qpos=moved(rollout.ref_qpos, request.param))


def test_each_fault_is_flagged_in_its_frames(honest):
    def flags(qpos):
        return find_flags(replace(honest, qpos=qpos))

    between = (FRAMES >= 100) & (FRAMES < 180)
    assert flags(honest.qpos) == ()
    assert Flag("floats", 100, 180) in flags(moved(honest.qpos, 0.1 * between))
    assert flags(moved(honest.qpos, 0.1)) == (Flag("floats", 0, 250),)
    assert flags(moved(honest.qpos, -0.08)) == (Flag("sinks", 0, 250),)
    assert flags(moved(honest.qpos, 0.3 * (FRAMES >= 70), axis=1)) == (Flag("jumps", 70, 71),)
    (hop,) = flags(moved(honest.qpos, HOP))
    assert hop.kind == "jumps" and 105 < hop.start < 120 < hop.end < 135
    assert flags(honest.qpos[np.zeros(250, int)]) == (Flag("still", 0, 250),)


def test_what_the_reference_asks_for_is_not_flagged(honest):
    late_jump = replace(
        honest, qpos=moved(honest.qpos, np.roll(HOP, 10)), ref_qpos=moved(honest.ref_qpos, HOP)
    )
    standing = replace(honest, qpos=honest.qpos[FRAMES * 0], ref_qpos=honest.ref_qpos[FRAMES * 0])
    step = np.clip((FRAMES - 100) / 20, 0, 1) * 0.3
    climbing = replace(honest, qpos=moved(honest.qpos, step), ref_qpos=moved(honest.ref_qpos, step))
    assert [find_flags(each) for each in (late_jump, standing, climbing)] == [(), (), ()]


def test_falls_and_short_rollouts_are_not_flagged(honest):
    assert not {flag.kind for flag in find_flags(make_rollout(frames=250, fall_at=60))} & {"still", "floats"}
    assert not any(find_flags(replace(honest, qpos=honest.qpos[:count])) for count in (0, 1, 2, 3, 30))


def test_real_rollouts_raise_few_false_alarms(real_data):
    flags = [find_flags(read_rollout(path)) for path in find_rollouts([real_data / "rollouts"])]
    assert {flag.kind for each in flags for flag in each} <= {"jumps"}
    assert sum(map(bool, flags)) <= 0.02 * len(flags)


def test_flags_are_told_in_seconds():
    flags = [Flag("still", 0, 120), Flag("jumps", 155, 156)]
    assert describe_flags(flags) == "does not move 0.0-2.4 s, jumps 3.1-3.2 s"
