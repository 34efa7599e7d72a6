"""The torch kinematics, the reward module and its stream."""

from functools import cache

import mujoco
import numpy as np
import pytest
import torch

from rm import reward as reward_module
from rm.features.encoder import Encoder
from rm.features.fast import Body
from rm.features.frames import Frames
from rm.features.skeleton import skeleton_of
from rm.scoring import Scorer
from rm.stream import RewardStream
from rollouts.robots import G1, load_robot
from rollouts.robots.mjcf import MENAGERIE, bare_model
from rollouts.utils.errors import HumanScoreError
from tests.rm.models import driven, random_model
from tests.support import SOAK, make_rollout

LOWEST = -60


@cache
def scorer(forces=False):
    return Scorer(random_model(forces=forces))


@cache
def reward():
    return scorer().module()


def batch(*rollouts):
    """Padded with NaN, which no row may read."""
    qpos, ref_qpos = torch.full((2, len(rollouts), max(each.frames for each in rollouts), 36), torch.nan)
    for row, each in enumerate(rollouts):
        qpos[row, : each.frames], ref_qpos[row, : each.frames] = map(torch.tensor, (each.qpos, each.ref_qpos))
    return qpos, ref_qpos, [each.frames for each in rollouts]


@pytest.mark.parametrize("name", ["g1", "h1", "t1", *[MENAGERIE / "robotis_op3/op3.xml"] * SOAK])
def test_the_kinematics_are_mujocos(name):
    robot, rng = load_robot(name), np.random.default_rng(0)
    model, qpos = bare_model(robot), rng.normal(size=(5, robot.qpos_width))
    qpos[:, :2] -= qpos[0, :2]
    encoder = Encoder(skeleton_of(robot), ["kinematics"], 10, 1)
    body = Body(torch.tensor(qpos)[None], encoder.skeleton, encoder.parts, Frames(torch.tensor([5]), 5))
    data = mujoco.MjData(model)
    data.qpos[7:] = 0
    mujoco.mj_kinematics(model, data)
    at_zero = data.body(robot.root).xmat.reshape(3, 3).T @ data.body(robot.torso).xmat.reshape(3, 3)

    def places(bodies, offsets):
        found = [
            data.body(b).xpos + data.body(b).xmat.reshape(3, 3) @ o
            for b, o in zip(bodies, offsets, strict=True)
        ]
        return np.array(found) / robot.scale

    for frame, pose in enumerate(qpos):
        data.qpos[:] = pose
        mujoco.mj_kinematics(model, data)
        points, turn = (
            places(robot.keypoints, robot.keypoint_offsets),
            data.body(robot.root).xmat.reshape(3, 3),
        )
        for ours, theirs in [
            (body.local, (points - points[0]) @ turn),
            (body.heights, points[:, 2]),
            (body.feet, places(robot.feet, robot.sole_centres)),
            (body.up[1], at_zero @ data.body(robot.torso).xmat[6:]),
        ]:
            assert ours[..., 0, frame].numpy() == pytest.approx(theirs, abs=2e-5)


@pytest.mark.parametrize("frames_a_pass", [250, 12_000])
def test_rows_of_any_length_score_as_they_do_alone(frames_a_pass, monkeypatch):
    monkeypatch.setattr(reward_module, "_CPU_FRAMES_A_PASS", frames_a_pass)
    rollouts = [make_rollout(n, n, "wobbly") for n in (1, 2, 3, 4, 37, 250, 251)]
    rollouts.append(make_rollout(frames=620, fall_at=400))
    alone = scorer().score_batch(rollouts)
    assert reward()(*batch(*rollouts)).tolist() == pytest.approx([s.humanscore for s in alone], abs=0.01)
    assert reward()(*batch(*rollouts), raw=True).tolist() == pytest.approx(
        [s.reward for s in alone], abs=5e-3
    )
    assert reward()(torch.ones(0, 9, 36), torch.ones(0, 9, 36)).shape == (0,)


def test_forces_are_taken_when_the_model_reads_them():
    rollout, module = driven(make_rollout()), scorer(forces=True).module()
    force = torch.tensor(rollout.signals["foot_force"][None, :, ::3])
    found = module(*batch(rollout), foot_force=force).item()
    assert found == pytest.approx(scorer(forces=True).score(rollout).humanscore, abs=0.01)
    with pytest.raises(ValueError, match="reads foot_force"):
        module(*batch(rollout))


