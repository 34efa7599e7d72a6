"""Rendering real 5 s pairs on two cores, against stock `mujoco.Renderer` and the encoder alone."""

import argparse
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import mujoco
import numpy as np
import psutil

from db.workspace import Workspace
from humanscore.jobs.runs import command
from humanscore.study.additions import add_rollouts
from humanscore.study.pairs import add_balanced_pairs
from humanscore.study.renders import Job, pool_jobs, render_job
from render.encoder import encode
from render.look import Look
from render.opengl import choose_backend
from render.shot import plan_shot
from render.video import paint_frames, write_video
from rollouts.files import find_rollouts
from rollouts.g1 import WINDOW
from rollouts.robots import load_robot
from rollouts.robots.kinematics import body_poses
from rollouts.robots.mjcf import bare_model, compile_robot, robot_spec
from rollouts.rollout import Rollout

TUNED_ON = ("walk_001", "walk_002", "B_SpinKarate", "M_Move8", "M_Move11")
"""Motions that the picture and the encoder were tuned on. They are left out."""
LOOK = Look()


def stock_seconds(job: Job) -> float:
    """A pair's time for MuJoCo as it comes: full meshes, robot and ghost, software OpenGL, no encoding."""
    os.environ |= {"MUJOCO_GL": "osmesa", "LIBGL_ALWAYS_SOFTWARE": "1"}
    choose_backend()
    del os.environ["MUJOCO_GL"]
    clip, model = job.clips[0].load(), compile_robot(robot_spec())
    robot, ghost, times = mujoco.MjData(model), mujoco.MjData(model), []
    with mujoco.Renderer(model, LOOK.height, LOOK.width) as renderer:
        for frame in range(0, clip.recorded, 35):
            began = time.perf_counter()
            robot.qpos, ghost.qpos = clip.qpos[frame], clip.ref_qpos[frame]
            mujoco.mj_forward(model, robot)
            mujoco.mj_forward(model, ghost)
            renderer.update_scene(robot, "track")
            scene, first = renderer.scene, renderer.scene.ngeom
            moving = mujoco.mjtCatBit.mjCAT_DYNAMIC
            mujoco.mjv_addGeoms(model, ghost, mujoco.MjvOption(), mujoco.MjvPerturb(), moving, scene)
            for geom in scene.geoms[first : scene.ngeom]:
                geom.rgba[3] = 0.4
            renderer.render()
            times.append(time.perf_counter() - began)
    return float(np.median(times[1:])) * 2 * WINDOW


