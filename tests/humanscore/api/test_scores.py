"""Scoring and exporting a model file from Python."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import gymnasium
import mujoco
import numpy as np
import onnxruntime
import pytest
import torch

import humanscore
import rm
from rm.export import PORTABLE_FILES
from rm.features.skeleton import skeleton_of
from rm.model import save_model
from rollouts.robots import load_robot
from rollouts.robots.mjcf import bare_model
from rollouts.rollout import Rollout
from rollouts.utils.errors import HumanScoreError
from tests.rm.models import driven, random_model
from tests.support import SOAK, make_rollout, save_rollout, unavailable

EXAMPLES = Path(rm.__file__).parents[1] / "examples"
TORCH_AND_ITS_NEEDS = "torch torchgen safetensors typing_extensions sympy mpmath networkx jinja2 markupsafe"
LENGTHS = (1, 37, 250, 620)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    save_model(random_model(), path := tmp_path_factory.mktemp("model") / "model.safetensors")
    return path


@pytest.fixture(scope="module")
def folder(model):
    return humanscore.export_model(model, model.with_name("humanscore_reward")).path


def standing(name):
    robot, rng = load_robot(name), np.random.default_rng(0)
    reference = np.tile(bare_model(robot).qpos0, (60, 1)).astype(np.float32)
    qpos = reference.copy()
    qpos[:, 7:] += rng.normal(0, 0.01, qpos[:, 7:].shape)
    return Rollout(qpos, reference, robot=robot)


def test_scores_come_typed_with_flags_notes_and_refusals(model, tmp_path, capsys):
    honest = make_rollout()
    floating = honest.arrays | {"qpos": honest.qpos + 0.1 * np.eye(36)[2], "fps": 50}
    state, threads = torch.get_rng_state(), torch.get_num_threads()
    torch.set_num_threads(3)
    result = humanscore.score([save_rollout(honest, tmp_path), floating, honest.arrays], model)
    assert torch.get_num_threads() == 3 and torch.equal(state, torch.get_rng_state())
    torch.set_num_threads(threads)
    assert capsys.readouterr() == ("", "")
    table = result.to_pandas()
    assert table.humanscore[0] == pytest.approx(
        humanscore.load_model(model).score(honest).humanscore, abs=1e-3
    )
    assert table["flags"][1][0] == {"kind": "floats", "start": 0, "end": 100} and not table["flags"][0]
    assert str(result.refused[0]).startswith("rollout 3: The arrays do not state their frame rate")
    assert "floats 0.0-2.0 s" in str(result) and "scripted labels" in str(result)
    assert "<svg" in humanscore.score(honest, model, timeline=True)._repr_html_()


def test_without_a_model_score_says_how_to_get_one(study, tmp_path, cli):
    assert "best.pt" in cli("score", tmp_path / "rollouts", "-w", tmp_path / "nowhere", ok=False).stderr
    with pytest.raises(HumanScoreError, match=r"study.train\(\).*best.pt.*model=FILE"):
        humanscore.Study(study).score(tmp_path / "rollouts")


def test_another_robot_is_refused_by_name_or_scored_with_a_warning(model, tmp_path):
    rollout = standing("h1")
    (refused,) = humanscore.score(rollout, model).refused
    assert "for the robot h1, but the model is for g1. any_robot=" in str(refused)
    result = humanscore.score(rollout, model, any_robot=True)
    assert result.warnings == ["The model learnt from the robot g1, and was not validated on h1."]
    with pytest.warns(UserWarning, match="not validated on h1"):
        module = humanscore.load_model(model).module("h1")
    found = module(torch.tensor(rollout.qpos)[None], torch.tensor(rollout.ref_qpos)[None]).item()
    assert found == pytest.approx(result.scores[0].humanscore, abs=0.01)

    save_model(
        replace(random_model(), skeleton=skeleton_of(rollout.robot)), own := tmp_path / "h1.safetensors"
    )
    assert humanscore.load_model(own).score(rollout.arrays | {"fps": 50}).humanscore == pytest.approx(
        found, abs=0.01
    )
    assert humanscore.load_model(own).module().joints == rollout.robot.joints
    assert "for the robot g1, but the model is for h1" in str(humanscore.score(make_rollout(), own))


@pytest.mark.parametrize("forces", [False, *[True] * SOAK])
def test_onnx_gives_the_scores_for_any_batch_and_length(forces, tmp_path, cli):
    save_model(random_model(forces=forces), model := tmp_path / "model.safetensors")
    assert "scripted" in cli("export-model", tmp_path / "reward.onnx", "--model", model).stdout
    session, scorer = onnxruntime.InferenceSession(tmp_path / "reward.onnx"), humanscore.load_model(model)
    assert session.get_modelmeta().custom_metadata_map["robot"] == "g1"
    for rows, frames in enumerate(LENGTHS, 1):
        rollouts = [driven(make_rollout(seed, frames, "wobbly", fall_at=300)) for seed in range(rows)]
        inputs = {name: np.stack([each.arrays[name] for each in rollouts]) for name in ("qpos", "ref_qpos")}
        inputs |= (
            {"foot_force": np.stack([r.signals["foot_force"][:, ::3] for r in rollouts])} if forces else {}
        )
        expected = [score.humanscore for score in scorer.score_batch(rollouts)]
        assert session.run(["humanscore"], inputs)[0] == pytest.approx(expected, abs=0.1)
    inputs["qpos"][0, 400, 9] = np.nan
    assert session.run(None, inputs)[0] == pytest.approx([100 / (1 + np.e**5), *expected[1:]], abs=0.1)


def test_an_export_replaces_nothing_and_can_be_imported(model, folder):
    with pytest.raises(HumanScoreError, match="already there"):
        humanscore.export_model(model, folder)
    for name in ("my-reward", "class", "torch", "json"):
        with pytest.raises(HumanScoreError, match="could not import"):
            humanscore.export_model(model, folder.with_name(name))


def test_the_folder_stands_alone_beside_numpy_1(model, folder, tmp_path):
    for name in PORTABLE_FILES:
        assert (folder / name).read_bytes() == (Path(rm.__file__).parent / name).read_bytes()
    packages = tmp_path / "packages"
    install = "install --quiet --no-compile --only-binary :all: numpy==1.26.4 --target"
    if subprocess.run([sys.executable, "-m", "pip", *install.split(), packages], check=False).returncode:
        unavailable("pip could not fetch NumPy 1.26")
    for name in TORCH_AND_ITS_NEEDS.split():
        origin = Path(find_spec(name).origin)
        source = origin.parent if origin.stem == "__init__" else origin
        (packages / source.name).symlink_to(source)
    rollouts = [make_rollout(frames, frames, "wobbly", fall_at=300) for frames in LENGTHS]
    for number, rollout in enumerate(rollouts):
        np.savez(tmp_path / f"{number}.npz", **rollout.arrays)
    script = f"""
