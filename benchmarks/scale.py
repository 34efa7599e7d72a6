"""Every command and page on 100,000 generated rollouts and 120,000 scripted labels, and on a tenth.

    python benchmarks/scale.py [FOLDER] [--rollouts N]

The motions are sums of sines and the labels come from a script: they measure cost, and nothing else.
It takes about half an hour and 8 GB of disk on 2 cores. Generated files in FOLDER are kept for another run.
"""

import argparse
import csv
import os
import shutil
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from random import Random

import numpy as np
import psutil
from joblib import Parallel, delayed
from scale_pages import time_pages

from db.pairs import pair_details
from db.workspace import Workspace
from humanscore.jobs.runs import command
from rollouts.g1 import FAMILIES
from tests.support import make_rollout

TRACKERS = {"steady": 0.002, "fair": 0.005, "wobbly": 0.01, "shaky": 0.03}
FRAMES, LABELS_PER_ROLLOUT, ANNOTATORS = 50, 1.2, 20


def write_motion(folder, seed):
    for tracker, noise in TRACKERS.items():
        falls = Random(f"{seed}{tracker}").random() < 4 * noise
        rollout = make_rollout(seed, FRAMES, tracker, noise, fall_at=30 if falls else None)
        path = folder / tracker / FAMILIES[seed % 4] / f"{rollout.motion}.npz"
        path.parent.mkdir(parents=True, exist_ok=True)
        np.savez(path, fps=50, **rollout.arrays)


def write_labels(study, path, count):
    """A table of scripted labels that favour the steadier tracker. A fifth of the pairs get two."""
    rng = Random(0)
    with Workspace(study).read() as connection, path.open("w", newline="") as file:
        pairs = connection.execute(pair_details()).all()
        table = csv.writer(file)
        table.writerow(["motion", "start_frame", "left", "right", "choice", "annotator"])
        labelled = round(count / LABELS_PER_ROLLOUT)
        for index in range(count):
            pair = pairs[index % labelled]
            better = "left" if TRACKERS[pair.tracker_a] < TRACKERS[pair.tracker_b] else "right"
            choice = better if rng.random() < 0.8 else rng.choice(["left", "right", "both_good", "both_bad"])
            script = f"script-{(index % labelled + index // labelled) % ANNOTATORS}"
            table.writerow([pair.motion, pair.start_frame, pair.tracker_a, pair.tracker_b, choice, script])


def cost(arguments, study):
    """Seconds, and the peak MB of the command with its workers."""
    environment, peak = os.environ | {"HUMANSCORE_WORKSPACE": str(study)}, 0
    began = time.perf_counter()
    process = psutil.Popen(command(*arguments), stdout=subprocess.DEVNULL, env=environment)
    while process.returncode is None:
        with suppress(psutil.NoSuchProcess):
            family = (process, *process.children(recursive=True))
            peak = max(peak, sum(member.memory_info().rss for member in family))
        with suppress(psutil.TimeoutExpired):
            process.wait(0.05 if time.perf_counter() - began < 3 else 0.5)
    assert process.returncode == 0, arguments
    return time.perf_counter() - began, peak / 1e6


def time_commands(folder, rollouts):
    files, work = folder / "rollouts", folder / "work"
    if not (folder / "generated").exists():
        Parallel(-1)(delayed(write_motion)(files, seed) for seed in range(rollouts // len(TRACKERS)))
        (folder / "generated").touch()
    shutil.rmtree(work, ignore_errors=True)
    study, late, scripted = work / "study", work / "late", ("--labels", "scripted")
    write_motion(late, rollouts)
    steps = {
        "add": ["add", files],
        "add, 4 more": ["add", late],
        "pair": ["pair", "--count", round(rollouts * 1.4)],
        "pair, 100 more": ["pair", "--count", 100],
        "import": ["import", work / "labels.csv", "--origin", "scripted"],
        "--help": ["--help"],
        "status": ["status"],
        "invite": ["invite", "someone"],
        "render --limit 2": ["render", "--limit", 2],
        "judge --count 100": ["judge", "--count", 100],
        "export, Parquet": ["export", work / "labels.parquet", *scripted],
        "export, CSV by pair": ["export", work / "pairs.csv", "--by", "pair", *scripted],
        "export, hf": ["export", work / "hf", "--format", "hf", *scripted],
        "import, hf again": ["import", work / "hf"],
        "train, 1 epoch": ["train", "--set", "epochs=1", *scripted],
        "report": ["report"],
        "pair, 100 uncertain": ["pair", "--count", 100, "--strategy", "uncertain"],
        "leaderboard, scoring": ["leaderboard"],
        "leaderboard, scored": ["leaderboard"],
        "score, a tracker's Daily": ["score", files / "fair/Daily"],
        "metrics, a tracker's Daily": ["metrics", files / "fair/Daily"],
        "ablate": ["ablate"],
        "calibrate, a tracker's Daily": ["calibrate", files / "fair/Daily"],
        "backup": ["backup", work / "backup"],
        "restore": ["restore", work / "backup", "-w", work / "restored"],
        "benchmark": ["benchmark", "motion_001"],
    }
    costs = {}
    for name, arguments in steps.items():
        if name == "import":
            write_labels(study, work / "labels.csv", round(rollouts * LABELS_PER_ROLLOUT))
        costs[name] = cost(arguments, study)
        print(f"{rollouts:,} rollouts, {name}: {costs[name][0]:.2f} s, {costs[name][1]:.0f} MB", flush=True)
    for copy in ("hf", "backup", "restored"):
        shutil.rmtree(work / copy)
    return costs, Workspace(study)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder", nargs="?", type=Path, default=Path(tempfile.gettempdir(), "humanscore-scale")
    )
    parser.add_argument("--rollouts", type=int, default=100_000)
    options = parser.parse_args()
    sizes = (options.rollouts // 10, options.rollouts)
    (small, small_study), (large, large_study) = (time_commands(options.folder / str(n), n) for n in sizes)
    print(f"\n| Command | s at {sizes[0]:,} | s at {sizes[1]:,} | Growth | MB | MB |")
    for name, (seconds, memory) in large.items():
        times = f"{small[name][0]:.1f} | {seconds:.1f} | {seconds / small[name][0]:.1f}"
        print(f"| {name} | {times} | {small[name][1]:.0f} | {memory:.0f} |")
    small_pages, large_pages = time_pages(small_study), time_pages(large_study)
    print(f"\n| Page | Warm s at {sizes[0]:,} | Warm s at {sizes[1]:,} | First s at {sizes[1]:,} |")
    for name, (first, warm) in large_pages.items():
        print(f"| {name} | {small_pages[name][1]:.2f} | {warm:.2f} | {first:.2f} |")


if __name__ == "__main__":
    main()
