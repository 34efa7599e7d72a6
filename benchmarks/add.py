"""What `add` costs: CPU time for a short file, and peak memory for a long one and at the frame limit.

Name parts to run only those: short, long, limit. The rollouts are generated.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from humanscore import Study
from humanscore.jobs.runs import command
from rollouts.readers.input_files import MAX_FRAMES
from tests.support import make_rollout

TRACKERS, MOTIONS, SHORT = ("a", "b", "c", "d"), 300, 50
# A child's peak memory starts from its parent's, so a small process starts the command.
PEAK = """
import resource, subprocess, sys
resource.setrlimit(resource.RLIMIT_AS, (4 * 2**30, 4 * 2**30))
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def short(folder):
    for seed in range(MOTIONS + 1):
        for tracker in TRACKERS:
            path = folder / ("timed" if seed else "first") / tracker / "Daily" / f"m{seed}.npz"
            path.parent.mkdir(parents=True, exist_ok=True)
            np.savez(path, fps=50, **make_rollout(seed, SHORT, tracker).arrays)
    files = list((folder / "timed").rglob("*.npz"))
    with Study(folder / "study") as study:
        study.add(folder / "first")  # This pays for the imports.
        began = time.process_time()
        assert study.add(folder / "timed", jobs=1).added == len(files)
        ours = time.process_time() - began
    began = time.process_time()
    for path in files:
        with np.load(path) as file:
            dict(file)
    bare = time.process_time() - began
    print(f"{SHORT} frames: {ours / len(files) * 1000:.2f} ms of CPU a file, {ours / bare:.1f} x numpy.load")


def peak(folder, frames, signals):
    arrays = make_rollout(0, frames).arrays
    if signals:  # As `simulate` records them.
        joints, feet = arrays["qpos"][:, 7:], np.ones((frames, 2), np.float32)
        arrays |= {"qvel": np.zeros((frames, 35), np.float32), "action": joints, "motor_target": joints}
        arrays |= {"foot_contact": feet, "foot_force": np.tile(feet, 3)}
    np.savez(path := folder / "long.npz", fps=50, **arrays)
    del arrays
    add = command("add", path, "--tracker", "a", "--family", "Daily", "-w", folder / f"{frames}-{signals}")
    kilobytes = int(subprocess.check_output([sys.executable, "-c", PEAK, *add]))
    held = "poses and five signals" if signals else "poses"
    print(f"{frames:,} frames of {held}: {kilobytes * 1024 / 1e6:,.0f} MB at most, in 4 GiB of address space")


def main():
    parts = {
        "short": short,
        "long": lambda folder: [peak(folder, 100_000, signals) for signals in (False, True)],
        "limit": lambda folder: peak(folder, MAX_FRAMES, True),
    }
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
