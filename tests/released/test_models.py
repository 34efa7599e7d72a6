"""A model of the first format gives the scores that the release which trained it gave.

It learnt from scripted labels of the bundled rollouts, forces included. Never save it or its scores again.
"""

import json
from pathlib import Path

import pytest
import torch

import humanscore
from humanscore.study.demo import BUNDLED_ROLLOUTS


def test_score_and_the_module_give_the_first_formats_scores():
    model = humanscore.load_model(Path(__file__).with_name("model-1.safetensors"))
    expected, module = json.loads(Path(__file__).with_name("model-1.json").read_text()), model.module()
    for name, score in expected.items():
        rollout = humanscore.read_rollout(BUNDLED_ROLLOUTS / name)
        arrays = {key: torch.tensor(values)[None] for key, values in rollout.arrays.items()}
        force = arrays["foot_force"][..., :: arrays["foot_force"].shape[2] // 2]
        found = module(arrays["qpos"], arrays["ref_qpos"], foot_force=force).item()
        assert [model.score(rollout).humanscore, found] == pytest.approx([score] * 2, abs=0.01), name
