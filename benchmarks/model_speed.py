"""The time and memory of training, against the released recipe in plain torch layers.

    HUMANSCORE_TEST_DATA=... python benchmarks/model_speed.py [large] [small] [paper]

The first run also simulates the study and caches its features, which is not timed. Labels are scripted.
"""

import json
import math
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from itertools import combinations
from random import Random
from tempfile import TemporaryFile

import torch
from model_study import CACHE, copy_study, scratch_study
from torch import nn

from db.pairs import NewPair, candidates, ensure_pairs
from db.workspace import Workspace
from humanscore.jobs.runs import command
from humanscore.study.labelling.scripted_labels import add_scripted_labels
from humanscore.study.models.training_data import prepared_features, training_data
from humanscore.study.pairs import add_balanced_pairs
from rm.features.cache import View
from rm.features.tokens import choose_recipe
from rm.settings import PRESETS
from rm.training.comparisons import clips_of
from rollouts.g1 import WINDOW

LARGE, SMALL, CORES = 12_000, 500, 2


def released_network() -> nn.Module:
    layer = nn.TransformerEncoderLayer(256, 8, 1024, 0.1, "gelu", batch_first=True, norm_first=True)
    encoder = nn.TransformerEncoder(layer, 4, nn.LayerNorm(256), enable_nested_tensor=False)
    mean_over_time = nn.Sequential(nn.AdaptiveAvgPool2d((1, 256)), nn.Flatten())
    head = [nn.Linear(256, 128), nn.GELU(), nn.Linear(128, 64), nn.GELU(), nn.Linear(64, 1)]
    return nn.Sequential(nn.Linear(539, 256), nn.LayerNorm(256), encoder, mean_over_time, *head)


def median_seconds(work: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats + 1):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return statistics.median(times[1:])


def released_step_seconds() -> float:
    network, batch = released_network(), torch.randn(16, WINDOW, 539)
    optimiser = torch.optim.AdamW(network.parameters(), 1e-4, weight_decay=1e-5)

    def step() -> None:
        chosen, rejected = network(batch).chunk(2)
        nn.functional.softplus(rejected - chosen).mean().backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimiser.step()
        optimiser.zero_grad()

    return median_seconds(step, 5)


def timed(*arguments: object) -> tuple[float, float, dict]:
    """Seconds, peak GB and JSON of a whole command."""
    began, line = time.perf_counter(), command(*map(str, arguments), "--json")
    with (
        TemporaryFile() as warnings,
        subprocess.Popen(line, stdout=subprocess.PIPE, stderr=warnings) as process,
    ):
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            warnings.seek(0)
            sys.exit(warnings.read().decode())
    return time.perf_counter() - began, usage.ru_maxrss * 1024 / 1e9, json.loads(output)


def large_study() -> Workspace:
    """Windows start anywhere, so that most pairs have clips of their own, as in a real study of that size."""
    folder = CACHE / "large"
    workspace = Workspace(folder) if folder.exists() else copy_study(folder)
    rng, pairs = Random(0), set()
    with workspace.write() as connection:
        rivals = [(a, b) for a, b in combinations(candidates(connection), 2) if a.motion_id == b.motion_id]
        while len(pairs) < LARGE:
            first, second = rng.choice(rivals)
            start = rng.randrange(max(first.frames - WINDOW, 0) + 30)
            pairs.add(NewPair(first, second, start, min(start + WINDOW, first.frames)))
        ensure_pairs(connection, sorted(pairs))
    add_scripted_labels(workspace)
    data = training_data(workspace, "scripted")
    recipe, clips = choose_recipe(PRESETS["fast"], forces=False), clips_of(data.comparisons)
    prepared_features(workspace, recipe, data.comparisons, map(View, clips))
    print(f"{len(data.comparisons):,} pairs of {len(clips):,} different clips, features cached")
    return workspace


def large() -> None:
    seconds, memory, report = timed("train", "--labels", "scripted", "-w", large_study().root)
    step, steps = released_step_seconds(), 20 * math.ceil(2 * report["labelled_pairs"]["train"] / 8)
    print(f"  trained and validated in {seconds:.0f} s (target 120) and {memory:.2f} GB (target 4)")
    logistic = report["baselines"]["logistic"]["align_rate"]
    print(f"  scripted align rate {report['align_rate']:.3f}, logistic {logistic:.3f}")
    print(
        f"  released: {steps:,} steps at {step:.2f} s = {step * steps / 3600:.1f} h: "
        f"ratio {step * steps / seconds:.0f}, target at least 150"
    )


def label(workspace: Workspace, pairs: int) -> None:
    add_balanced_pairs(workspace, pairs)
    add_scripted_labels(workspace)


def small() -> None:
    with scratch_study() as workspace:
        workspace.features.unlink()
        label(workspace, SMALL)
        cold, warm = (timed("train", "--labels", "scripted", "-w", workspace.root)[0] for _ in range(2))
    print(f"{SMALL} pairs: {warm:.1f} s with features cached, {cold:.1f} s without (target 20)")


def paper() -> None:
    with scratch_study() as workspace:
        label(workspace, 40)
        short = ("--set", "batch=16", "--set", "max_steps=2")
        _, memory, _ = timed(
            "train", "--preset", "paper", "--labels", "scripted", *short, "-w", workspace.root
        )
    print(f"paper: {memory:.2f} GB at peak over 2 steps of 2 accumulations of 8 pairs (target 8)")


if __name__ == "__main__":
    torch.set_num_threads(CORES)
    for part in (large, small, paper):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
