import csv
import io
import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.linear_model import LogisticRegression

from db.workspace import Workspace
from humanscore import Study
from humanscore.study.leaderboard.board import BoardOptions, build_leaderboard
from humanscore.study.leaderboard.ranking import PRIOR, judged_pairs, rank_by_labels
from humanscore.study.leaderboard.worst import worst_clips
from rollouts.files import find_rollouts
from tests.labelling import all_pairs, label_pairs, prefer
from tests.support import make_rollout, make_study, save_rollout


@pytest.fixture
def board(tmp_path, cli):
    """Add rollouts, and return the leaderboard's JSON."""

    def board(rollouts, *arguments):
        if rollouts:
            cli(
                "add", *(save_rollout(rollout, tmp_path / "in") for rollout in rollouts), "-w", tmp_path / "w"
            )
        return json.loads(cli("leaderboard", "--json", *arguments, "-w", tmp_path / "w").stdout)

    return board


def off_by(error, seed, frames, tracker, **options):
    """A rollout whose MPJPE is `error`."""
    rollout = make_rollout(seed, frames, tracker, noise=0, **options)
    rollout.qpos[:, 7:] += error
    return rollout


def ranked(games):
    """The ranking from (tracker a, tracker b, each vote's share for a, source group)."""
    names = sorted({name for game in games for name in game[:2]})
    rows = [
        (pair, names.index(a), names.index(b), share, False, True)
        for pair, (a, b, shares, _) in enumerate(games)
        for share in shares
    ]
    judged = judged_pairs(np.rec.fromrecords(rows, names="pair_id,rollout_a,rollout_b,share,ruling,scripted"))
    groups = [group for *_, shares, group in games if np.isfinite(shares).any()]
    return rank_by_labels(names, judged["rollout_a"], judged["rollout_b"], judged, groups)


def test_a_worked_table(board):
    stopped = off_by(0.05, 2, 300, "y")
    fallen = stopped.qpos[:100].copy()
    fallen[-1, 2] -= 0.3
    found = board(
        [
            *(
                off_by(0.01, 1, 100, "x"),
                off_by(0.03, 2, 300, "x"),
                off_by(0.02, 3, 100, "x", family="Ground"),
            ),
            *(off_by(0.01, 1, 100, "y"), replace(stopped, qpos=fallen)),
            off_by(0.04, 3, 100, "y", family="Ground"),
            off_by(0.09, 4, 100, "x"),
        ],
        *("--motions", "shared"),
    )
    x, y = found["trackers"]
    assert (x["tracker"], found["motions"], found["left_out"]["motions"]) == ("x", 3, ["motion_004"])
    assert x["families"]["Daily"]["mpjpe"]["value"] == pytest.approx(0.025)
    assert x["families"]["Daily"]["mpjpe"]["interval"] is None
    assert y["families"]["Daily"]["mpjpe"]["value"] == pytest.approx(0.03)
    assert x["overall"]["mpjpe"]["value"] == pytest.approx(0.024)
    assert y["overall"]["succ"]["value"] == pytest.approx(2 / 3)
    assert y["overall"]["succ"]["interval"] == pytest.approx(binomtest(2, 3).proportion_ci())
    assert y["families"]["Ground"]["succ"] == {"value": 1, "interval": None}
    assert x["overall"]["humanscore"] is None
    assert any("motion_004" in note for note in found["notes"])


def test_trackers_that_share_nothing_with_the_rest_are_named(board, tmp_path, cli):
    many = [make_rollout(seed, 60, tracker) for seed in range(3) for tracker in "xy"]
    found = board([*many, make_rollout(9, 60, "lone")])
    assert ([row["tracker"] for row in found["trackers"]], found["left_out"]["trackers"]) in [
        (order, ["lone"]) for order in (["x", "y"], ["y", "x"])
    ]
    assert board([], "--tracker", "lone")["motions"] == 1
    for names, message in ((["x", "lone"], "share no motion"), (["z"], "lone, x, y")):
        asked = [word for name in names for word in ("--tracker", name)]
        assert message in cli("leaderboard", *asked, "-w", tmp_path / "w", ok=False).stderr


def test_benchmark_motions_can_be_ranked_alone(study, cli):
    cli("benchmark", "motion_001", "motion_002.npz", "-w", study.root)
    found = json.loads(cli("leaderboard", "--json", "--motions", "benchmark", "-w", study.root).stdout)
    assert list(found["trackers"][0]["families"]) == ["HighlyDynamic", "Interaction"]


