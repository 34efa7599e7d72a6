"""Disk use for an hour of motion, and what a study of the paper's size would take. The hour is generated."""

import os
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from rollouts.g1 import FPS
from tests.support import make_rollout, run, save_rollout

HOUR = 3600 * FPS
PAPER_HOURS, PAPER_TRACKERS, PAPER_PAIRS = 153, 4, 12_000
SIMULATED = {"qvel": 35, "action": 29, "motor_target": 29, "foot_contact": 2, "foot_force": 6}
VIDEOS = 8


def sizes(folder, pattern="*"):
    return [path.stat().st_size for path in folder.rglob(pattern) if path.is_file()]


with TemporaryDirectory() as name:
    folder, hour = Path(name), make_rollout(frames=HOUR)
    signals = {signal: np.ones((HOUR, width)) for signal, width in SIMULATED.items()}
    for kind, rollout in {"poses": hour, "all that simulate records": replace(hour, signals=signals)}.items():
        file, began = save_rollout(rollout, folder), time.perf_counter()
        run("add", file, "-w", folder / kind)
        seconds, size = time.perf_counter() - began, sum(sizes(folder / kind))
        whole = size * PAPER_HOURS * PAPER_TRACKERS / 1e9
        print(
            f"An hour with {kind}: {size / 1e6:.0f} MB, added in {seconds:.1f} s; the paper's {whole:.0f} GB"
        )

    study = folder / "real"
    run("add", Path(os.environ["HUMANSCORE_TEST_DATA"]) / "rollouts", "-w", study)
    for step in (
        ["pair"],
        ["judge"],
        ["train", "--labels=scripted", "--set=epochs=1"],
        ["render", "--limit", VIDEOS],
    ):
        run(*step, "-w", study)
    video, features = max(sizes(study / "videos", "*.mp4")), max(sizes(study / "features"))
    print(f"Largest of {VIDEOS} videos: {video / 1e3:.0f} KB; the paper's {video * PAPER_PAIRS / 1e9:.1f} GB")
    print(
        f"A window's features: {features / 1e3:.0f} KB; the paper's {features * 2 * PAPER_PAIRS / 1e9:.1f} GB"
    )