@pytest.mark.parametrize("frames_a_pass", [250, 12_000])
def test_broken_rows_get_the_lowest_reward_and_all_gradients_are_finite(frames_a_pass, monkeypatch):
    monkeypatch.setattr(reward_module, "_CPU_FRAMES_A_PASS", frames_a_pass)
    qpos, ref_qpos, lengths = batch(*[make_rollout(frames=60, tracker="wobbly")] * 10)
    qpos[1] = ref_qpos[1]  # Perfect tracking,
    qpos[2] = ref_qpos[2] = ref_qpos[2, 0].clone()  # of a statue,
    qpos[3, :, 3:7] = torch.tensor([0.0, 1, 0, 0])  # and upside down, where no heading lies between the two.
    lengths[4] = 1
    sound = reward()(qpos, ref_qpos, lengths, raw=True)[:5]
    qpos[5, 59, 20], ref_qpos[6, 0, 2], qpos[7, 9, 0], qpos[8, 9, 3:7] = torch.nan, torch.inf, 1e30, 0
    lengths[9] = 0
    found = reward()(qpos.requires_grad_(), ref_qpos.requires_grad_(), lengths, raw=True)
    assert found[:5].tolist() == pytest.approx(sound.tolist(), abs=1e-4)
    assert found[5:].tolist() == [LOWEST] * 5
    assert (sound > LOWEST).all()
    (found + reward()(qpos, ref_qpos, lengths, caution=1)).sum().backward()
    assert qpos.grad.isfinite().all() and ref_qpos.grad.isfinite().all()
    assert qpos.grad[0].any() and not qpos.grad[5:].any()


def test_the_gradient_is_the_slope():
    qpos, ref_qpos, _ = batch(make_rollout(frames=60, tracker="shaky"))
    (gradient,) = torch.autograd.grad(reward()(qpos.requires_grad_(), ref_qpos, raw=True), qpos)
    step = (qpos - ref_qpos).detach() * 0.01
    rise = reward()(qpos + step, ref_qpos, raw=True) - reward()(qpos - step, ref_qpos, raw=True)
    assert rise.item() == pytest.approx(2 * (gradient * step).sum().item(), rel=0.05)


def test_nothing_is_copied_to_the_host():
    """A tensor on the meta device has no values, so reading one fails."""
    module, poses = scorer().module().to("meta"), torch.empty(3, 300, 36, device="meta", requires_grad=True)
    scores = module(poses, poses, torch.empty(3, dtype=torch.long, device="meta"), caution=1)
    assert (scores.shape, scores.device.type) == ((3,), "meta")
    stream = RewardStream(module, 3, origins=torch.empty(3, 3, device="meta"), fps=60)
    stream.step(poses[:, 0], poses[:, 1], torch.empty(3, dtype=torch.bool, device="meta"))
    assert stream.reward().device.type == "meta"


def test_double_precision_keeps_a_robot_far_from_the_origin_exact():
    qpos, ref_qpos, _ = batch(make_rollout())
    far = torch.eye(36, dtype=torch.float64)[0] * 1e5
    assert reward()(qpos + far, ref_qpos + far).item() == pytest.approx(
        reward()(qpos, ref_qpos).item(), abs=0.01
    )


def test_a_trainers_threads_and_mixed_precision_change_nothing(monkeypatch):
    monkeypatch.setattr(reward_module, "_CPU_FRAMES_A_PASS", 250)
    rows, threads = batch(*(make_rollout(seed) for seed in range(5))), torch.get_num_threads()
    expected = reward()(*rows).tolist()
    with torch.autocast("cpu"):
        assert reward()(*(each[:1] for each in rows)).item() == pytest.approx(expected[0], abs=0.01)
    torch.set_num_threads(3)
    with torch.inference_mode():
        assert reward()(*rows).tolist() == pytest.approx(expected, abs=0.01)
    assert torch.get_num_threads() == 3
    torch.set_num_threads(threads)


def test_a_stream_works_whatever_torchs_default_precision_and_mode():
    def rewarded(stream):
        for qpos, ref_qpos in zip(*(each[0, :20, None] for each in batch(make_rollout())[:2]), strict=True):
            stream.step(qpos, ref_qpos)
        return stream.reward(raw=True).item()

    module, expected = scorer().module, rewarded(RewardStream(reward(), 1, fps=60))
    torch.set_default_dtype(torch.float64)
    try:
        with torch.inference_mode():
            stream = RewardStream(module(), 1, fps=60, joint_names=np.array(G1.joints))
        assert rewarded(stream) == pytest.approx(expected, abs=0.01)
    finally:
        torch.set_default_dtype(torch.float32)


