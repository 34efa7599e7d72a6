"""The labelling desk: the cost of a vote, the wait for the next pair, and 50 annotators at once.

    HUMANSCORE_TEST_DATA=... python benchmarks/desk.py [vote] [key] [crowd]

Every answer is generated, in a workspace that is thrown away. A few real pairs are rendered, and their videos
stand in for the rest.
"""

import os
import secrets
import sqlite3
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import cycle
from pathlib import Path

import numpy as np
import psutil
from sqlalchemy import insert

from annotate.answers import Vote
from annotate.routes import exchange
from db.label_tables import answers, pairs, tasks
from db.labels import NewLabel, add_labels, ensure_annotators
from db.overlap import set_overlap
from db.workspace import Workspace
from humanscore.study.additions import add_rollouts
from humanscore.study.pairs import add_balanced_pairs
from humanscore.study.renders import pair_jobs, render_all
from humanscore.study.videos import video_path
from humanscore.web.assembly import open_desk
from rollouts.files import find_rollouts
from rollouts.g1 import WINDOW
from rollouts.utils.parallel import Workers
from tests.browser import chromium
from tests.labelling import all_pairs, table_rows
from tests.serving import PLAYER, Client, label_in_browser, serving, signed_in_page, vote, wait_until
from tests.support import make_study

VOTE_CPU_MS, KEY_MS, CROWD_MS = 5, 100, 250
LABEL_COUNTS, VOTES, PRESSES = (0, 6_000, 100_000), 500, 40
ANNOTATORS, ROUNDS, PAUSE_SECONDS, RENDERED = 50, 10, 3, 4

# From the key's own time stamp until the next pair has moved past its first frame on the canvas.
TIME_KEYS = """(player) => {
    window.waits = [];
    let pressed = null;
    window.onKey = (event) => (pressed = { task: player.dataset.task, at: event.timeStamp });
    new MutationObserver(() => {
        if (!pressed || player.dataset.task === pressed.task || !(player.dataset.frame > 0)) return;
        waits.push(performance.now() - pressed.at);
        pressed = null;
    }).observe(player, { attributeFilter: ["data-frame"] });
}"""
PLAIN_VIDEO = """async (url) => {
    const video = (window.video ??= document.body.appendChild(document.createElement("video")));
    const began = performance.now();
    Object.assign(video, { muted: true, src: url }).play();
    const next = () => new Promise((done) => video.requestVideoFrameCallback((_, frame) => done(frame)));
    while ((await next()).mediaTime === 0);
    return performance.now() - began;
}"""


def report(what, ours, target, baseline, name):
    print(
        f"{what}: {ours:.2f} ms, target {target} ms {'met' if ours <= target else 'MISSED'}; "
        f"{name} {baseline:.2f} ms, ratio {ours / baseline:.2f}",
        flush=True,
    )


def crowded_study(folder, count, overlap):
    """A study in which one person has given `count` labels on the page, far ahead of anyone else."""
    workspace = make_study(folder, motions=1)
    model = {"motion_id": 1, "rollout_a": 1, "rollout_b": 2}
    windows = [{"key": f"{n}", "start_frame": n, "end_frame": n + WINDOW} for n in range(count + 2 * VOTES)]
    with workspace.write() as connection:
        connection.execute(insert(pairs), [model | window for window in windows])
        set_overlap(connection, overlap)
        person = ensure_annotators(connection, ["generated"])["generated"]
        given = [NewLabel(pair, person, "a", False, "human") for pair in range(1, count + 1)]
        add_labels(connection, given)
        done = {"annotator_id": person, "kind": "vote", "swapped": False, "state": "voted"}
        rows = [
            done
            | {"token": new.label_id, "label_id": new.label_id, "pair_id": new.pair_id, "turn": new.pair_id}
            for new in given
        ]
        if rows:
            connection.execute(insert(tasks), rows)
            logged = {"annotator_id": person, "verdict": "a", "created_at": 0}
            log = [logged | {"token": new.label_id, "task_id": new.pair_id} for new in given]
            connection.execute(insert(answers), log)
    return workspace, person


def vote_cpu_ms(workspace, person):
    desk = open_desk(workspace, min_watch=0)
    with workspace.write() as connection:
        view = exchange(desk, person, None, connection)
    began = time.process_time()
    for _ in range(VOTES):
        task = next(task for task in view["tasks"] if task["state"] == "open")
        with workspace.write() as connection:
            view = exchange(desk, person, Vote(**vote(task)), connection)
    assert view["labelled"] == VOTES
    return (time.process_time() - began) / VOTES * 1000


def bare_insert_cpu_ms(path):
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; CREATE TABLE t (id UNIQUE)")
        began = time.process_time()
        for _ in range(VOTES):
            database.execute("INSERT INTO t VALUES (?)", [secrets.token_hex(16)])
        return (time.process_time() - began) / VOTES * 1000


