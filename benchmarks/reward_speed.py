"""The speed and memory of scoring and of the reward, beside the released network's forward pass.

    HUMANSCORE_TEST_DATA=... python benchmarks/reward_speed.py [--device cuda] [--model FILE] [PART...]

The parts are module, stream, files and memory. The first run also trains a model, which is not timed.
"""

import argparse
import resource
import time
from pathlib import Path

import numpy as np
import torch
from model_speed import CORES, median_seconds, released_network
from reward_study import ROLLOUTS, default_model

import humanscore
from rm.stream import RewardStream
from rollouts.files import find_rollouts, read_rollout
from rollouts.g1 import WINDOW
from rollouts.windows import windows


def real_windows(count: int, device: str) -> list[torch.Tensor]:
    rollouts = [read_rollout(path) for path in find_rollouts([ROLLOUTS / "wbc"])]
    whole = [rollout.window(0, WINDOW).arrays for rollout in rollouts if rollout.recorded >= WINDOW]
    rows = torch.arange(count) % len(whole)
    return [
        torch.tensor(np.stack([each[name] for each in whole]))[rows].to(device)
        for name in ("qpos", "ref_qpos")
    ]


def module(model: Path, device: str, released: float) -> None:
    reward = humanscore.load_model(model).module().to(device)
    for count in (1, 64, 4096):
        poses = real_windows(count, device)
        rate = count / median_seconds(lambda poses=poses: reward(*poses).cpu(), 3 if count > 64 else 10)
        print(f"Module, {count:,} windows of 5 s: {rate:,.0f} a second, {rate / released:.1f} times released")
    qpos, ref_qpos = real_windows(256, device)
    seconds = median_seconds(
        lambda: torch.autograd.grad(reward(qpos.requires_grad_(), ref_qpos).sum(), qpos)[0].cpu(), 2
    )
    print(f"Module with gradients: {len(qpos) / seconds:,.0f} windows a second")


def stream(model: Path, device: str, _released: float) -> None:
    reward = humanscore.load_model(model).module().to(device)
    for count in (64, 4096):
        (qpos, ref_qpos), fed = real_windows(count, device), RewardStream(reward, count)
        reset = torch.zeros(count, dtype=torch.bool, device=device)

        def feed(
            fed: RewardStream = fed, poses: tuple = (qpos, ref_qpos), reset: torch.Tensor = reset
        ) -> None:
            for frame in range(50):
                fed.step(*(each[:, frame] for each in poses), reset)
            reset.cpu()

        step, ask = median_seconds(feed, 3) / 50, median_seconds(lambda fed=fed: fed.reward().cpu(), 3)
        print(f"Stream, {count:,} environments: a step {1e3 * step:.2f} ms, a reward {1e3 * ask:.0f} ms")


def files(model: Path, _device: str, released: float) -> None:
    paths = find_rollouts([ROLLOUTS])
    count = sum(len(windows(read_rollout(path).frames)) for path in paths)
    rate = count / median_seconds(lambda: humanscore.score(paths, model, jobs=CORES), 2)
    print(f"score, {count:,} windows in {len(paths):,} files: {rate:.0f}/s, {rate / released:.1f} x released")


def memory(model: Path) -> None:
    """Peak memory only grows, so this part goes first. The rows are views of one, and take no room."""
    reward, poses = humanscore.load_model(model).module(), real_windows(1, "cpu")
    for count in (1, 64, 8192):
        began = time.perf_counter()
        reward(*(each.expand(count, -1, -1) for each in poses))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"Peak memory after {count:,} windows: {peak:.0f} MB ({time.perf_counter() - began:.1f} s)")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--model", type=Path)
    arguments = parser.parse_args()
    torch.set_num_threads(CORES)
    file, wanted = (
        arguments.model or default_model(),
        arguments.parts or ["memory", "module", "stream", "files"],
    )
    if "memory" in wanted:
        memory(file)
    network = released_network().eval().to(arguments.device)
    batch = torch.randn(16, WINDOW, 539, device=arguments.device)
    with torch.inference_mode():
        baseline = len(batch) / median_seconds(lambda: network(batch).cpu(), 10)
    print(f"The released network's forward pass alone: {baseline:.0f} windows a second")
    for part in (module, stream, files):
        if part.__name__ in wanted:
            part(file, arguments.device, baseline)
