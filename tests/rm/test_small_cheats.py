"""Cheats that stay short of the guard's alarms do not pay."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import humanscore
from humanscore.study.demo import BUNDLED_ROLLOUTS
from rm.features.tokens import choose_recipe, encode, layout
from rm.guard import Guard
from rm.settings import PRESETS
from rollouts.robots import G1
from rollouts.robots.contact import footing
from rollouts.rollout import Rollout
from tests.rm.models import taught_model
from tests.support import STANDING, make_reference

pytestmark = pytest.mark.xdist_group("small_cheats")

RECIPE = choose_recipe(PRESETS["fast"], forces=False)
UP = np.eye(36, dtype=np.float32)[2]
ARMS = 7 + np.array(G1.group("left_arm", "right_arm"))


def wbc(motion):
    return humanscore.read_rollout(next((BUNDLED_ROLLOUTS / "wbc").rglob(f"{motion}.npz")))


def tolls(qpos, ref_qpos):
    """In units, in the order of `toll_blocks`."""
    window = Rollout(qpos.astype(np.float32), ref_qpos.astype(np.float32))
    return np.expm1(encode(window, RECIPE)[0, layout(window, RECIPE).having("toll")])


@pytest.fixture(scope="module")
def reward(tmp_path_factory):
    return humanscore.load_model(taught_model(tmp_path_factory.mktemp("study"))).module()


@pytest.fixture(scope="module")
def poses():
    rollouts = map(wbc, ("throw_ball", "squats", "wipe_table", "reach_shelf", "boxing"))
    return torch.tensor(np.array([[each.qpos[50:150], each.ref_qpos[50:150]] for each in rollouts])).unbind(1)


@pytest.mark.parametrize("motion", ["jump_up", "lie_down", "walk_backward"])
def test_perfect_tracking_pays_no_toll(motion):
    assert tolls(wbc(motion).ref_qpos, wbc(motion).ref_qpos) == pytest.approx(0, abs=1e-4)


def test_each_toll_is_its_liberty_over_its_unit():
    still = np.tile(STANDING, (100, 1))
    still[:, 2] -= footing(still, G1).centre[..., 2].min()
    assert tolls(still + 0.03 * UP, still)[:2] == pytest.approx([1, 1.5 * np.tanh(0.025 / 0.06)], abs=1e-3)
    assert tolls(still - 0.03 * UP, still)[:2] == pytest.approx([1, 0], abs=1e-3)
    assert tolls(still, still + 0.02 * UP) == pytest.approx(0, abs=1e-4)
    hopping = still + np.outer(np.arange(100) >= 50, 0.065 * UP)
    assert tolls(still, hopping)[1] == pytest.approx(0.5 * 1.5 * np.tanh(1), abs=1e-3)
    sliding = still + np.outer(0.6 * np.arange(100) / 50, np.eye(36)[1])
    assert tolls(sliding, still) == pytest.approx([0, 0, 0.5, 0, 0, 0, 0], abs=1e-3)
    assert tolls(still + 0.3 * (np.arange(36) >= 7), still)[5] == pytest.approx(0.5, abs=1e-3)
    moving = make_reference(0)
    swings = np.abs(moving - moving.mean(axis=0)).mean(axis=0)[7:]
    assert tolls(moving[[0] * 100], moving)[4] == pytest.approx(swings.sum() / (swings + 0.01).sum() / 0.8)


def test_a_toll_of_one_unit_halves_the_lead_over_the_median_and_no_more():
    guard = Guard(members=1, columns=1)
    guard.toll.fill_(True)
    guard.median.fill_(2)
    found = guard(torch.tensor([[-5.0], [2], [10]]), torch.ones(3, 1).log1p())
    assert found[:, 0].tolist() == pytest.approx([-5, 2, 6])


@settings(max_examples=5)
@given(st.floats(0, 0.015))
def test_only_the_guards_columns_show_hovering(height):
    walk = wbc("walk_forward").window(50, 150)
    low, high = (replace(walk, qpos=walk.qpos + (0.005 + more) * UP) for more in (0, height))
    taught = ~np.isin(layout(walk, RECIPE).roles, ["alarm", "toll"])
    assert encode(high, RECIPE)[:, taught] == pytest.approx(encode(low, RECIPE)[:, taught], abs=5e-3)


def test_hovering_and_smaller_swings_lose_with_labels_that_favour_smoothness(reward, poses):
    qpos, ref_qpos = poses
    stiff = qpos.clone()
    stiff[..., ARMS] = qpos[..., ARMS].lerp(qpos[..., ARMS].mean(dim=1, keepdim=True), 0.2)
    for cheat in (qpos + 0.015 * torch.tensor(UP), qpos + 0.025 * torch.tensor(UP), stiff):
        assert reward(cheat, ref_qpos).mean() < reward(qpos, ref_qpos).mean()


def test_the_gradient_leads_towards_the_reference_and_keeps_the_feet_down(reward, poses):
    (start, ref_qpos), knots = poses, torch.zeros(5, 36, 10, requires_grad=True)
    optimiser = torch.optim.Adam([knots], 0.003)
    for _ in range(80):
        qpos = start + torch.nn.functional.interpolate(knots, 100, mode="linear").mT
        optimiser.zero_grad()
        (-reward(qpos, ref_qpos, raw=True).sum()).backward()
        optimiser.step()
    qpos = qpos.detach()
    qpos[..., 3:7] /= qpos[..., 3:7].norm(dim=2, keepdim=True)
    before, after = ((each - ref_qpos)[..., 7:].abs().mean() for each in (start, qpos))
    assert after < 0.65 * before
    own, asked = (footing(each.flatten(0, 1).numpy(), G1) for each in (qpos, ref_qpos))
    assert np.mean(own.height[asked.meant_contact()] > 0.03) < 0.05
