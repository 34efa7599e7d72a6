"""Models for tests. Whatever holds for one with random weights holds by construction, not by training."""

from dataclasses import replace

import numpy as np
import torch

import humanscore
from humanscore.study.demo import BUNDLED_ROLLOUTS
from rm.calibration import Calibration
from rm.features.tokens import choose_recipe, layout
from rm.model import Model
from rm.network import RewardNetwork
from rm.settings import preset_settings
from tests.support import make_rollout

SMALL = {"width": 16, "layers": 1, "heads": 2, "feedforward": 16}


def driven(rollout):
    """The rollout with generated forces, actions and motor targets."""
    rng, frames = np.random.default_rng(0), rollout.recorded
    signals = {
        "foot_force": rng.uniform(0, 300, (frames, 6)),
        "action": rng.normal(size=(frames, 29)),
        "motor_target": rollout.ref_qpos[:frames, 7:],
    }
    return replace(rollout, signals={name: values.astype(np.float32) for name, values in signals.items()})


def taught_model(folder):
    """The file of a default model, from the `smoothness` judge's labels of the bundled rollouts."""
    with humanscore.Study(folder) as study:
        study.add(BUNDLED_ROLLOUTS)
        study.pair()
        study.judge("smoothness")
        return study.train(labels="scripted", settings={"curve_points": 0}).saved


def random_model(preset="fast", forces=False, version=None):
    settings = preset_settings(preset, SMALL | {"dropout": 0.0})
    recipe = choose_recipe(settings, forces=forces)
    recipe = replace(recipe, version=version or recipe.version)
    columns = layout(driven(make_rollout()), recipe)
    torch.manual_seed(0)
    network = RewardNetwork(settings, len(columns.odd))
    network.odd.copy_(torch.tensor(columns.odd))
    if network.fault_path is not None:
        network.fault_path.fault.copy_(torch.tensor(columns.having("fault")))
    if network.guard is not None:
        network.guard.alarm.copy_(torch.tensor(columns.having("alarm")))
        network.guard.toll.copy_(torch.tensor(columns.having("toll")))
        network.guard.floor.fill_(-20.0)
        network.guard.median.fill_(-10.0)
        network.guard.slope.fill_(1.0)
    for parameter in network.members.parameters():
        torch.nn.init.normal_(parameter, std=0.4)
    return Model(network, recipe, Calibration(-10.0, 10.0, lowest=-60.0), "scripted", ("walk",))
