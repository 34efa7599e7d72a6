"""A folder of checkpoints, and its curve."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import humanscore
from rollouts.simulation.checkpoints import find_checkpoints
from rollouts.simulation.tracker import TrackerSource
from tests.humanscore.api.test_simulate import save_motion

TRACKER = """
class Biased:
    kp, kd = 300, 8

    def __init__(self, reference, policy):
        bias, *unable = policy.read_text().split()
        assert reference.name not in unable
        self.joints = reference.qpos[:, 7:].copy()
        self.joints[:, [19, 26]] += float(bias)  # The wrists' roll, which upsets nothing.

    def step(self, frame, qpos, qvel):
        return self.joints[frame], self.joints[frame]
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("biased.py").write_text(TRACKER)
    save_checkpoints({"model_500.txt": "1", "model_1000.txt": "0.5", "model_20000.txt": "0", "best.txt": "0"})
    for seed in range(2):
        save_motion(Path(f"motions/Daily/sway_{seed}.npz"), seed, frames=20 + 10 * seed)


def save_checkpoints(files, folder="run"):
    for name, text in files.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text(text)


def simulate(**options):
    return humanscore.simulate(
        "motions", tracker="biased.py:Biased", policy="run", out="out", jobs=1, **options
    )


def test_the_command_gives_a_table_json_and_a_chart(cli):
    line = [
        "simulate",
        "motions",
        "--tracker",
        "biased.py:Biased",
        "--policy",
        "run",
        "--out",
        "out",
        "--jobs",
        1,
    ]
    printed = cli(*line, "--plot", "curve.png")
    assert "best.txt: left out" in printed.stderr
    assert printed.stdout.index(" 500 ") < printed.stdout.index("1,000") < printed.stdout.index("20,000")
    assert "Protocol: paper. Robot: g1. 2 motions: sway_0, sway_1." in printed.stdout
    assert Image.open("curve.png").width > 1000

    save_checkpoints({"model_30000.txt": "0"})
    found = json.loads(cli(*line, "--json").stdout)
    points = found["curve"]["checkpoints"]
    assert (found["simulated"], found["kept"]) == (2, 6)
    assert [point["step"] for point in points] == [500, 1000, 20000, 30000]
    for point in points:
        files = [np.load(file) for file in Path("out", point["tracker"]).rglob("*.npz")]
        errors = np.vstack([file["qpos"] - file["ref_qpos"] for file in files])[:, 7:]
        assert point["figures"]["mpjpe"] == pytest.approx(np.abs(errors).mean(), rel=1e-4)
        assert point["figures"]["succ"] == 100
    assert points[0]["figures"]["mpjpe"] > points[1]["figures"]["mpjpe"] > points[2]["figures"]["mpjpe"]


def test_a_motion_that_one_checkpoint_lacks_counts_for_none():
    save_checkpoints({"model_1000.txt": "0 sway_1"})
    result = simulate()
    table = result.to_pandas().set_index("step")
    assert (len(result.refused), result.curve.motions) == (1, ["sway_0"])
    assert "lacks them: sway_1" in str(result)
    assert table.mpjpe[1000] == table.mpjpe[20000]


def test_repeats_do_not_narrow_an_interval():
    once, thrice = (simulate(repeats=repeats).curve.checkpoints[-1].intervals["succ"] for repeats in (1, 3))
    assert once == pytest.approx(thrice)
    assert once[0] < 30


def test_a_model_adds_its_score(real_data):
    model = real_data / "humantracker/tiny_checkpoint.pt"
    last = simulate(model=model).curve.checkpoints[-1]
    scores = [each.humanscore for each in humanscore.score("out/Biased_20000", model, jobs=1).scores]
    assert last.figures["humanscore"] == pytest.approx(np.average(scores, weights=[20, 30]))


@pytest.mark.parametrize(
    ("names", "steps"),
    [
        (["twist2_1017_25k.onnx", "twist2_1017_7.5k.onnx"], [7500, 25000]),
        (["0/policy.onnx", "1M/policy.onnx"], [0, 1_000_000]),
        (["g1_100_v2.onnx", "g1_20_v2.onnx", "model_7.pt", "g1_20_v2.onnx.data"], [20, 100]),
        (["epoch=2-step=900-seed=1.pt", "epoch=1-step=450-seed=2.pt"], [450, 900]),
        (["policy_10_0.31.onnx", "policy_5_0.52.onnx"], [5, 10]),
        (["exported/policy.onnx", "model_500.pt", "model_1000.pt"], [None]),
    ],
)
def test_steps_are_read_from_names_as_trainers_write_them(names, steps):
    save_checkpoints(dict.fromkeys(names, ""), "named")
    assert list(find_checkpoints(TrackerSource.parse("exported", Path("named"))).trackers) == steps


@pytest.mark.parametrize(
    "names", [["first.onnx", "last.onnx"], ["a_1.onnx", "b_1.onnx"], ["a_1.onnx", "b.onnx"]]
)
def test_policies_that_no_steps_tell_apart_are_refused(names):
    save_checkpoints(dict.fromkeys(names, ""), "named")
    with pytest.raises(humanscore.HumanScoreError, match="training step"):
        find_checkpoints(TrackerSource.parse("exported", Path("named")))


def test_what_would_stop_the_curve_is_refused_before_simulating():
    for options in ({"plot": "curve.doc"}, {"model": "gone.safetensors"}, {"protocol": "ours"}):
        with pytest.raises(humanscore.HumanScoreError, match=next(iter(options.values()))):
            simulate(**options)
    assert not Path("out").exists()
