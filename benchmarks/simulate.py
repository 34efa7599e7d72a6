"""`simulate` against its bare physics steps and policy calls. Needs HUMANSCORE_TEST_DATA.

python benchmarks/simulate.py [PART...]    A part is a name in CASES, samples, setups or command.
"""

import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import mujoco
import numpy as np
from joblib import cpu_count

import humanscore
from rollouts.files import ReadOptions, read_rollout
from rollouts.motions import find_motions
from rollouts.robots import load_robot
from rollouts.robots.kinematics import body_poses
from rollouts.simulation import Reference
from rollouts.simulation.checkpoints import find_checkpoints
from rollouts.simulation.episode import gains_of
from rollouts.simulation.policy import ScriptNetwork, load_network
from rollouts.simulation.tracker import TrackerSource
from rollouts.simulation.trackers.sonic import DECODER
from rollouts.simulation.world import World

DATA = Path(os.environ["HUMANSCORE_TEST_DATA"])
WALKS, CLIPS = {"paths": DATA / "motions/twist2"}, {"paths": DATA / "motions/protomotions", "fps": 30}
DANCE, K1 = DATA / "policies/exported/unitree-dance", DATA / "robots/k1"
TORCHSCRIPT_WIDTHS = {"pretrained.pt": 2154, "dance_policy.pt": 119}


def case(tracker: str, policy: str | Path, **options: object) -> dict:
    return {"tracker": tracker, "policy": DATA / "policies" / policy, **options}


CASES = {
    "twist2": case("twist2", "twist2", **WALKS),
    "twist2-short": case("twist2", "twist2", **CLIPS),
    "wbc": case("wbc", "wbc", **WALKS),
    "wbc-short": case("wbc", "wbc", **CLIPS),
    "wbc-history10": case("wbc", "wbc-history10", **WALKS),
    "spinkick": case("exported", "exported/spinkick"),
    "fence": case("exported", "exported/fence"),
    "unitree-dance": case("exported", DANCE, paths=DANCE / "dance1_subject2.csv", fps=30),
    "k1": case("exported", K1, paths=K1 / "dance.npz", robot=K1 / "K1_22dof.xml"),
    "gmt": case("gmt", "paper/gmt", **WALKS),
    "sonic": case("sonic", "paper/sonic", **WALKS),
    "sonic-1.1": case("sonic", "paper/sonic-1.1", **WALKS),
    "humanoid-gpt": case("humanoid-gpt", "paper/humanoid-gpt", **WALKS),
}


def bare_call(path: Path) -> partial:
    """The library's own call of one network, on an input that is made once."""
    network = load_network(path)
    width = network.width or TORCHSCRIPT_WIDTHS[path.name]
    observation = np.random.default_rng(0).normal(0, 0.1, (1, width)).astype(np.float32)
    if isinstance(network, ScriptNetwork):
        return partial(network.module.forward, sys.modules["torch"].from_numpy(observation))
    source, *clock = network.session.get_inputs()
    feed = {source.name: observation} | {item.name: np.zeros((1, 1), np.float32) for item in clock}
    return partial(network.session.run, network.outputs[:1], feed)


def bare_seconds(options: dict, path: Path) -> float:
    """CPU time in `mj_step` and the networks alone, over the states and targets of a rollout."""
    robot = load_robot(options.get("robot"))
    rollout = read_rollout(path, ReadOptions(robot=robot))
    (source,) = find_checkpoints(TrackerSource.parse(options["tracker"], options["policy"])).trackers.values()
    with source.loaded() as make_tracker:
        tracker = make_tracker(Reference(rollout.ref_qpos.astype(float), robot=robot))
    world = World(gains_of(tracker, len(robot.joints)), robot=robot)
    calls = [bare_call(file) for file in (source.policy, source.policy.with_name(DECODER)) if file.exists()]
    seconds = 0.0
    for frame, target in enumerate(rollout.signals["motor_target"]):
        before = max(0, frame - 1)
        world.qpos[:], world.qvel[:] = rollout.qpos[before], rollout.signals["qvel"][before]
        world.data.ctrl = target
        start = time.thread_time()
        for call in calls:
            call()
        mujoco.mj_step(world.model, world.data, world.substeps)
        seconds += time.thread_time() - start
    return seconds


