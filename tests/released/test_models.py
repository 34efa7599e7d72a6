"""A released model gives the scores that the release which trained it gave.

Each learnt from scripted labels of the bundled rollouts. Never save one or its scores again. The model of
format 2 is in format-0007.zip.
"""

import json
import shutil
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

import humanscore
from humanscore.study.demo import BUNDLED_ROLLOUTS
from rm.features.tokens import FORMAT
from rm.model import read_model, save_model

MODELS = sorted(Path(__file__).parent.glob("model-*.safetensors"))


def test_the_current_format_has_been_frozen():
    assert MODELS[-1].stem == f"model-{FORMAT}"


def test_a_model_of_format_2_is_saved_again_with_the_same_tensors(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format-0007.zip"), tmp_path)
    (file,) = tmp_path.glob("workspace/models/*.safetensors")
    save_model(read_model(file), again := tmp_path / "again.safetensors")
    torch.testing.assert_close(load_file(again), load_file(file))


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