def time_votes(folder):
    floor = bare_insert_cpu_ms(folder / "bare.db")
    for overlap in (1, 2):
        costs = []
        for count in LABEL_COUNTS:
            costs.append(vote_cpu_ms(*crowded_study(folder / f"{overlap}-{count}", count, overlap)))
            what = f"CPU to save a vote and lease the next pair, overlap {overlap}, {count:,} labels"
            report(what, costs[-1], VOTE_CPU_MS, floor, "one bare durable INSERT")
        print(f"  the largest study costs {costs[-1] / costs[0]:.2f} times the empty one; the target is flat")


def real_study(folder):
    workspace = Workspace(folder / "real", create=True)
    add_rollouts(workspace, find_rollouts([Path(os.environ["HUMANSCORE_TEST_DATA"]) / "rollouts"]))
    add_balanced_pairs(workspace, 500)
    with workspace.write() as connection:
        set_overlap(connection, 2)
    pool = all_pairs(workspace)
    drawn = [pair for pair in pool if pair.end_frame - pair.start_frame == WINDOW][:RENDERED]
    render_all(pair_jobs(workspace, [pair.pair_id for pair in drawn]), Workers())
    for pair, source in zip(pool, cycle(drawn)):
        if pair not in drawn:
            os.link(video_path(workspace, source.key), video_path(workspace, pair.key))
    return workspace


def time_keys(server):
    with chromium() as browser, signed_in_page(browser, "about:blank") as page:
        page.add_init_script("addEventListener('keydown', (event) => window.onKey?.(event), true)")
        page.goto(server.link("at the keys"))
        wait_until(page, state="ready")
        page.keyboard.press("Escape")
        page.locator(PLAYER).evaluate(TIME_KEYS)
        done = [label_in_browser(page) for _ in range(PRESSES)]
        wait_until(page, state="ready")
        ours = page.evaluate("waits")
        page.goto(f"{server.url}/desk/guide")
        plain = [page.evaluate(PLAIN_VIDEO, f"/desk/video/{task}") for task in done]
    assert len(ours) == PRESSES
    what = (
        f"Key press to the next pair playing, 95th percentile of {PRESSES} (median {np.median(ours):.0f} ms)"
    )
    report(
        what, np.percentile(ours, 95), KEY_MS, np.percentile(plain, 95), "a plain <video> given the next URL"
    )


def annotate(client, start, rounds, pause):
    """Vote on a timetable, fetching each new video as the player does. Return label ids and waits in ms."""
    held, fetched, given = client.sync(), set(), {}
    for turn in range(rounds):
        for task_id in {task["id"] for task in held} - fetched:
            assert client.http.get(f"/desk/video/{task_id}").status_code == 200
            fetched.add(task_id)
        time.sleep(max(0, start + turn * pause - time.monotonic()))
        answer, began = vote(held[0]), time.perf_counter()
        held = client.sync(answer)
        given[answer["label"]] = (time.perf_counter() - began) * 1000
    return given


def time_crowd(server):
    alone = annotate(Client(server.link("alone")), time.monotonic() + 1, 20, 0.6)
    before, process = len(table_rows(server.workspace)), psutil.Process(server.process.pid)
    clients = [Client(server.link(f"generated {n}")) for n in range(ANNOTATORS)]
    starts = time.monotonic() + 2 + np.random.default_rng(0).uniform(0, PAUSE_SECONDS, ANNOTATORS)
    cpu, given = sum(process.cpu_times()[:2]), {}
    with ThreadPoolExecutor(ANNOTATORS) as threads:
        for own in threads.map(lambda *who: annotate(*who, ROUNDS, PAUSE_SECONDS), clients, starts):
            given |= own
    cpu = (sum(process.cpu_times()[:2]) - cpu) / len(given) * 1000
    stored = [label.label_id for label in table_rows(server.workspace)[before:]]
    assert sorted(stored) == sorted(given) and len(given) == ANNOTATORS * ROUNDS
    what = f"{ANNOTATORS} annotators, a vote each every {PAUSE_SECONDS} s, 95th percentile"
    ours, baseline = (np.percentile(list(waits.values()), 95) for waits in (given, alone))
    report(what, ours, CROWD_MS, baseline, "one annotator alone")
    print(
        f"  {len(given)} votes, no error, none lost or doubled; server CPU {cpu:.1f} ms a vote with its video"
    )


def main():
    parts = set(sys.argv[1:]) or {"vote", "key", "crowd"}
    with tempfile.TemporaryDirectory() as scratch:
        if "vote" in parts:
            time_votes(Path(scratch))
        if parts & {"key", "crowd"}:
            with serving(real_study(Path(scratch)), min_watch=1, render=True) as server:
                if "key" in parts:
                    time_keys(server)
                if "crowd" in parts:
                    time_crowd(server)


if __name__ == "__main__":
    main()
