"""A HumanScore model as a reward, needing only torch and safetensors.

    reward = load("cuda")
    scores = reward(qpos, ref_qpos)             # batch x frames x pose, to a score from 0 to 100 each

    stream = RewardStream(reward, environments, joint_names=names, origins=origins)
    stream.step(qpos, ref_qpos, reset)          # environments x pose, at every step
    rewards = stream.reward()                   # from 0 to 1, as often as you like

`humanscore export-model FOLDER` copies this file there as `__init__.py`, beside the weights.
"""

import json
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from warnings import warn

import torch
from safetensors import safe_open

from .features.encoder import Encoder
from .features.kinematics import Skeleton
from .network import network_with
from .reward import Reward, Scale
from .stream import RewardStream

__all__ = ["Reward", "RewardStream", "load"]

WEIGHTS = "reward.safetensors"


def load(device: str | torch.device = "cpu") -> Reward:
    """The reward whose weights lie beside this file. It warns of whatever limits trust in the model."""
    with safe_open(str(Path(__file__).with_name(WEIGHTS)), framework="pt") as file:
        about = json.loads(file.metadata()["reward"])
        tensors = {name: file.get_tensor(name) for name in list(file.keys())}
    for note in about["notes"]:
        warn(note, stacklevel=2)
    settings: Any = SimpleNamespace(**about["settings"])
    encoder = Encoder(
        Skeleton(**about["skeleton"]), about["signals"], settings.token_frames, about["version"]
    )
    return Reward(encoder, network_with(settings, tensors), Scale(**about["scale"])).to(device)
