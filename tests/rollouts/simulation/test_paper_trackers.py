"""GMT, SONIC and Humanoid-GPT, against what the authors' code fed stand-in networks."""

import json
import shutil

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import humanscore
from rollouts.files import read_rollout
from rollouts.simulation import Reference
from rollouts.simulation.checkpoints import find_checkpoints
from rollouts.simulation.tracker import TrackerSource
from tests.support import make_reference

FOLDERS = {"gmt": "gmt", "sonic": "sonic", "sonic-1.1": "sonic", "humanoid-gpt": "humanoid-gpt"}


@pytest.fixture
def paper(real_data):
    return real_data / "policies/paper"


def watched_tracker(folder, ref_qpos):
    """The tracker, and a dict that gets the last input of each of its networks."""
    (source,) = find_checkpoints(TrackerSource.parse(FOLDERS[folder.name], folder)).trackers.values()
    with source.loaded() as make_tracker:
        tracker, inputs = make_tracker(Reference(ref_qpos.astype(float))), {}
    for attribute, key in (("policy", "input"), ("encoder", "encoder_input"), ("decoder", "decoder_input")):
        if network := getattr(tracker, attribute, None):
            setattr(tracker, attribute, lambda x, k=key, run=network: inputs.update({k: x.copy()}) or run(x))
    return tracker, inputs


@pytest.mark.parametrize("recording", ["steps.npz", "steps-turned.npz"])
@pytest.mark.parametrize("folder", FOLDERS)
def test_inputs_actions_and_targets_are_the_recorded_ones(paper, folder, recording):
    steps = dict(np.load(paper / folder / recording))
    tracker, inputs = watched_tracker(paper / folder, steps["ref_qpos"])
    for row, frame in enumerate(steps["frame"]):
        action, target = tracker.step(
            frame, steps["qpos"][row].astype(float), steps["qvel"][row].astype(float)
        )
        assert set(inputs) == {key for key in steps if key.endswith("input")}
        for key, values in (inputs | {"action": action, "target": target}).items():
            assert np.abs(values - steps[key][row]).max() < 1e-4, (key, row)
    constants = json.loads((paper / folder / "constants.json").read_text())
    for name in ("kp", "kd", "torque_limit"):
        assert getattr(tracker, name) == pytest.approx(constants[name], abs=1e-4)


@pytest.mark.parametrize("folder", ["sonic", "sonic-1.1"])
def test_sonic_sees_the_same_whichever_way_the_reference_faces(paper, folder):
    steps = np.load(paper / folder / "steps-turned.npz")
    turned = steps["ref_qpos"].copy()
    rotation = Rotation.from_euler("z", 1.3) * Rotation.from_quat(turned[:, 3:7], scalar_first=True)
    turned[:, 3:7] = rotation.as_quat(scalar_first=True)
    tracker, inputs = watched_tracker(paper / folder, turned)
    for frame in range(5):
        tracker.step(frame, steps["qpos"][frame], steps["qvel"][frame])
        assert inputs["encoder_input"] == pytest.approx(steps["encoder_input"][frame], abs=1e-4)


def test_gmt_clips_the_action_in_its_target_alone(paper):
    steps = np.load(paper / "gmt/steps.npz")
    tracker, _ = watched_tracker(paper / "gmt", steps["ref_qpos"])
    tracker.policy = lambda _: np.full(23, 25.0)
    action, target = tracker.step(0, steps["qpos"][0], steps["qvel"][0])
    assert (action[0], target[0], target[19]) == (25, pytest.approx(-0.2 + 5), 0)


@pytest.mark.parametrize("folder", FOLDERS)
def test_each_runs_from_its_folder_in_the_authors_setup(paper, folder, tmp_path):
    np.savez(tmp_path / "sway.npz", qpos=make_reference(0, 20), fps=50)
    options = {"tracker": FOLDERS[folder], "policy": paper / folder, "out": tmp_path / "out"}
    result = humanscore.simulate(tmp_path / "sway.npz", setup="released", **options)
    assert read_rollout(result.files[0]).signals["action"].shape == (20, 23 if folder == "gmt" else 29)


def test_missing_or_foreign_weights_are_refused_by_name(paper, tmp_path):
    shutil.copy(paper / "sonic/model_encoder.onnx", tmp_path)
    for tracker, policy, message in [
        ("sonic", tmp_path, "model_decoder.onnx: no such file"),
        ("sonic", paper / "gmt/pretrained.pt", "give sonic the folder"),
        ("sonic", paper / "gmt", "holds no policy for sonic"),
        ("humanoid-gpt", paper / "sonic/model_decoder.onnx", "takes 994 inputs, but the tracker needs 136"),
        ("twist2", paper / "gmt/pretrained.pt", "does not run on 1432 inputs"),
    ]:
        with pytest.raises(humanscore.HumanScoreError, match=message):
            humanscore.simulate([], tracker=tracker, policy=policy, out=tmp_path)
