import json
from pathlib import PosixPath

import numpy as np
import pytest
import torch
from torch import nn

from rm.scoring import load_model
from rollouts.files import find_rollouts, read_rollout
from rollouts.released import RELEASED_KEYS, released_arrays
from rollouts.utils.errors import HumanScoreError
from tests.rm.models import driven
from tests.support import make_rollout

KEYS = RELEASED_KEYS[:21]


def test_scores_match_the_authors_scorer(real_data, cli):
    folder = real_data / "humantracker"
    rows = json.loads(
        cli("score", folder / "rollouts", "--model", folder / "tiny_checkpoint.pt", "--json").stdout
    )
    assert len(rows) == 6
    for row in rows:
        meta = json.loads(PosixPath(row["file"]).with_suffix(".meta.json").read_text())
        assert row["humanscore"] == pytest.approx(100 * meta["metrics"]["score"], abs=1e-4)


def test_plain_rollouts_score_close_to_their_recorded_layout(real_data):
    scorer = load_model(real_data / "humantracker" / "tiny_checkpoint.pt")
    plain = ("qpos", "ref_qpos", "qvel", "foot_contact", "foot_force", "action", "motor_target")
    for file in find_rollouts([real_data / "humantracker" / "rollouts"]):
        arrays = {name: values for name, values in read_rollout(file).arrays.items() if name in plain}
        assert scorer.score(arrays | {"fps": 50}).humanscore == pytest.approx(
            scorer.score(file).humanscore, abs=0.05
        )


def plain_layers():
    torch.manual_seed(0)
    layer = nn.TransformerEncoderLayer(8, 2, 16, 0.0, "gelu", batch_first=True, norm_first=True)
    head = [
        nn.Linear(8, 4),
        nn.GELU(),
        nn.Identity(),
        nn.Linear(4, 2),
        nn.GELU(),
        nn.Identity(),
        nn.Linear(2, 1),
    ]
    return nn.ModuleDict(
        {
            "feature_proj": nn.Sequential(nn.Linear(539, 8), nn.LayerNorm(8)),
            "transformer": nn.TransformerEncoder(layer, 2, nn.LayerNorm(8), enable_nested_tensor=False),
            "reward_head": nn.Sequential(*head),
        }
    )


def save_checkpoint(path, **arguments):
    sizes = {"d_model": 8, "nhead": 2, "num_layers": 2, "dim_feedforward": 16, "data_dir": PosixPath("data")}
    dataset = {"feature_keys": tuple(KEYS), "feature_dim": 539, "seq_len": 250}
    torch.save({"model": plain_layers().state_dict(), "args": sizes | arguments, "dataset": dataset}, path)
    return path


def test_a_checkpoint_scores_as_plain_torch_layers_do_and_ignores_missing_frames(tmp_path):
    rollout, layers = driven(make_rollout(frames=60)), plain_layers()
    columns = torch.from_numpy(np.hstack(list(released_arrays(rollout, KEYS).values())))
    angle = np.arange(60)[:, None] / 10_000 ** (np.arange(8) // 2 / 4)
    positions = torch.tensor(np.where(np.arange(8) % 2, np.cos(angle), np.sin(angle))).float()
    states = layers["transformer"]((layers["feature_proj"](columns) + positions)[None])
    expected = 100 * layers["reward_head"](states.mean(dim=1)).sigmoid().item()

    scorer = load_model(save_checkpoint(tmp_path / "best.pt"))
    longer = rollout.window(0, 300).arrays | {"fps": 50}
    assert scorer.score(rollout.arrays | {"fps": 50}).humanscore == pytest.approx(expected, abs=1e-4)
    assert scorer.score(longer).humanscore == pytest.approx(expected, abs=1e-4)
    assert (scorer.score(longer).coverage, scorer.label_origin) == (0.2, "unknown")


def test_pickled_code_is_not_run(tmp_path):
    class Touches:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    with pytest.raises(HumanScoreError, match=r"best\.pt.*could run code"):
        load_model(save_checkpoint(tmp_path / "best.pt", extra=Touches()))
    assert not (tmp_path / "ran").exists()


def test_other_recipes_are_refused_rather_than_scored_wrongly(tmp_path):
    with pytest.raises(HumanScoreError, match="pooling is 'cls'"):
        load_model(save_checkpoint(tmp_path / "best.pt", pooling="cls"))
    torch.save([1, 2], tmp_path / "list.pt")
    with pytest.raises(HumanScoreError, match="not a HumanScore model"):
        load_model(tmp_path / "list.pt")
