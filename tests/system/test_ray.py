"""`--ray` on a real cluster of two nodes, one of which is killed in the middle of a job."""

import json
import subprocess

import psutil
import pytest

from db.models import latest_model
from db.workspace import Workspace
from humanscore.study.videos import count_videos
from rollouts.files import find_rollouts, read_rollout
from tests.ray_cluster import two_nodes
from tests.serving import wait_for
from tests.support import command, kill_tree, make_rollouts, run

# It waits while a file says so, after noting the process that it runs in.
TRACKER = """
import os, pathlib, time

class Waits:
    kp, kd = 300, 8

    def __init__(self, reference, policy):
        self.reference, here = reference, pathlib.Path(__file__).parent
        (here / f"{os.getpid()}.pid").touch()
        while (here / "wait").exists():
            time.sleep(0.05)

    def step(self, frame, qpos, qvel):
        return [0.0], self.reference.qpos[frame, 7:]
"""


@pytest.mark.soak_only
def test_simulate_render_and_score_on_a_cluster_that_loses_a_node(tmp_path, cli):
    pytest.importorskip("ray")
    (tmp_path / "tracker.py").write_text(TRACKER)
    make_rollouts(tmp_path / "rollouts", motions=12, frames=50)
    study = ("-w", tmp_path / "study")
    for step in (
        ["add", tmp_path / "rollouts"],
        ["pair"],
        ["judge"],
        ["train", "--labels=scripted", "--set=epochs=1"],
    ):
        cli(*step, *study)
    # The paths are relative, and the nodes have another working folder.
    simulate = ["simulate", "rollouts/steady", "--tracker", "tracker.py:Waits", "--noise", 0.05, "--out"]
    score = ["score", "rollouts/shaky", "--json", "--model", latest_model(Workspace(tmp_path / "study"))]
    run(*simulate, "local", "--jobs", 1, cwd=tmp_path)

    with two_nodes() as cluster:
        ray, there = ("--ray", cluster.address), {"cwd": tmp_path, "env": cluster.environment}
        run("render", "--limit", 2, "-w", "study", *ray, **there)
        scores = json.loads(run(*score, *ray, **there).stdout)

        (tmp_path / "wait").touch()
        job = subprocess.Popen(command(*simulate, "cluster", *ray), **there)
        try:
            wait_for(
                lambda: any(
                    (tmp_path / f"{p.pid}.pid").exists() for p in cluster.second.children(recursive=True)
                )
            )
            kill_tree(cluster.second)
            (tmp_path / "wait").unlink()
            assert job.wait() == 0
        finally:
            job.kill()
        assert not cluster.second.is_running() or cluster.second.status() == psutil.STATUS_ZOMBIE

    def made(folder):
        return [read_rollout(path).content_id for path in find_rollouts([tmp_path / folder])]

    assert len(made("local")) == 12
    assert made("cluster") == made("local")
    assert count_videos(Workspace(tmp_path / "study")) == 2
    here = json.loads(cli("score", tmp_path / "rollouts/shaky", *score[2:]).stdout)
    assert [row["humanscore"] for row in scores] == pytest.approx(
        [row["humanscore"] for row in here], abs=0.05
    )
