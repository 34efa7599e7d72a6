"""Time each import and export at a usual size and at ten times that.

The labels are generated. For tables they lie on as many different pairs as the real rollouts give, and for
folders on the few hundred pairs of whole windows. Each baseline moves the same data with plain library
calls and checks nothing. Times leave out Python's start, and CPU times leave out worker processes.

    HUMANSCORE_TEST_DATA=... python benchmarks/imports_exports.py
"""

import os
import shutil
import sqlite3
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import closing
from dataclasses import replace
from itertools import combinations, cycle, islice
from pathlib import Path
from random import Random

import numpy as np
import pandas as pd

from db.verdicts import CHOICES
from db.workspace import Workspace
from humanscore.datasets.exports import export_labels
from humanscore.datasets.imports import import_labels
from humanscore.datasets.options import ExportOptions
from humanscore.datasets.pair_lookup import stored_rollouts
from humanscore.datasets.rows import REQUIRED
from humanscore.study.additions import add_rollouts
from rollouts.files import find_rollouts, read_rollout
from rollouts.g1 import WINDOW

TARGET_LABELS, TARGET_SECONDS = 50_000, 10
PANDAS = {
    "csv": (pd.read_csv, lambda frame, path: frame.to_csv(path, index=False)),
    "jsonl": (
        lambda path: pd.read_json(path, lines=True),
        lambda frame, path: frame.to_json(path, orient="records", lines=True),
    ),
    "parquet": (pd.read_parquet, pd.DataFrame.to_parquet),
}


def timed(function, *arguments):
    """Wall and CPU seconds, and the result."""
    wall, cpu = time.perf_counter(), time.process_time()
    result = function(*arguments)
    return time.perf_counter() - wall, time.process_time() - cpu, result


def report(what, size, ours, baseline, name):
    verdict = ""
    if size == TARGET_LABELS:
        verdict = f"  target {TARGET_SECONDS} s: {'met' if ours[0] < TARGET_SECONDS else 'MISSED'}"
    print(
        f"{what:<22}{size:>7,} labels {ours[0]:6.2f} s ({ours[1]:5.2f} CPU)   "
        f"{name} {baseline[0]:5.2f} s, ours is {ours[0] / baseline[0]:4.1f}x that{verdict}",
        flush=True,
    )


def copy_of(study, name):
    shutil.rmtree(study.root.with_name(name), ignore_errors=True)
    return Workspace(shutil.copytree(study.root, study.root.with_name(name), copy_function=shutil.copyfile))


def with_labels(unlabelled, count, stride=1):
    """A copy of the study with `count` generated labels, on windows that start every `stride` frames."""
    study, rng, rivals = copy_of(unlabelled, "labelled"), Random(0), defaultdict(list)
    with study.read() as connection:
        for named in stored_rollouts(connection):
            rivals[named.motion].append(named.rollout)
    windows = [
        (motion, start, a.tracker, b.tracker)
        for motion, own in rivals.items()
        for a, b in combinations(own, 2)
        for start in range(0, min(a.recorded, b.recorded) - 10, stride)
    ]
    rng.shuffle(windows)
    rows = [
        (*window, rng.choice(CHOICES[:4]), f"judge {number // len(windows)}-{rng.randrange(20)}")
        for number, window in enumerate(islice(cycle(windows), count))
    ]
    pd.DataFrame(rows, columns=REQUIRED).to_csv(study.root / "typed.csv", index=False)
    import_labels(study, study.root / "typed.csv", "scripted")
    return study


def export(study, path, **options):
    return export_labels(study, path, ExportOptions(labels="all", force=True, **options))


def time_tables(unlabelled, count, folder):
    study = with_labels(unlabelled, count)
    for suffix, (read, write) in PANDAS.items():
        path, flat = folder / f"labels.{suffix}", folder / f"{count}-{suffix}.db"
        out, empty = timed(export, study, path), copy_of(unlabelled, "empty")
        back = timed(import_labels, empty, path)
        assert out[2].labels.total() == back[2].added.total() == count
        with closing(sqlite3.connect(flat)) as plain:
            loaded = timed(lambda: read(path).to_sql("labels", plain, index=False))  # noqa: B023
            dumped = timed(lambda: write(pd.read_sql("SELECT * FROM labels", plain), folder / "plain"))  # noqa: B023
        report(f"export {suffix}", count, out, dumped, "pandas, one flat table")
        report(f"import {suffix}", count, back, loaded, "pandas, one flat table")
        empty.close()
    report("import parquet again", count, timed(import_labels, study, path), loaded, "pandas, one flat table")
    by_pair = timed(lambda: export(study, path, by="pair"))
    report("export parquet by pair", count, by_pair, dumped, "pandas, one flat table")
    study.close()


def time_folder(unlabelled, count, folder, file_format):
    study, path = with_labels(unlabelled, count, WINDOW), folder / file_format
    shutil.rmtree(path, ignore_errors=True)
    out = timed(lambda: export(study, path, format=file_format))
    report(
        f"export {file_format}", count, out, timed(durable_copy, path, folder / "copy"), "copying the result"
    )
    empty = Workspace(folder / f"{file_format}-{count}", create=True)
    back = timed(import_labels, empty, path)
    assert back[2].added.total() == (count if file_format == "hf" else out[2].pairs)
    report(f"import {file_format}", count, back, timed(load_arrays, path), "numpy.load of its files")
    shutil.rmtree(folder / "copy")
    study.close()


def durable_copy(source, target):
    for path in shutil.copytree(source, target).rglob("*.*"):
        with path.open("rb") as file:
            os.fsync(file.fileno())


def load_arrays(folder):
    for path in folder.rglob("*.npz"):
        with np.load(path) as file:
            dict(file)


def with_signals(path, options):
    """A real rollout, with stand-ins for the signals that the humantracker format needs."""
    rollout = read_rollout(path, options)
    joints, force = rollout.qpos[:, 7:], np.repeat(rollout.signals["foot_force"], 3, axis=1)
    signals = {"action": joints, "motor_target": joints, "foot_force": force}
    return replace(rollout, signals=rollout.signals | signals)


def main():
    if not os.environ.get("HUMANSCORE_TEST_DATA"):
        sys.exit("Set HUMANSCORE_TEST_DATA to the folder of real rollouts.")
    data = Path(os.environ["HUMANSCORE_TEST_DATA"])
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        study = Workspace(folder / "rollouts", create=True)
        add_rollouts(study, find_rollouts([data / "rollouts"]), jobs=1, read=with_signals)
        study.close()
        for count in (TARGET_LABELS // 10, TARGET_LABELS):
            time_tables(study, count, folder)
            for file_format in ("hf", "humantracker"):
                time_folder(study, count, folder, file_format)


if __name__ == "__main__":
    main()
