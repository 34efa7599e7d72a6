"""A whole study on the Booster K1, by the commands, with nothing but its MJCF, a policy and a motion."""

import json
from pathlib import Path

import numpy as np
import pytest

import humanscore
from tests.render.pictures import decoded

VARIANTS = {"plain": [], "noisy": ["--noise", 0.15], "late": ["--delay", 40, "--friction", 0.3]}


@pytest.mark.usefixtures("brief_training")
def test_from_simulate_to_a_leaderboard(real_data, tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    k1 = real_data / "robots/k1"
    robot = ["--robot", k1 / "K1_22dof.xml"]
    dance = humanscore.read_motion(k1 / "dance.npz", humanscore.ReadOptions(robot=robot[1])).qpos
    Path("motions/Dance").mkdir(parents=True)
    for part in range(10):
        np.savez(f"motions/Dance/part_{part}.npz", qpos=dance[120 * part + 60 :][:50], fps=50)

    simulate = [
        "simulate",
        "motions",
        "--tracker",
        "exported",
        "--policy",
        k1,
        "--out",
        "rollouts",
        "--jobs",
        1,
    ]
    assert "the robot g1 lacks: AAHead_yaw" in cli(*simulate, ok=False).stderr
    for name, conditions in VARIANTS.items():
        cli(*simulate, *robot, "--name", name, *conditions)
    assert "Added 30 rollouts" in cli("add", "rollouts", *robot).stdout

    cli("pair")  # From here on the workspace knows its robot.
    cli("render", "--limit", 1, "--jobs", 1)
    (video,) = Path("humanscore-workspace").rglob("*.mp4")
    _, frames = decoded(video)
    assert len(frames) == 50
    assert not np.array_equal(frames[0], frames[-1])

    assert "30 scripted labels" in cli("judge").stdout
    cli("train", "--labels", "scripted", "--set", "epochs=3")
    board = json.loads(cli("leaderboard", "--json").stdout)
    assert board["robot"] == "k1"
    assert {tracker["tracker"] for tracker in board["trackers"]} == set(VARIANTS)
    scores = {
        name: np.mean(
            [each["humanscore"] for each in json.loads(cli("score", f"rollouts/{name}", "--json").stdout)]
        )
        for name in ("plain", "noisy")
    }
    assert scores["plain"] > scores["noisy"]