import sys
sys.path += [{str(packages)!r}, {str(folder.parent)!r}]
import importlib.util, numpy, torch, humanscore_reward
assert numpy.__version__ == "1.26.4"
assert not any(map(importlib.util.find_spec, ["humanscore", "rm", "rollouts", "mujoco", "scipy"]))
reward, files = humanscore_reward.load(), [numpy.load(f"{{n}}.npz") for n in range({len(rollouts)})]
print([reward(*(torch.from_numpy(file[key])[None] for key in ("qpos", "ref_qpos"))).item() for file in files])
"""
    printed = subprocess.check_output([sys.executable, "-I", "-S", "-c", script], cwd=tmp_path)
    expected = [score.humanscore for score in humanscore.score(rollouts, model).scores]
    assert json.loads(printed) == pytest.approx(expected, abs=0.1)


class Waving(gymnasium.Env):
    """The G1 in MuJoCo, driven by its model's own position motors."""

    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (36,), np.float64)
    action_space = gymnasium.spaces.Box(-4, 4, (29,))

    def __init__(self):
        self.model, self.reference = bare_model(), make_rollout().ref_qpos
        self.data = mujoco.MjData(self.model)

    def reset(self, *, seed=None, options=None):
        mujoco.mj_resetData(self.model, self.data)
        self.data.qpos, self.frame = self.reference[0], 0
        return self.data.qpos.copy(), {}

    def step(self, action):
        self.data.ctrl, self.frame = action, self.frame + 1
        mujoco.mj_step(self.model, self.data, round(0.02 / self.model.opt.timestep))
        return self.data.qpos.copy(), 1.0, False, False, {}


def test_the_gymnasium_example_adds_the_score_of_the_episode(model, folder, monkeypatch):
    monkeypatch.syspath_prepend(folder.parent)
    monkeypatch.syspath_prepend(EXAMPLES)
    from gymnasium_reward import HumanScoreReward

    with pytest.warns(UserWarning, match="scripted labels"):
        env = HumanScoreReward(Waving(), lambda env: (env.data.qpos, env.reference[env.frame]), 2, caution=0)
    for _ in range(2):
        poses, reference = [env.reset()[0]], env.unwrapped.reference[:15]
        for pose in reference[1:]:
            qpos, reward, *_, info = env.step(pose[7:])
            poses.append(qpos)
        episode = torch.tensor(np.float32([[poses], [reference]]))
        expected = humanscore.load_model(model).module()(*episode, strict=True).item() / 100
        assert (reward, info["humanscore"]) == pytest.approx((1 + 2 * expected, expected), abs=1e-3)


@pytest.mark.soak_only
def test_the_mjlab_example_runs_in_an_environment_of_its_own(folder, real_data, tmp_path):
    """HUMANSCORE_TEST_MJLAB may name the Python of an environment that has mjlab and safetensors already."""
    if not (python := os.environ.get("HUMANSCORE_TEST_MJLAB")):
        subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
        python, same_torch = tmp_path / "venv/bin/python", f"torch=={torch.__version__.partition('+')[0]}"
        for wanted in ([same_torch], [same_torch, "mjlab==1.6.1", "safetensors"]):
            subprocess.run([python, "-m", "pip", "install", "--quiet", *wanted], check=True)
    shutil.copytree(folder, tmp_path / folder.name)
    script, motion = shutil.copy(EXAMPLES / "mjlab_reward.py", tmp_path), "motions/mjlab-layout/B_Fence2.npz"
    printed = subprocess.check_output([python, "-E", script, real_data / motion], cwd=tmp_path, text=True)
    rewards = np.array(
        [line.split()[1:] for line in printed.splitlines() if line.startswith("HumanScore")], float
    )
    assert rewards.shape == (30, 4) and (rewards >= 0).all() and (rewards <= 1).all()
    assert np.ptp(rewards[3]) > 0
