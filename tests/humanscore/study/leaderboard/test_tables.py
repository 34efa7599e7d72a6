"""Paired tests, bold, columns and formats."""

import csv
import io
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import ttest_rel

import humanscore
from humanscore.study.leaderboard.cells import Column, compare
from rollouts.metric_table import METRICS
from rollouts.utils.errors import HumanScoreError
from tests.labelling import prefer
from tests.support import make_rollout, unavailable

ODD = r"a_b&c% #1 {x} ~^\ <|> $é --v2"


@pytest.fixture(scope="module")
def rollouts():
    """Motions differ far more than trackers do. `best` is always a little ahead, and the others are alike."""
    rng, found = np.random.default_rng(0), []
    for seed in range(16):
        for tracker, more in (("best", 0), ("second", 0.004), (ODD, 0.004)):
            rollout = make_rollout(seed, 60, tracker, noise=0, family=("Daily", "Ground")[seed % 2])
            rollout.qpos[:, 7:] += 0.02 + 0.005 * seed + more + rng.normal(0, 0.002)
            found.append(rollout)
    return found


@pytest.fixture(scope="module")
def study(tmp_path_factory, rollouts):
    with humanscore.Study(tmp_path_factory.mktemp("tables")) as study:
        study.add(rollouts)
        study.pair()
        prefer(study.workspace, ["best", "second", rollouts[2].tracker])
        yield study


def test_a_steady_lead_is_bold_though_the_intervals_overlap(study, rollouts):
    board = study.leaderboard()
    first, second, _ = (row.overall["mpjpe"] for row in board.trackers)
    assert first.interval[1] > second.value
    assert [(each["tracker"], each["metric"]) for each in board.to_json()["best"] if not each["family"]] == [
        ("best", "mpjpe")
    ]
    tests = [each for each in board.comparisons if (each.family, each.metric) == (None, "mpjpe")]
    assert [each.ahead for each in tests] == ["best", "best", None]
    errors = {
        name: [humanscore.measure(r).rollouts[0].mpjpe for r in rollouts if r.tracker == name]
        for name in (tests[2].first, tests[2].second)
    }
    assert tests[2].p == pytest.approx(ttest_rel(*errors.values()).pvalue, abs=0.1)
    assert tests[0].difference == pytest.approx(first.value - second.value)
    assert tests[0].interval[1] < 0 < tests[2].interval[1]
    assert f"**{first.value:.3f} [" in board.to_markdown()
    assert rf"\textbf{{{first.value:.3f}}}" in board.to_latex()
    assert f"<b>{first.value:.3f} [" in board._repr_html_()
    assert all(text in board.chart("mpjpe").to_json() for text in ("MPJPE (rad)", str(second.value)))
    assert "**100.0" not in board.to_markdown()


def test_equal_trackers_are_seldom_told_apart():
    rng, alarms = np.random.default_rng(0), 0
    for _ in range(300):
        weights = np.tile(rng.integers(50, 500, 20), (6, 1)).astype(float)
        column = Column(
            "mpjpe",
            weights * rng.lognormal(0, 0.5, 20) * rng.lognormal(0, 0.2, (6, 20)),
            weights,
            np.arange(20),
        )
        alarms += any(test.ahead for test in compare({None: column}, list("abcdef")))
    assert alarms <= 0.05 * 300


@pytest.mark.parametrize("protocol", ["paper", "released"])
def test_every_column_is_what_metrics_sums_up(real_data, tmp_path, protocol):
    files = real_data / "rollouts/twist2_delayed/HighlyDynamic"
    with humanscore.Study(tmp_path) as study:
        study.add(files, jobs=1)
        row = study.leaderboard(protocol=protocol, columns="all").to_pandas().iloc[-1]
    total = humanscore.measure(files, protocol=protocol, jobs=1).summary.totals[-1]
    assert {name: row[name] for name in METRICS} == pytest.approx(total.metrics)
    assert (row["succ"], row["protocol"]) == (pytest.approx(total.succ), protocol)
    assert (row["mpjpe_low"] is None) == (protocol == "released")


def test_every_table_names_its_setting(study, cli):
    def printed(form):
        return cli(
            "leaderboard", "--protocol=released", "--columns=jerk,succ", "--format", form, "-w", study.root
        ).stdout

    for form in ("table", "markdown", "latex"):
        assert printed(form).count("released protocol, robot g1, all 16 motions, no model") == 4
        assert "Jerk (rad/s" in printed(form)
        assert "MPJPE" not in printed(form)
    rows = list(csv.DictReader(io.StringIO(printed("csv"))))
    assert {(row["protocol"], row["robot"], row["motions"]) for row in rows} == {
        ("released", "g1", "all 16 motions")
    }
    assert {row["metric"] for row in rows} >= {"joint_jerk", "succ_difference", "rating", "wins"}


def test_a_models_notes_reach_every_format(study):
    board = replace(study.leaderboard(), model_notes=["It guesses."], notes=["It guesses."])
    assert all("It guesses." in text for text in (str(board), board.to_markdown(), board.to_csv()))
    assert board.to_latex().count("It guesses.") == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": "speed"}, "No column is called 'speed'"),
        ({"protocol": "ours"}, "paper, released"),
        ({"motions": "some"}, "all, benchmark, unseen, shared"),
        ({"model": "gone.safetensors"}, "no such model file"),
    ],
)
def test_a_bad_choice_is_explained(study, options, message):
    with pytest.raises(HumanScoreError, match=message):
        study.leaderboard(**options)


@pytest.mark.soak_only
@pytest.mark.parametrize("columns", [(), "all"])
def test_the_latex_compiles_and_keeps_its_names(study, tmp_path, columns):
    if not (shutil.which("pdflatex") and shutil.which("pdftotext")):
        unavailable("install texlive-latex-recommended and poppler-utils")
    board = study.leaderboard(columns=columns)
    board = replace(board, trackers=[replace(board.trackers[0], fps=30), *board.trackers[1:]])
    preamble = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    (tmp_path / "table.tex").write_text(rf"{preamble}{board.to_latex()}\end{{document}}", encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-no-shell-escape", "table.tex"]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace", check=False)
    assert log.returncode == 0, log.stdout
    assert "Overfull" not in log.stdout
    assert "too large" not in log.stdout
    text = subprocess.check_output(["pdftotext", tmp_path / "table.pdf", "-"], text=True)
    assert all(words in text for words in ("b&c% #1", "--v2", "paper protocol", "\N{DAGGER}"))
