"""A released model gives the scores that the release which trained it gave.

Each learnt from scripted labels of the bundled rollouts. Never save one or its scores again. The model of
format 2 is in format-0007.zip.
"""

import json
from pathlib import Path

import pytest
import torch

import humanscore
from humanscore.study.demo import BUNDLED_ROLLOUTS
from rm.features.tokens import FORMAT

MODELS = sorted(Path(__file__).parent.glob("model-*.safetensors"))


def test_the_current_format_has_been_frozen():
    assert MODELS[-1].stem == f"model-{FORMAT}"


@pytest.mark.parametrize("file", MODELS, ids=lambda file: file.stem)
def test_score_and_the_module_give_a_released_models_scores(file):
    model = humanscore.load_model(file)
    expected, module = json.loads(file.with_suffix(".json").read_text()), model.module()
    for name, score in expected.items():
        rollout = humanscore.read_rollout(BUNDLED_ROLLOUTS / name)
        arrays = {key: torch.tensor(values)[None] for key, values in rollout.arrays.items()}
        force = arrays["foot_force"][..., :: arrays["foot_force"].shape[2] // 2]
        found = module(arrays["qpos"], arrays["ref_qpos"], foot_force=force).item()
        assert [model.score(rollout).humanscore, found] == pytest.approx([score] * 2, abs=0.01), name
