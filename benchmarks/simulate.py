"""`simulate` against its bare physics steps and policy calls. Needs HUMANSCORE_TEST_DATA."""

import os
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import mujoco
import numpy as np
import onnxruntime
from joblib import cpu_count

from humanscore.jobs.runs import command
from rollouts.files import ReadOptions, read_rollout
from rollouts.simulation import Reference
from rollouts.simulation.batch import Simulation, motion_files, simulate_files
from rollouts.simulation.episode import gains_of
from rollouts.simulation.tracker import BUILT_IN, TrackerSource
from rollouts.simulation.world import SUBSTEPS, World
from rollouts.utils.parallel import THIS_PROCESS

DATA = Path(os.environ["HUMANSCORE_TEST_DATA"])
POLICIES = {name: next((DATA / "policies" / name).glob("*.onnx")) for name in BUILT_IN}
INPUTS = {
    "walks": ("twist2", None),
    "dances and karate": ("g1-moves", 60),
    "short clips": ("protomotions", 30),
}
TARGET_RATIO, TARGET_RATE = 1.5, 1200


def bare_seconds(tracker: str, path: Path) -> float:
    """CPU time in `mj_step` and the ONNX session alone, over the states and targets of a rollout."""
    rollout = read_rollout(path)
    world = World(gains_of(BUILT_IN[tracker](Reference(rollout.ref_qpos.astype(float)), POLICIES[tracker])))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(POLICIES[tracker], options)
    (source,) = session.get_inputs()
    feed = {source.name: np.random.default_rng(0).normal(0, 0.1, (1, source.shape[1])).astype(np.float32)}
    seconds = 0.0
    for frame, target in enumerate(rollout.signals["motor_target"]):
        before = max(0, frame - 1)
        world.qpos[:], world.qvel[:] = rollout.qpos[before], rollout.signals["qvel"][before]
        world.data.ctrl = target
        start = time.thread_time()
        session.run(None, feed)
        mujoco.mj_step(world.model, world.data, SUBSTEPS)
        seconds += time.thread_time() - start
    return seconds


def one_core(tracker: str, label: str, out: Path) -> None:
    """Time reading, simulating and writing a folder of motions, and then resuming it."""
    folder, fps = INPUTS[label]
    source = TrackerSource.parse(tracker, POLICIES[tracker])
    simulation = Simulation(source, out, tracker, reading=ReadOptions(fps=fps))
    files = motion_files([DATA / "motions" / folder], out)
    seconds = []
    for _ in range(2):
        start = time.process_time()
        paths = [outcome.path for outcome in simulate_files(simulation, files, THIS_PROCESS)]
        seconds.append(time.process_time() - start)
    frames = sum(read_rollout(path).recorded for path in paths)
    bare = sum(bare_seconds(tracker, path) for path in paths)
    print(
        f"{tracker}, {len(files)} {label}, {frames:,} frames: {seconds[0]:.2f} s of CPU, bare {bare:.2f} s, "
        f"ratio {seconds[0] / bare:.2f} (target at most {TARGET_RATIO}); {frames / seconds[0]:,.0f} frames/s "
        f"a core (target {TARGET_RATE:,}); resuming {seconds[1]:.2f} s"
    )


def whole_command(jobs: int, out: Path) -> float:
    """Wall time of the command on the dances, start-up included."""
    arguments = [DATA / "motions/g1-moves", "--fps", 60, "--tracker", "wbc", "--policy", POLICIES["wbc"]]
    line = command("simulate", *map(str, [*arguments, "--jobs", jobs, "--out", out]))
    start = time.perf_counter()
    subprocess.run(line, check=True, capture_output=True)
    return time.perf_counter() - start


def main() -> None:
    with TemporaryDirectory() as folder:
        for tracker in BUILT_IN:
            for label in INPUTS:
                one_core(tracker, label, Path(folder, label))
        cores = cpu_count()
        one, every = whole_command(1, Path(folder, "one")), whole_command(cores, Path(folder, "every"))
    print(f"The command: {every:.1f} s on {cores} cores, {one:.1f} s on one; {one / every:.2f} times as fast")


if __name__ == "__main__":
    main()