def one_core(name: str, out: Path) -> None:
    """Time reading, simulating and writing, after a first motion that pays for imports and for loading."""
    options = CASES[name] | {"jobs": 1, "robot": load_robot(CASES[name].get("robot"))}
    first = find_motions([options["paths"]])[:1] if "paths" in options else None
    humanscore.simulate(**options | {"paths": first, "out": out / "first"})
    start = time.process_time()
    paths = humanscore.simulate(**options, out=out).files
    seconds = time.process_time() - start
    frames = sum(read_rollout(path, ReadOptions(robot=options["robot"])).recorded for path in paths)
    bare = sum(bare_seconds(options, path) for path in paths)
    print(
        f"{name}, {frames:,} frames: {seconds:.2f} s of CPU, bare {bare:.2f} s, ratio {seconds / bare:.2f}; "
        f"{frames / seconds:,.0f} frames/s a core"
    )


def samples(out: Path) -> None:
    """How closely each exported sample follows its own motion; the Unitree dance over 1,500 frames."""
    for name in ("spinkick", "fence", "unitree-dance", "k1"):
        robot = load_robot(CASES[name].get("robot"))
        (path,) = humanscore.simulate(**CASES[name], out=out, name=name).files
        rollout = read_rollout(path, ReadOptions(robot=robot))
        poses = [q[: 1500 if name == "unitree-dance" else None] for q in (rollout.qpos, rollout.ref_qpos)]
        actual, wanted = (body_poses(q, [robot.torso], robot).position[..., 2] for q in poses)
        error = np.abs(poses[0] - poses[1])[:, 7:].mean()
        print(
            f"{name}: {len(actual):,} frames, joint error {error:.3f} rad, "
            f"largest height error of the anchor {np.abs(actual - wanted).max():.3f} m"
        )


def setups(out: Path) -> None:
    """TWIST2 in each set-up, against its rollouts of the same references on the authors' own G1 model."""

    def figures(paths: Path) -> tuple[np.ndarray, np.ndarray]:
        found = sorted(humanscore.measure(paths, protocol="released").rollouts, key=lambda each: each.motion)
        return np.array([each.success for each in found]), np.array([each.mpjpe for each in found])

    references = DATA / "rollouts/twist2"
    their_success, their_error = figures(references)
    print(f"Theirs: {their_success.sum()} of {len(their_success)} complete, MPJPE {their_error.mean():.3f}")
    for setup in ("released", "default"):
        humanscore.simulate(
            **case("twist2", "twist2"), paths=references, out=out, name=setup, setup=setup, jobs=1
        )
        success, error = figures(out / setup)
        print(
            f"{setup}: {success.sum()} complete, the same outcome on {(success == their_success).sum()}, "
            f"MPJPE {error.mean():.3f}"
        )


def command(out: Path) -> None:
    """Wall time of the command on the dances, start-up included."""
    seconds = {}
    for jobs in (1, cpu_count()):
        line = [sys.executable, "-P", "-m", "humanscore", "simulate", DATA / "motions/g1-moves", "--fps", 60]
        line += ["--tracker", "wbc", "--policy", DATA / "policies/wbc"]
        line += ["--jobs", jobs, "--out", out / str(jobs)]
        start = time.perf_counter()
        subprocess.run(list(map(str, line)), check=True, capture_output=True)
        seconds[jobs] = time.perf_counter() - start
    print("The command: " + ", ".join(f"{value:.1f} s with --jobs {jobs}" for jobs, value in seconds.items()))


if __name__ == "__main__":
    parts = {name: partial(one_core, name) for name in CASES} | {
        "samples": samples,
        "setups": setups,
        "command": command,
    }
    for part in sys.argv[1:] or parts:
        with TemporaryDirectory() as folder:
            parts[part](Path(folder))
