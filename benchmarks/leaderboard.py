"""A cold leaderboard of 100,000 scored rollouts and 120,000 labels: the command, and the page's first visit.

    python benchmarks/leaderboard.py [--rollouts N] [--trackers N] [--no-page]

The rows are generated straight into the database, and measure cost alone. No rollout file is written.
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
from sqlalchemy import insert

from db.figures import figure_columns
from db.label_tables import annotators, labels, pairs
from db.leaderboard import save_scores
from db.models import add_model, model_path
from db.tables import motions, rollouts
from db.workspace import Workspace
from humanscore.jobs.runs import command
from humanscore.study.leaderboard.board import BoardOptions, build_leaderboard
from humanscore.study.leaderboard.scores import describe_model
from rm.model import save_model
from rollouts.g1 import FAMILIES
from tests.browser import chromium
from tests.rm.models import random_model
from tests.serving import serving, signed_in_page
from tests.support import make_rollout

FRAMES = 250


def fill(root, count, trackers):
    study, rng, size = Workspace(root, create=True), np.random.default_rng(0), count // trackers
    save_model(random_model(), model := model_path(study, "random"))
    results = [figure_columns(make_rollout(frames=FRAMES, fall_at=at)) for at in (None, 100)]
    motion = {"frames": FRAMES, "reference": "", "source": ""}
    rollout = {"frames": FRAMES, "recorded": FRAMES, "signals": ""}
    pair = {"start_frame": 0, "end_frame": FRAMES, "key": ""}
    label = {"kind": "vote", "swapped": False, "origin": "scripted", "created_at": 0}
    tables = {
        motions: (
            motion | {"id": n + 1, "name": f"motion_{n}", "family": FAMILIES[n % 4], "source_group": n + 1}
            for n in range(size)
        ),
        rollouts: (
            rollout
            | results[rng.random() < 0.1]
            | {"motion_id": n % size + 1, "tracker": f"tracker_{n // size}", "content_id": f"{n:032}"}
            | {"mpjpe": rng.lognormal(-2.5, 0.3), "flags": [["jumps", 10, 15]] if n % 50 == 0 else None}
            for n in range(count)
        ),
        pairs: (
            pair | {"motion_id": n % size + 1, "rollout_a": n + 1, "rollout_b": (n + size) % count + 1}
            for n in range(count)
        ),
        annotators: ({"name": f"script {n}"} for n in range(2)),
        labels: (
            label
            | {"label_id": str(n), "pair_id": n % count + 1, "annotator_id": n // count + 1}
            | {"verdict": "ab"[rng.random() < 0.4]}
            for n in range(count * 6 // 5)
        ),
    }
    with study.write() as connection:
        for table, rows in tables.items():
            connection.execute(insert(table), list(rows))
        add_model(connection, "random", "fast", "scripted", False)
        digest, score = describe_model(model).digest, {"frames": FRAMES, "worst_start": 0}
        for ids in np.array_split(np.arange(1, count + 1), 100):
            rows = [score | {"rollout_id": n, "humanscore": 100 * rng.random()} for n in ids.tolist()]
            save_scores(connection, digest, rows)
    return study, model


def seconds(work, times=5):
    def once():
        began = time.perf_counter()
        work()
        return time.perf_counter() - began

    return median(once() for _ in range(times))


def first_visit(study):
    """In a new server, from the click on the page's link until it is drawn."""
    idle = '[data-testid="stApp"][data-test-script-state="notRunning"]'
    with chromium() as browser, serving(study) as server, signed_in_page(browser, server.owner_link) as page:
        page.get_by_role("link", name="People").first.click()
        page.locator(f'{idle} h1:text-is("People")').wait_for()
        began, waits = time.perf_counter(), []
        page.get_by_role("link", name="Leaderboard").first.dispatch_event("click")
        for selector in (".hs-board", f"{idle} .hs-board"):
            while not page.locator(selector).count():
                time.sleep(0.02)
            waits.append(time.perf_counter() - began)
    return waits


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rollouts", type=int, default=100_000)
    parser.add_argument("--trackers", type=int, default=4)
    parser.add_argument("--no-page", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        study, model = fill(Path(folder, "study"), options.rollouts, options.trackers)

        def run(name):
            subprocess.run(command(name, "-w", study.root), check=True, stdout=subprocess.DEVNULL)

        print(f"Building it: {seconds(lambda: build_leaderboard(study, BoardOptions(model))):.2f} s")
        for name in ("leaderboard", "status"):
            print(f"humanscore {name}, in a new process: {seconds(lambda name=name: run(name)):.2f} s")
        if not options.no_page:
            print(
                "The page's first visit: its table {:.2f} s, all of it {:.2f} s".format(*first_visit(study))
            )


if __name__ == "__main__":
    main()