def test_ratings_match_a_logistic_regression_and_their_intervals_hold_the_truth():
    rng, truth, names = np.random.default_rng(0), np.array([1.0, 0.2, -0.3, -0.9]), "wxyz"
    sides = np.array([rng.permutation(4)[:2] for _ in range(900)])
    design = np.eye(4)[sides[:, 0]] - np.eye(4)[sides[:, 1]]
    first_won = rng.random(900) < 1 / (1 + np.exp(-design @ truth))
    games = [
        (names[a], names[b], [float(won)], n // 5)
        for n, ((a, b), won) in enumerate(zip(sides, first_won, strict=True))
    ]
    fitted = LogisticRegression(C=1 / PRIOR, fit_intercept=False, tol=1e-10).fit(design, first_won).coef_[0]
    ratings = ranked(games).ratings
    assert [rated.tracker for rated in ratings] == list(names)
    assert [rated.rating for rated in ratings] == pytest.approx(1000 + 400 * fitted / np.log(10), abs=0.01)
    for rated, strength in zip(ratings, truth, strict=True):
        low, high = rated.interval
        assert low < 1000 + 400 * strength / np.log(10) < high < low + 130


def test_each_pair_counts_once_in_the_win_matrix():
    games = [("x", "y", [1] * 8, 0), ("y", "x", [1, 0.5], 0), ("x", "y", [np.nan], 0), ("p", "q", [1], 0)]
    ranking = ranked(games)
    assert (ranking.pairs, ranking.wins["x"]["y"], ranking.wins["y"]["x"]) == (3, 0.625, 0.375)
    assert ranking.wins["x"]["p"] is None
    assert [(rated.tracker, rated.league) for rated in ranking.ratings] == [
        ("x", 1),
        ("y", 1),
        ("p", 2),
        ("q", 2),
    ]


def test_a_ruling_replaces_a_pairs_votes_on_both_databases(tmp_path, database_url):
    with Study(make_study(tmp_path, url=database_url, motions=1, trackers=["x", "y"])) as study:
        (pair,) = all_pairs(study.workspace)

        def share_of_a():
            return study.leaderboard(labels="all", columns="all").ranking.wins[pair.tracker_a][pair.tracker_b]

        for name, verdict in (("p", "a"), ("q", "both_bad"), ("r", "cannot_compare")):
            label_pairs(study.workspace, {pair.pair_id: verdict}, name)
        label_pairs(study.workspace, {pair.pair_id: "b"}, "p", kind="repeat")
        assert share_of_a() == 0.75
        for name, verdict, share in (("s", "a", 1), ("t", "b", 0)):
            label_pairs(study.workspace, {pair.pair_id: verdict}, name, kind="ruling")
            assert share_of_a() == share


def test_scripted_labels_rank_only_while_human_ones_are_few(study, cli):
    def rated():
        ranking = json.loads(cli("leaderboard", "--json", "-w", study.root).stdout)["ranking"]
        return ranking["label_origin"], ranking["ratings"][0]["tracker"]

    prefer(study, ["steady", "wobbly", "shaky"])
    assert rated() == ("scripted", "steady")
    for form in ("table", "csv", "markdown", "latex"):
        assert "scripted" in cli("leaderboard", "--format", form, "-w", study.root).stdout
    label_pairs(study, {1: "a"}, "first few", "human")
    assert rated() == ("scripted", "steady")
    prefer(study, ["shaky", "wobbly", "steady"], annotator="second", origin="human")
    assert rated() == ("human", "shaky")


def test_names_stay_text_in_every_format(board, tmp_path, cli):
    name = "=1|[red]a_b&c%"
    board([off_by(0.02, seed, 60, name) for seed in (1, 2)])

    def printed(form):
        return cli("leaderboard", "--format", form, "-w", tmp_path / "w").stdout

    assert name in printed("table")
    assert r"| =1\|[red]a\_b\&c% | 100.0 [15.8, 100.0] | 0.020 | - |" in printed("markdown")
    assert r"=1\textbar{}{[}red{]}a\_b\&c\% & 100.0" in printed("latex")
    row = list(csv.DictReader(io.StringIO(printed("csv"))))[1]
    assert (row["tracker"], row["metric"], float(row["value"])) == (f"'{name}", "mpjpe", pytest.approx(0.02))


def test_a_cell_leads_to_the_moment_of_its_earliest_failure(board, tmp_path):
    board([make_rollout(1, 900), make_rollout(2, 900, fall_at=800), make_rollout(3, 900, fall_at=510)])
    study = Workspace(tmp_path / "w")
    first, second = worst_clips(
        study, build_leaderboard(study, BoardOptions()), "steady", "Daily", "succ", count=2
    )
    assert (first.motion, second.motion) == ("motion_003", "motion_002")
    assert first.start < 495 < 510 < first.end == first.start + 250


def test_humanscore_cells_are_the_frame_weighted_scores_of_the_files(board, tmp_path, cli):
    trackers = ("steady", "wobbly", "shaky")
    board([make_rollout(seed, 60 + 5 * seed, tracker) for seed in range(20) for tracker in trackers])
    for command in (["pair"], ["judge"], ["train", "--labels", "scripted"]):
        cli(*command, "-w", tmp_path / "w")
    found = board([])
    files = find_rollouts([tmp_path / "in/shaky"])
    scores = [
        row["humanscore"] for row in json.loads(cli("score", *files, "--json", "-w", tmp_path / "w").stdout)
    ]
    assert [row["tracker"] for row in found["trackers"]] == list(trackers)
    expected = np.average(scores, weights=60 + 5 * np.arange(20))
    assert found["trackers"][2]["overall"]["humanscore"]["value"] == pytest.approx(expected, abs=0.05)
    split = json.loads(cli("report", "--json", "-w", tmp_path / "w").stdout)["split"]
    assert (found["label_origin"], found["trained_on"]) == ("scripted", 20 - len(split["test"]))
    assert all(any(words in note for note in found["notes"]) for words in ("scripted", "was trained on"))
    unseen = board([], "--motions", "unseen")
    assert (unseen["motions"], unseen["trained_on"]) == (len(split["test"]), 0)


def test_failing_at_once_is_not_rewarded_for_its_small_error(board):
    at_once, late = off_by(0, 1, 100, "at once"), off_by(0.05, 1, 100, "late")
    found = board([replace(at_once, qpos=at_once.qpos[:1]), replace(late, qpos=late.qpos[:90])])
    assert [row["tracker"] for row in found["trackers"]] == ["late", "at once"]
