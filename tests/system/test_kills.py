"""Each command, killed at random moments. With the server's, that is 200 kills under `make soak`."""

import csv
import shutil
import sqlite3
import subprocess
import time
from contextlib import closing
from random import Random

import imageio_ffmpeg
import psutil
import pyarrow.parquet
import pytest

from db.models import list_models
from db.tables import rollouts
from db.workspace import Workspace
from humanscore.study.labelling.scripted_labels import add_scripted_labels
from humanscore.study.models.reports import load_report
from humanscore.study.videos import video_path
from rm.scoring import load_model
from tests.labelling import all_pairs, table_rows
from tests.support import SOAK, command, kill_tree, make_rollouts, make_study, run

pytestmark = [pytest.mark.soak, pytest.mark.xdist_group("kills")]


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    """A closed study of 12 motions, 36 pairs and a scripted label on each."""
    study = make_study(tmp_path_factory.mktemp("kills"), motions=12, frames=50)
    add_scripted_labels(study)
    study.close()
    return study


def intact(root):
    with closing(sqlite3.connect(root / "humanscore.db")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert database.execute("PRAGMA foreign_key_check").fetchall() == []
    return Workspace(root)


def survive(kills, labelled, tmp_path, cli, arguments, check):
    """Kill the command on fresh copies. `check(study, finished)` holds then, and after a rerun."""
    root, rng, before = tmp_path / "study", Random(0), table_rows(labelled)
    labelled.close()
    arguments = (*arguments, "-w", root)

    def fresh():
        shutil.rmtree(root, ignore_errors=True)
        shutil.copytree(labelled.root, root)

    def verify(finished):
        with closing(intact(root)) as study:
            assert table_rows(study)[: len(before)] == before
            check(study, finished)

    fresh()
    began = time.monotonic()
    run(*arguments)
    span, done = time.monotonic() - began, 0
    while done < (kills if SOAK else 1):
        fresh()
        process = psutil.Popen(command(*arguments), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        time.sleep(span * rng.random() ** 0.4)  # Mostly late, since the start is only imports.
        alive = process.poll() is None
        kill_tree(process)
        process.wait()
        done, span = done + alive, span * (1.02 if alive else 0.8)
        verify(finished=False)
        cli(*arguments)
        verify(finished=True)


def test_add(labelled, tmp_path, cli):
    files = make_rollouts(tmp_path / "more", motions=40, frames=50)

    def check(study, finished):
        rows = table_rows(study, rollouts)
        assert len(rows) in ((120,) if finished else (36, 120))
        assert all(study.clip(row.content_id, 0, 50).load().content_id == row.content_id for row in rows)

    survive(40, labelled, tmp_path, cli, ["add", files], check)


def test_import(labelled, tmp_path, cli):
    with (table := tmp_path / "labels.csv").open("w", newline="") as file:
        rows = [
            [p.motion, 0, p.tracker_a, p.tracker_b, "left", f"script {n}"]
            for p in all_pairs(labelled)
            for n in range(200)
        ]
        csv.writer(file).writerows([["motion", "start_frame", "left", "right", "choice", "annotator"], *rows])

    def check(study, finished):
        assert len(table_rows(study)) - 36 in ((7200,) if finished else (0, 7200))

    survive(40, labelled, tmp_path, cli, ["import", table, "--origin", "scripted"], check)


@pytest.mark.soak_only  # test_videos.py kills a render in every run.
def test_render(labelled, tmp_path, cli):
    def check(study, finished):
        videos = [video_path(study, pair.key) for pair in all_pairs(study)[:3]]
        frames = [imageio_ffmpeg.count_frames_and_secs(video)[0] for video in videos if video.exists()]
        assert frames == [50] * (3 if finished else len(frames))

    survive(30, labelled, tmp_path, cli, ["render", "--pair", 1, "--pair", 2, "--pair", 3], check)


@pytest.mark.soak_only  # test_training_page.py stops and resumes one in every run.
def test_train(labelled, tmp_path, cli):
    def check(study, finished):
        assert list_models(study) or not finished
        for model in list_models(study):
            assert load_report(study, model.name).label_origin == "scripted"
            assert load_model(study.models / f"{model.name}.safetensors").trained_on

    survive(20, labelled, tmp_path, cli, ["train", "--labels", "scripted", "--set", "epochs=3"], check)


@pytest.mark.parametrize("name", ["labels.parquet", "hf"])
def test_export(labelled, tmp_path, cli, name):
    out = tmp_path / "study" / name

    def check(_, finished):
        assert out.exists() or not finished
        if name == "hf" and out.exists():
            cli("import", out, "-w", out.with_name("imported"))
            assert len(table_rows(Workspace(out.with_name("imported")))) == 36
        elif out.exists():
            assert pyarrow.parquet.read_table(out).num_rows == 36

    arguments = ["export", out, "--format", name.rpartition(".")[2], "--labels", "scripted", "--force"]
    survive(15, labelled, tmp_path, cli, arguments, check)