def watched(arguments: list[str], mark: Callable[[], bool] = bool, **variables: str) -> tuple[float, float]:
    """Run a command: the seconds until `mark` holds or it ends, and its peak MB with its children."""
    began, marked, peak = time.perf_counter(), 0.0, 0
    process = psutil.Popen(command(*arguments), env=os.environ | variables, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        if not marked and mark():
            marked = time.perf_counter()
        with suppress(psutil.NoSuchProcess):
            family = [process, *(child for child in process.children() if child.exe() != process.exe())]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        time.sleep(0.05)
    assert process.returncode == 0, arguments
    return (marked or time.perf_counter()) - began, peak / 1e6


def start_up(files: list[Path], folder: Path) -> None:
    arguments = ["compare", *map(str, files), "--end", "50", "--out", str(folder / "out" / "pair.mp4")]
    empty = {"XDG_CACHE_HOME": str(folder / "cache"), "NUMBA_CACHE_DIR": str(folder / "cache")}
    (cold, memory), (warm, _) = (
        watched(arguments, lambda: any(folder.glob("out/.*")), **empty) for _ in range(2)
    )
    print(f"compare, to its first frame: {warm:.2f} s; target 2 s")
    print(f"  with empty caches: {cold:.1f} s and {memory:.0f} MB; target 600 MB")


def batch(workspace: Workspace, jobs: list[Job], cores: list[int]) -> tuple[float, float]:
    """Seconds a pair for the `render` command, start-up included, and its peak MB."""
    shutil.rmtree(workspace.videos, ignore_errors=True)
    chosen = [word for job in jobs for word in ("--pair", job.name.split()[-1])]
    psutil.Process().cpu_affinity(cores)
    seconds, memory = watched(["render", "-w", str(workspace.root), "--jobs", str(len(cores)), *chosen])
    return seconds / len(jobs), memory


def alone(job: Job) -> tuple[float, float]:
    """Seconds for one pair in a warm process, and for the encoder given its frames ready painted."""
    frames = [data.copy() for data in paint_frames(plan_shot([c.load() for c in job.clips], LOOK), LOOK)]
    began = time.perf_counter()
    encode(iter(frames), 2 * LOOK.width, LOOK.height, job.path)
    encoded = time.perf_counter()
    job.path.unlink()
    render_job(job, wait=True)
    return time.perf_counter() - encoded, encoded - began


def growth(jobs: list[Job], frames: int) -> None:
    memory = []
    for job in jobs:
        job.path.unlink(missing_ok=True)
        clips = tuple(replace(clip, end=min(clip.end, clip.start + frames)) for clip in job.clips)
        render_job(replace(job, clips=clips), wait=True)
        memory.append(psutil.Process().memory_info().rss / 1e6)
    grown = max(memory[-20:]) - max(memory[:20])
    print(f"Memory over {len(jobs)} pairs of {frames} frames: {grown:+.1f} MB; target flat")


def each_robot(folder: Path) -> None:
    """The same swaying walk for each robot, as no one motion fits them all."""
    times = {}
    for name in ("g1", "h1", "t1", Path(os.environ["HUMANSCORE_TEST_DATA"], "robots/k1/K1_22dof.xml")):
        robot, seconds = load_robot(name), np.arange(WINDOW)[:, None] / 50
        poses = np.tile(bare_model(robot).qpos0, (WINDOW, 1))
        poses[:, 2] -= body_poses(poses[:1], robot=robot).feet[..., 2].min()
        poses[:, 7:] += 0.2 * np.sin(5 * seconds + np.arange(len(robot.joints)))
        reference = poses.copy()
        poses[:, :1] += 0.5 * robot.scale * seconds
        reference[:, :1] += 0.8 * robot.scale * seconds
        clip, look = Rollout(poses, reference, robot=robot), Look(robot=robot)
        write_video([clip.window(0, 2)] * 2, folder / "robot.mp4", look)
        began = time.perf_counter()
        write_video([clip] * 2, folder / "robot.mp4", look)
        times[robot.name] = time.perf_counter() - began
    print("A pair of each robot:", ", ".join(f"{name} {taken:.2f} s" for name, taken in times.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=12, help="how many are timed")
    parser.add_argument("--memory-pairs", type=int, default=200)
    parser.add_argument("--memory-frames", type=int, default=10, help=f"up to {WINDOW}")
    options = parser.parse_args()
    cores = psutil.Process().cpu_affinity()[:2]
    files = find_rollouts([Path(os.environ["HUMANSCORE_TEST_DATA"]) / "rollouts"])
    files = [path for path in files if not path.stem.endswith(TUNED_ON)]
    with tempfile.TemporaryDirectory() as name:
        workspace = Workspace(Path(name, "study"), create=True)
        add_rollouts(workspace, files)
        add_balanced_pairs(workspace, 1000)
        pool = pool_jobs(workspace)
        jobs = [job for job in pool if job.clips[0].end - job.clips[0].start == WINDOW][: options.pairs]
        start_up([path for path in files if path.stem == files[0].stem][:2], Path(name))
        growth(pool[: options.memory_pairs], options.memory_frames)
        one_core, memory = batch(workspace, jobs, cores[:1])
        two_cores, _ = batch(workspace, jobs, cores)
        sizes = [job.path.stat().st_size / 1000 for job in jobs]
        single, encoder = np.mean([alone(job) for job in jobs[:4]], axis=0)
        each_robot(Path(name))
        stock = stock_seconds(jobs[0])
    print(f"Stock mujoco.Renderer: {stock:.0f} s a pair ({stock / 2 / WINDOW:.2f} s a pane and frame)")
    print(
        f"render --jobs 2, {len(jobs)} pairs: {two_cores:.2f} s a pair, {stock / two_cores:.0f}x; target 150x"
    )
    print(f"  --jobs 1 on one core: {one_core:.2f} s a pair, so two cores give {one_core / two_cores:.2f}x")
    print(f"One pair at a time: {single:.2f} s, {stock / single:.0f}x; target 150x")
    print(f"  the encoder alone, the limit: {encoder:.2f} s; ratio {single / encoder:.2f}")
    print(f"Size: mean {np.mean(sizes):.0f} KB, largest {max(sizes):.0f} KB; target 700 KB")
    print(f"A worker with its ffmpeg: {memory:.0f} MB; target 600 MB")


if __name__ == "__main__":
    main()
