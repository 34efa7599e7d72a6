"""Time each reader at usual and ten times usual size, against the library call that only loads the file.

With HUMANSCORE_TEST_DATA the poses are a real dance, played forwards and backwards; otherwise they are the
demo's. Figures are the least CPU time of several runs.
"""

import os
import pickle
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

import humanscore
from rollouts.files import ReadOptions, find_rollouts, read_rollout, write_rollout
from rollouts.g1 import FPS, WINDOW
from rollouts.motions import read_motion
from rollouts.released import RELEASED_KEYS, released_arrays
from rollouts.robots.rotations import Array
from rollouts.rollout import Rollout

USUAL_FRAMES = 3000
WINDOWS_A_SECOND = 400
"""Twice the rate at which windows must be scored."""
FRAMES_A_SECOND = 50_000
"""An hour of motion in under four seconds."""
AT_60 = ReadOptions(fps=60)


def cpu_seconds(work: Callable[[], object], runs: int = 5) -> float:
    times = []
    for _ in range(runs):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def load_npz(path: Path) -> dict[str, Array]:
    with np.load(path) as file:
        return dict(file)


def load_pickle(path: Path) -> object:
    return pickle.loads(path.read_bytes())


def make_files(folder: Path, rollout: Rollout, frames: int) -> dict[str, Path]:
    """One file of each kind, `frames` long."""
    sweep = np.r_[np.arange(rollout.recorded), np.arange(rollout.recorded)[::-1]]
    qpos, reference = (poses[np.resize(sweep, frames)] for poses in (rollout.qpos, rollout.ref_qpos))
    kinds = (
        "CSV.csv",
        "Spreadsheet CSV.csv",
        "GMR.pkl",
        "mjlab.npz",
        "Plain rollout.npz",
        "HumanTracker.npz",
    )
    paths = {Path(name).stem: folder / name for name in kinds}
    np.savetxt(paths["CSV"], reference, fmt="%.6f", delimiter=",")
    paths["Spreadsheet CSV"].write_text(paths["CSV"].read_text().replace(",", ";").replace(".", ","))
    root = {"root_pos": reference[:, :3], "root_rot": reference[:, [4, 5, 6, 3]]}
    paths["GMR"].write_bytes(pickle.dumps({"fps": 60, "dof_pos": reference[:, 7:], **root}))
    bodies = np.repeat(reference[:, None, :7], 14, axis=1)
    np.savez(
        paths["mjlab"],
        fps=FPS,
        joint_pos=reference[:, 7:],
        body_pos_w=bodies[..., :3],
        body_quat_w=bodies[..., 3:],
    )
    signals = {"action": qpos[:, 7:], "motor_target": qpos[:, 7:], "foot_force": qpos[:, 7:13]}
    write_rollout(Rollout(qpos, reference, signals), paths["Plain rollout"])
    np.savez_compressed(paths["HumanTracker"], **released_arrays(Rollout(qpos, reference, signals)))
    return paths


def report(
    name: str, seconds: float, baseline: str, baseline_seconds: float, count: int, unit: str, target: int
) -> None:
    print(
        f"{name:34} {seconds * 1000:7.1f} ms = {seconds / baseline_seconds:5.1f} x {baseline:13}"
        f" ({baseline_seconds * 1000:6.2f} ms)  {count / seconds:10,.0f} {unit}/s, target {target:,}:"
        f" {'met' if count / seconds >= target else 'MISSED'}"
    )


def time_sizes(folder: Path, rollout: Rollout) -> None:
    motion = partial(read_motion, options=AT_60)
    for frames in (USUAL_FRAMES, 10 * USUAL_FRAMES):
        paths = make_files(folder, rollout, frames)
        table = ("numpy.loadtxt", lambda _, clean=paths["CSV"]: np.loadtxt(clean, delimiter=","))
        readers = {
            "CSV": (motion, *table),
            "Spreadsheet CSV": (motion, *table),
            "GMR": (motion, "pickle.loads", load_pickle),
            "mjlab": (motion, "numpy.load", load_npz),
            "Plain rollout": (read_rollout, "numpy.load", load_npz),
            "HumanTracker": (read_rollout, "numpy.load", load_npz),
        }
        for kind, (read, baseline, load) in readers.items():
            ours, bare = (cpu_seconds(partial(work, paths[kind])) for work in (read, load))
            report(f"{kind}, {frames:,} frames", ours, baseline, bare, frames, "frames", FRAMES_A_SECOND)
        derived = cpu_seconds(
            partial(released_arrays, read_rollout(paths["Plain rollout"]), RELEASED_KEYS), 2
        )
        stored = cpu_seconds(partial(load_npz, paths["HumanTracker"]), 2)
        report(
            f"Derived arrays, {frames:,} frames",
            derived,
            "numpy.load",
            stored,
            frames,
            "frames",
            FRAMES_A_SECOND,
        )


def main() -> None:
    data = os.environ.get("HUMANSCORE_TEST_DATA")
    paths = find_rollouts(
        [Path(data, "rollouts") if data else Path(humanscore.__file__).parent / "demo_rollouts"]
    )
    rollouts = [read_rollout(path) for path in paths]
    ours, bare = (
        cpu_seconds(lambda read=read: [read(path) for path in paths], 3) for read in (read_rollout, load_npz)
    )
    windows = sum(rollout.frames for rollout in rollouts) // WINDOW
    report(f"{len(paths)} short rollouts", ours, "numpy.load", bare, windows, "windows", WINDOWS_A_SECOND)
    with tempfile.TemporaryDirectory() as folder:
        time_sizes(Path(folder), next(rollout for rollout in rollouts if rollout.family == "HighlyDynamic"))


if __name__ == "__main__":
    main()
