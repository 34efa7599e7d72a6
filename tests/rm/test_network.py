import math
from dataclasses import asdict

import numpy as np
import pytest
import torch

from rm.features.tokens import choose_recipe, encode, layout
from rm.inference import padded, window_rewards
from rm.settings import PRESETS, preset_settings
from rm.training.losses import pair_loss, soft_target
from rollouts.utils.errors import HumanScoreError
from tests.rm.models import driven, random_model
from tests.support import make_rollout


@pytest.mark.parametrize("preset", PRESETS)
def test_lengths_score_alike_alone_and_in_a_batch_with_finite_gradients(preset):
    model, lengths = random_model(preset), [1, 4, 37, 250]
    network = model.network
    windows = [encode(driven(make_rollout(length, length)), model.recipe) for length in lengths]
    alone = np.vstack(
        [window_rewards(network, [tokens], [n]) for tokens, n in zip(windows, lengths, strict=True)]
    )
    assert np.ptp(alone[:, 0]) > 1e-3
    assert window_rewards(network, windows, lengths) == pytest.approx(alone, abs=1e-4)

    tokens, frames = padded(network, windows, lengths)
    for row, real in zip(tokens, windows, strict=True):
        row[len(real) :] = torch.nan
    rewards = network.train()(tokens, frames)
    rewards.sum().backward()
    assert rewards.detach().numpy() == pytest.approx(alone, abs=1e-4)
    assert all(parameter.grad.isfinite().all() for parameter in network.parameters())


@pytest.mark.parametrize("preset", PRESETS)
def test_leaving_a_signal_out_drops_exactly_its_columns(preset):
    window, settings = driven(make_rollout()), PRESETS[preset]
    full = choose_recipe(settings, forces=True, future_reference=True)
    columns = layout(window, full).signals
    for signal in full.signals:
        less = choose_recipe(settings, forces=True, future_reference=True, without=[signal])
        kept = np.array([signal not in column for column in columns])
        assert not kept.all()
        assert np.array_equal(encode(window, less), encode(window, full)[:, kept])


def test_the_released_recipe_reads_539_columns():
    recipe = choose_recipe(PRESETS["released"], forces=True)
    assert encode(driven(make_rollout()), recipe).shape == (100, 539)


def test_presets_hold_the_published_values():
    paper = {"width": 1024, "layers": 5, "heads": 2, "feedforward": 1024, "dropout": 0.05}
    paper |= {"learning_rate": 1e-5, "weight_decay": 1e-5, "batch": 128, "epochs": 4, "pooling": "mean"}
    released = {"width": 256, "layers": 4, "heads": 8, "feedforward": 1024, "dropout": 0.1, "margin": 0}
    released |= {"learning_rate": 1e-4, "warmup": 0.1, "clip": 1, "batch": 8, "epochs": 20, "mirror": True}
    assert paper.items() <= asdict(PRESETS["paper"]).items()
    assert released.items() <= asdict(PRESETS["released"]).items()


def test_settings_are_read_as_typed():
    settings = preset_settings("fast", {" Learning-Rate": "1e-2", "mirror": "True", "epochs": "3"})
    assert (settings.learning_rate, settings.mirror, settings.epochs) == (0.01, True, 3)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"depth": "3"}, "No setting is called 'depth'.*layers"),
        ({"epochs": "0"}, "epochs is '0'.*greater than or equal to 1"),
        ({"epochs": "2.5"}, "epochs is '2.5'.*integer"),
        ({"learning_rate": "nan"}, "learning_rate is 'nan'"),
        ({"pooling": "first"}, r"'mean' or 'mean\+max'"),
        ({"heads": "5"}, "multiple of heads"),
        ({"inputs": "paper"}, "fault_path=false"),
    ],
)
def test_bad_settings_are_named(overrides, message):
    with pytest.raises(HumanScoreError, match=message):
        preset_settings("fast", overrides)


def loss(a, b, verdicts, settings):
    target = torch.tensor([soft_target(verdicts, settings)])
    return pair_loss(torch.tensor([[a]]), torch.tensor([[b]]), target, settings).item()


def surprise(log_odds):
    return -math.log(1 / (1 + math.exp(-log_odds)))


def test_losses_match_their_formulas():
    paper = preset_settings("paper", {"margin": 0.5, "tie_weight": 2, "anchor_weight": 3})
    assert loss(2.0, 0.5, ["a"], paper) == pytest.approx(surprise(1.0))
    assert loss(2.0, 0.5, ["b"], paper) == pytest.approx(loss(0.5, 2.0, ["a"], paper))
    assert loss(2.0, 0.5, ["similar"], paper) == pytest.approx(2 * 1.5)
    assert loss(2.0, 0.5, ["both_good"], paper) == pytest.approx(2 * 1.5 + 3 * surprise(1.25))
    assert loss(2.0, 0.5, ["both_bad"], paper) == pytest.approx(2 * 1.5 + 3 * surprise(-1.25))
    even = (surprise(1.5) + surprise(-1.5)) / 2
    assert loss(2.0, 0.5, ["both_good"], PRESETS["released"]) == pytest.approx(even)


def test_several_labels_make_one_soft_target():
    verdicts = ["a", "a", "b", "both_bad", "cannot_compare"]
    assert soft_target(verdicts, PRESETS["fast"]) == [0.5, 0.25, 0, 0.25, 0]
    assert soft_target(verdicts, PRESETS["released"]) == pytest.approx([2 / 3, 1 / 3, 0, 0, 0])
    assert soft_target(["cannot_compare"], PRESETS["fast"]) is None
    assert soft_target(["both_bad"], PRESETS["released"]) is None