def test_misuse_is_explained():
    qpos, ref_qpos, _ = batch(make_rollout())
    for call, message in [
        (lambda: reward()(qpos[0], ref_qpos[0]), "batch x frames x 36"),
        (lambda: reward()(qpos, ref_qpos[:, 1:]), "like qpos"),
        (lambda: reward()(qpos.numpy(), ref_qpos), "tensors"),
        (lambda: reward()(qpos, ref_qpos, [5, 5]), "each of the 1 rows"),
        (lambda: scorer().module().half()(qpos, ref_qpos), "must itself stay"),
        (lambda: RewardStream(reward(), 2, joint_names=[]), "left_hip_pitch"),
        (lambda: RewardStream(reward(), 2).step(qpos[0, :2].numpy(), ref_qpos[0, :2]), "tensors"),
        (lambda: RewardStream(reward(), 2, joint_names=G1.joints[1:]), "left_hip_pitch"),
        (
            lambda: RewardStream(reward(), 2).step(qpos[0, :2], ref_qpos[0, :2], torch.tensor([0, 1])),
            "boolean",
        ),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    with pytest.raises(HumanScoreError, match="fast preset"):
        Scorer(random_model("paper")).module()


def test_a_stream_scores_each_environments_past_since_its_reset():
    qpos, ref_qpos, _ = batch(*(make_rollout(seed, 80, "wobbly") for seed in range(4)))
    order, origins = np.random.default_rng(0).permutation(29), torch.tensor([[0, 0, 0], [8, -6, 0.7]] * 2)
    names = [f"robot/{G1.joints[index]}_joint" for index in order] + ["finger"]
    stream = RewardStream(reward(), 4, joint_names=names, origins=origins, quat="xyzw", caution=0)

    def as_a_trainer_has_it(poses):
        return torch.cat([poses[:, :3] + origins, poses[:, [4, 5, 6, 3, *(7 + order), 0]]], dim=1)

    assert stream.reward(raw=True).tolist() == [LOWEST] * 4
    qpos[3, 59, 10], starts = torch.nan, torch.tensor([0, 79, 45, 60])
    for frame in range(80):
        stream.step(*(as_a_trainer_has_it(poses[:, frame]) for poses in (qpos, ref_qpos)), starts == frame)
    recent = [(qpos[[row], start:], ref_qpos[[row], start:]) for row, start in enumerate([30, 79, 45, 60])]
    expected = np.array([reward()(*each, strict=True).item() / 100 for each in recent])
    assert expected[0] == pytest.approx(reward()(*recent[0]).item() / 100) and 0 < expected[1] < 0.1
    assert stream.reward().tolist() == pytest.approx(expected, abs=1e-3)
    stream.reset([1])
    assert (stream.reward(raw=True) == LOWEST).tolist() == [False, True, False, False]


@pytest.mark.parametrize("fps", [30, 60, 200])
def test_a_stream_resamples_other_rates(fps):
    def poses(rate, lean):
        """A second of steady motion that ends at the same pose, with the quaternion's sign flipping."""
        time = torch.linspace(-1, 0, rate + 1)[:, None, None]
        moved = torch.tensor(make_rollout().qpos[0]) + lean * time * (torch.arange(36) > 6)
        moved[::2, :, 3:7] *= -1
        return moved

    found = []
    for rate in (50, fps):
        stream = RewardStream(reward(), 1, fps=rate, seconds=0.6)
        for qpos, ref_qpos in zip(poses(rate, 0.5), poses(rate, 0.3), strict=True):
            stream.step(qpos, ref_qpos)
        found.append(stream.reward(raw=True).item())
    assert found[1] == pytest.approx(found[0], abs=0.05)


def test_disagreement_is_charged_for():
    qpos, ref_qpos, _ = batch(make_rollout(frames=50))
    frames = torch.tensor([50])
    members = reward().network(reward().encoder(qpos, ref_qpos, frames), frames)[0]
    stream = RewardStream(reward(), 1, caution=2)
    for frame in range(50):
        stream.step(qpos[:, frame], ref_qpos[:, frame])
    assert members.std() > 0.1
    assert stream.reward(raw=True).item() == pytest.approx(
        (members.mean() - 2 * members.std()).item(), abs=1e-3
    )
    assert reward()(qpos, ref_qpos, raw=True, caution=1e6).item() == pytest.approx(LOWEST, abs=0.02)
