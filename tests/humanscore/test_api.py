"""The whole product from Python."""

import gc
import inspect
import json
import random
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from threadpoolctl import threadpool_info

import humanscore
from humanscore.cli import app
from rollouts.utils.public import in_python
from tests.support import make_rollout, make_rollouts

ROOT = Path(__file__).parents[2]


def arrays(rollout):
    return {"qpos": rollout.qpos, "ref_qpos": rollout.ref_qpos, "fps": 50}


def global_state():
    generators = random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()
    pools = {pool["filepath"]: pool["num_threads"] for pool in threadpool_info()}
    return (
        generators,
        gc.isenabled(),
        gc.get_threshold(),
        torch.get_num_threads(),
        torch.is_grad_enabled(),
        pools,
    )


def test_a_study_from_arrays_to_a_table_is_silent_and_changes_no_global_state(tmp_path, capfd):
    import sklearn.linear_model  # noqa: F401 (so that its thread pool is there to be compared)

    before = global_state()
    study = humanscore.Study(tmp_path / "new")
    made = [make_rollout(seed, 50, name) for seed in range(8) for name in ("steady", "wobbly", "shaky")]
    named = [
        arrays(each) | {"tracker": each.tracker, "motion": each.motion, "family": "daily"} for each in made
    ]
    results = [
        study.add(named),
        study.pair(),
        study.judge(),
        study.export_labels(tmp_path / "a.csv", labels="all"),
    ]
    results += [
        study.import_labels(tmp_path / "a.csv"),
        study.train(labels="scripted", settings={"epochs": 1, "min_steps": 0}),
        study.leaderboard(),
        study.score(arrays(made[0])),
        study.status(),
        study.progress(),
        study.quality("scripted"),
        study.models(),
        humanscore.measure(named),
    ]
    assert capfd.readouterr() == ("", "")
    *rest, pools = global_state()
    assert (*rest, {path: pools[path] for path in before[-1]}) == before
    assert (results[0].added, results[1].total, results[2].added, results[4].skipped["known"]) == (
        24,
        24,
        24,
        24,
    )
    assert results[5].align_rate == results[5].to_json()["align_rate"]
    assert set(results[6].to_pandas()["tracker"]) == {"steady", "wobbly", "shaky"}
    for result in results:
        assert len(result.to_pandas()), type(result)
        assert json.dumps(result.to_json(), allow_nan=False)
        assert not re.search(r"\s--[a-z]|`humanscore [a-z]", str(result)), str(result)
    for result in results[5:7]:
        assert "<table" in (html := result._repr_html_()) and "<svg" in html


def test_a_name_stays_text_in_a_notebook():
    named = arrays(make_rollout(frames=20)) | {"tracker": "<script>x</script>"}
    assert "<script>" not in humanscore.measure(named)._repr_html_()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda study: study.report(), "`study.train()`"),
        (lambda study: study.pair(strategy="best"), "Choose from: balanced, uncertain"),
        (lambda study: study.pair(0), "`count` must be at least 1"),
        (lambda study: study.train(labels="mine"), "Choose from: human, scripted, all"),
        (lambda study: study.export_labels("labels.txt"), "format"),
        (lambda study: humanscore.read_rollout("absent.npz"), "absent.npz"),
    ],
)
def test_errors_speak_python(study, call, message):
    with pytest.raises(humanscore.HumanScoreError) as caught:
        call(humanscore.Study(study.root))
    assert message in str(caught.value)
    assert "--" not in str(caught.value)


def test_refused_arrays_say_what_they_lack(tmp_path):
    given = arrays(make_rollout(frames=20))
    result = humanscore.Study(tmp_path).add(
        [given, {"qpos": given["qpos"], "ref_qpos": given["ref_qpos"]}, 3]
    )
    assert len(humanscore.measure(given["qpos"]).refused) == 1
    assert humanscore.Study(tmp_path).add(given, tracker=5000, motion=7).added == 1
    for error, hint in zip(result.refused, ('tracker="', "fps=30", "not a rollout"), strict=True):
        assert hint in str(error)


def test_respelling_leaves_file_names_alone():
    assert (
        in_python("runs/--fps/a--quat.npz, --fps.npz: use --fps 30")
        == "runs/--fps/a--quat.npz, --fps.npz: use fps=30"
    )


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("Pass --force to replace it", "Pass force=True to replace it"),
        ("give --tracker and --family.", "give `tracker` and `family`."),
        ("give --robot k1.", 'give robot="k1".'),
        ("--no-practice --attention 0.", "practice=False, attention=0."),
        ("Add --set guard=False.", 'Add settings={"guard": False}.'),
        ("`humanscore restore --database`", "`humanscore.Study.restore(database=...)`"),
        ("`humanscore train --without a --without b`", '`study.train(without=["a", "b"])`'),
    ],
)
def test_options_are_respelt_as_python_takes_them(written, shown):
    assert in_python(written) == shown


def test_every_command_has_the_python_name_that_messages_and_the_manual_give_it():
    import typer

    manual = (ROOT / "docs/python.md").read_text(encoding="utf-8")
    for command in typer.main.get_command(app).commands:
        owner, *names = in_python(f"`humanscore {command}`").strip("`()").split(".")
        found = humanscore if owner == "humanscore" else humanscore.Study
        for name in names:
            found = getattr(found, name)
    methods = [name for name, _ in inspect.getmembers(humanscore.Study) if not name.startswith("_")]
    listed = re.findall(r"^\| (`.*?) \|", manual.partition("## Without a workspace")[2], re.MULTILINE)
    assert set(re.findall(r"\w+", " ".join(listed))) <= set(humanscore.__all__)
    assert [name for name in (*methods, *humanscore.__all__) if not re.search(rf"[`.]{name}\b", manual)] == [
        "close"
    ]


@pytest.mark.parametrize("name", ["db", "render", "rm", "rollouts", "annotate"])
def test_a_users_module_with_one_of_our_names(tmp_path, name):
    (tmp_path / f"{name}.py").write_text("KP = 100")
    make_rollouts(tmp_path / "data", motions=1, trackers=["steady"])

    def python(*arguments):
        return subprocess.run(
            [sys.executable, *arguments], cwd=tmp_path, capture_output=True, text=True, check=False
        )

    assert "Added 1 rollout" in python("-m", "humanscore", "add", "data").stdout
    assert f"{tmp_path / name}.py hides" in python("-c", "import humanscore; humanscore.Study").stderr
