"""Crowds, kills and missing files."""

import subprocess
import sys
import threading
from pathlib import Path
from random import Random

import httpx
import psutil
import pytest

from db.judgments import judgments
from humanscore.study.labelling.scripted_labels import add_scripted_labels
from humanscore.study.videos import video_path
from tests.annotate.browsing import FRAMES, candidates_shown, numbered_study, press
from tests.annotate.crowd import PROCESSES
from tests.annotate.desk_support import change, standing, undo, without_checks
from tests.labelling import all_pairs, table_rows
from tests.serving import (
    PATIENCE,
    PLAYER,
    Client,
    label_in_browser,
    serving,
    signed_in_page,
    vote,
    wait_for,
    wait_until,
)
from tests.support import SOAK, make_study


@pytest.mark.usefixtures("brief_training")
def test_sixteen_processes_label_during_an_import_an_export_and_a_training_run(tmp_path, cli):
    study = without_checks(make_study(tmp_path, motions=16), overlap=PROCESSES)
    scripted = add_scripted_labels(study)
    rows = [
        f"{p.motion},0,{p.tracker_a},{p.tracker_b},left,judge {n}"
        for p in all_pairs(study)
        for n in range(40)
    ]
    table, log = tmp_path / "labels.csv", tmp_path / "acknowledged"
    table.write_text("\n".join(["motion,start_frame,left,right,choice,annotator", *rows]))
    arguments = [sys.executable, "-m", "tests.annotate.crowd", study.root]
    repository = Path(__file__).parents[2]
    with (
        log.open("a") as out,
        subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=out, cwd=repository) as crowd,
    ):
        wait_for(lambda: len({label.name for label in standing(study)}) == 1 + PROCESSES, "everyone's first")
        cli("import", table, "--origin", "scripted", "-w", study.root)
        cli("export", tmp_path / "out.csv", "--labels", "all", "-w", study.root)
        cli("train", "--labels", "scripted", "--set", "epochs=1", "--jobs", 1, "-w", study.root)
    assert crowd.returncode == 0
    acknowledged = [line.split() for line in log.read_text().splitlines()]
    assert len(table_rows(study)) == scripted + len(rows) + len(acknowledged)
    latest = {task: label for _, task, label in acknowledged}
    assert {label.task: label.label_id for label in standing(study) if label.origin == "human"} == latest


@pytest.mark.soak
@pytest.mark.timeout(1200)
def test_each_acknowledged_vote_is_there_once_however_the_server_is_killed(tmp_path):
    study, rng = without_checks(make_study(tmp_path, motions=8)), Random(0)
    kept, sent, in_doubt = {}, 0, None
    with serving(study) as server:
        ann = Client(server.link("ann"))
        for _ in range(40 if SOAK else 2):
            held = ann.sync(in_doubt)
            killer = threading.Timer(rng.uniform(0.02, 0.2), server.process.kill)
            killer.start()
            with pytest.raises(httpx.TransportError):
                while True:
                    if held and (not kept or rng.random() < 0.7):
                        in_doubt = kept[held[0]["id"]] = vote(held[0])
                        sent += 1
                    else:
                        in_doubt = undo(kept.popitem()[1])
                    held = ann.sync(in_doubt)
            killer.join()
            server.restart()
        ann.sync(in_doubt)
    assert {label.label_id for label in standing(study)} == {answer["label"] for answer in kept.values()}
    assert len(table_rows(study)) == sent
    assert len(change(study, judgments, "human")) == ann.view["labelled"] == len(kept)


def test_the_clip_must_play_through_and_the_page_outlives_a_refresh_and_a_restart(browser, tmp_path):
    study = numbered_study(tmp_path)
    with serving(study, min_watch=None) as server, signed_in_page(browser, server.link("ann")) as page:
        first = wait_until(page, state="ready")
        # In one turn of the page's clock: vote, stop the next clip, jump to its end, and play only that.
        keys = "['3', 'o', 'ArrowRight', 'l', 'l', ' ', '4']"
        page.evaluate(
            f"{keys}.forEach((key) => document.body.dispatchEvent(new KeyboardEvent('keydown', {{ key }})))"
        )
        second = wait_until(page, frame=FRAMES - 1, playing="false", unsent=0)
        press(page, "4")
        assert page.locator(PLAYER).get_attribute("data-state") == "watching"
        page.get_by_text("Play it through first").wait_for()
        page.set_viewport_size({"width": 750, "height": 342})
        press(page, "ArrowUp", "ArrowUp", "Escape", "h", "Space")  # It plays through behind the history.
        wait_until(page, frame=FRAMES - 1, playing="false", state="hidden")
        press(page, "Escape")
        assert page.locator(PLAYER).get_attribute("data-state") == "watching"
        press(page, "Space")
        assert wait_until(page, state="ready") == second
        sides = candidates_shown(page)

        page.reload()
        assert wait_until(page, state="ready") == second
        server.restart()
        page.reload()
        assert wait_until(page, state="ready") == second
        assert (candidates_shown(page), page.locator(".name").inner_text()) == (sides, "ann")
        assert [(label.task, label.watched) for label in standing(study)] == [(first, 1)]
        press(page, "u")
        wait_until(page, task=first, state="ready", unsent=0)
        assert standing(study) == []

        server.kill()
        for _ in range(7 if SOAK else 1):  # After six, Streamlit would put its own dialog over the player.
            page.wait_for_event("requestfailed", lambda request: request.url.endswith("/health"))
        for unsent in (1, 2):
            wait_until(page, state="ready")
            page.get_by_role("button", name="Both bad", exact=True).click()
            wait_until(page, connection="failing", unsent=unsent)
        server.restart()
        wait_until(page, state="ready", unsent=0)
        assert [label.task for label in standing(study)] == [first, second]


def test_a_deleted_or_truncated_video_takes_no_vote_and_is_rendered_again(browser, tmp_path):
    study = numbered_study(tmp_path, motions=1)
    deleted, truncated, _ = (video_path(study, pair.key) for pair in all_pairs(study))
    deleted.unlink()
    truncated.write_bytes(truncated.read_bytes()[:-100])
    with serving(study) as server, signed_in_page(browser, server.link("ann")) as page:
        task = wait_until(page, state="rendering")
        press(page, "1")
        assert wait_until(page, state="rendering", unsent=0) == task and standing(study) == []
        server.kill()
        server.start("--port", str(server.port), "--render")
        assert label_in_browser(page) == task
        label_in_browser(page)
        label_in_browser(page)
        wait_until(page, state="empty")
        assert [label.pair_id for label in standing(study)] == [1, 2, 3]

        (renderer,) = psutil.Process(server.process.pid).children()
        server.process.terminate()
        server.process.wait()
        assert not psutil.wait_procs([renderer], PATIENCE)[1]
        assert "Traceback" not in server.output


def test_a_video_that_hangs_is_fetched_again_and_a_garbled_one_takes_no_vote(browser, tmp_path):
    study = numbered_study(tmp_path, motions=1)
    path = video_path(study, all_pairs(study)[0].key)
    start, mark, frames = path.read_bytes().partition(b"mdat")
    path.write_bytes(start + mark + bytes(len(frames)))
    with serving(study) as server, signed_in_page(browser, "about:blank") as page:
        page.clock.install()
        page.route("**/desk/video/*", lambda route: None, times=1)
        with page.expect_request("**/desk/video/*"):
            page.goto(server.link("ann"))
        page.clock.fast_forward(20_000)
        task = wait_until(page, state="broken")
        press(page, "1", "s", "1")
        assert wait_until(page, state="ready", unsent=0) != task
        assert standing(study) == []
