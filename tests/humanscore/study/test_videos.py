import random
import subprocess
import sys
import time

import psutil
import pytest
from sqlalchemy import update

from annotate.queue import upcoming
from db.label_tables import pairs
from db.pairs import pair_details
from humanscore.jobs import render_ahead
from humanscore.study.renders import pool_jobs, render_job
from humanscore.study.videos import clip_video_path, count_videos, has_video, render_settings, video_path
from tests.render.pictures import decoded, painted
from tests.support import SOAK, command, make_study


@pytest.fixture
def study(tmp_path):
    workspace = make_study(tmp_path, motions=1, frames=50)
    yield workspace
    workspace.close()


def rows(study):
    """The three pairs, in the order that annotators will get them."""
    with study.read() as connection:
        order = upcoming(connection, 3)
        return sorted(connection.execute(pair_details()), key=lambda row: order.index(row.pair_id))


def present(study, pool):
    return [has_video(study, row.key) for row in pool]


def until(condition):
    while not condition():  # The suite's timeout ends a wait in vain.
        time.sleep(0.05)


def test_render_makes_what_is_missing_soonest_first(cli, study):
    pool, render = rows(study), ("render", "-w", study.root, "--jobs", 1)
    assert "Rendered 1 video; 2 left" in cli(*render, "--limit", 1).stdout
    assert (present(study, pool), count_videos(study)) == ([True, False, False], 1)
    with study.write() as connection:
        connection.execute(update(pairs).where(pairs.c.id == pool[2].pair_id).values(retired=True))
    first = video_path(study, pool[0].key)
    first.write_bytes(first.read_bytes()[:-1])
    assert not has_video(study, pool[0].key)
    assert "Rendered 2 videos; none left" in cli(*render).stdout
    assert "Rendered 0 videos" in cli(*render).stdout
    assert present(study, pool) == [True, True, False]
    cli(*render, "--pair", pool[2].pair_id)
    assert len(list(first.parent.iterdir())) == count_videos(study) == 3


def test_candidate_a_is_on_the_left(study):
    job = pool_jobs(study)[0]
    render_job(job, wait=False)
    a, b = (
        study.clip(content, 0, 50).load() for content in (rows(study)[0].content_a, rows(study)[0].content_b)
    )
    frame = decoded(job.path)[1][0]
    right_way, wrong_way = (abs(frame - painted(clips)[0, 0]).mean() for clips in ([a, b], [b, a]))
    assert right_way < 0.9 * wrong_way


def test_one_bad_clip_does_not_stop_the_rest(cli, study):
    pool = rows(study)
    bad = pool[0].content_a
    study.clip(bad, 0, 50).path.write_bytes(b"damaged")
    result = cli("render", "-w", study.root, "--jobs", 1, ok=False)
    assert present(study, pool) == [bad not in (row.content_a, row.content_b) for row in pool]
    assert f"Pair {pool[0].pair_id}: " in result.stderr
    assert result.stderr.count("missing or damaged") == 2


def test_a_clip_gets_one_pane_and_wrong_names_are_refused(cli, study):
    content = rows(study)[0].content_a
    cli("render", "-w", study.root, "--clip", f"{content}:45:55")
    about, frames = decoded(clip_video_path(study, study.clip(content, 45, 55)))
    assert (about["size"], len(frames), count_videos(study)) == ((640, 480), 10, 0)
    for option, value, message in [
        ("--clip", "../x:0:5", "give a content id"),
        ("--clip", f"{content}:5:5", "a later end"),
        ("--clip", "abc:0:5", "No rollout has"),
        ("--pair", 99, "No pair has the id 99"),
    ]:
        assert message in cli("render", "-w", study.root, option, value, ok=False).stderr


def test_a_study_keeps_its_look_and_never_mixes_two(cli, study):
    render, before = ("render", "-w", study.root, "--limit", 1), render_settings(study)
    cli(*render)
    cli(*render, "--no-ghost")
    cli(*render)
    assert (render_settings(study) != before, count_videos(study)) == (True, 2)
    cli(*render, "--ghost", "--pair", rows(study)[0].pair_id)
    assert (render_settings(study), count_videos(study)) == (before, 1)


@pytest.mark.soak
def test_after_kills_two_renders_at_once_finish_without_repeating_work(study):
    pool, render = rows(study), command("render", "-w", study.root, "--jobs", 1)
    folder, chance = video_path(study, pool[0].key).parent, random.Random(0)
    for _ in range(30 if SOAK else 1):
        video_path(study, pool[0].key).unlink(missing_ok=True)
        old = set(folder.glob(".*/*"))
        with subprocess.Popen(render) as victim:
            until(lambda: set(folder.glob(".*/*")) - old or victim.poll() is not None)  # noqa: B023
            time.sleep(chance.uniform(0, 0.3) if SOAK else 0)
            victim.kill()
        assert count_videos(study) == sum(present(study, pool))
    missing = 3 - count_videos(study)
    both = [subprocess.Popen(render, stdout=subprocess.PIPE, text=True) for _ in range(2)]
    assert sum(int(process.communicate()[0].split()[1]) for process in both) == missing
    assert [process.returncode for process in both] == [0, 0]
    assert [len(decoded(path)[1]) for path in folder.iterdir()] == [50, 50, 50]


def test_rendering_ahead_rests_after_a_failure_and_goes_on(study, monkeypatch):
    monkeypatch.setattr(render_ahead, "POLL_SECONDS", 0.01)
    monkeypatch.setattr(render_ahead, "_FIRST_RETRY_SECONDS", 600)
    pool, reports = rows(study), []
    study.clips(pool[0])[0].path.unlink()
    renderer = render_ahead.Renderer(study, 2, reports.append)
    until(lambda: renderer.step() or (any(present(study, pool)) and len(reports) >= 2))
    for _ in range(20):
        renderer.step()
    assert (sum(present(study, pool)), len(reports)) == (1, 2)


def test_render_ahead_is_polite_mends_videos_and_ends_with_its_parent(study):
    pool = rows(study)
    server = "import subprocess, sys; print(subprocess.Popen(sys.argv[1:]).pid, flush=True); input()"
    arguments = [sys.executable, "-c", server, *command("render", "--ahead", "-w", study.root)]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        child = psutil.Process(int(parent.stdout.readline()))
        until(lambda: all(present(study, pool)))
        assert child.nice() >= 10
        video_path(study, pool[0].key).write_bytes(b"")
        until(lambda: all(present(study, pool)))
        parent.kill()
        assert parent.stdout.read() == b""  # The pipe closes only once the child has ended too.
