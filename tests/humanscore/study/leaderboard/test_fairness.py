"""No tracker gains by what it leaves out, and none loses by what another hands in."""

from dataclasses import replace
from itertools import count

import numpy as np
import pytest

from humanscore import Study
from rm.model import save_model
from rollouts.files import find_rollouts, read_rollout
from rollouts.metrics import measure
from tests.labelling import prefer
from tests.rates import logged_at, poses_of
from tests.rm.models import random_model
from tests.support import empty_workspace, make_reference, make_rollout


@pytest.fixture
def rank(tmp_path):
    """The leaderboard of a new study of these rollouts, added one list after another."""
    folders = count()

    def rank(*batches, **options):
        empty_workspace(root := tmp_path / str(next(folders))).close()
        with Study(root) as study:
            for batch in batches:
                assert not study.add(batch, jobs=1).refused
            return study.leaderboard(jobs=1, **options)

    return rank


@pytest.fixture(scope="module")
def real(real_data):
    names = ("wbc", "twist2", "twist2_delayed")
    return {
        name: [read_rollout(path) for path in find_rollouts([real_data / "rollouts" / name])]
        for name in names
    }


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    save_model(random_model(), path := tmp_path_factory.mktemp("model") / "random.safetensors")
    return path


def successes(board):
    return {row.tracker: round(row.overall["succ"].value * board.motions) for row in board.trackers}


def rows(board, *trackers):
    return [row for name in trackers for row in board.to_json()["trackers"] if row["tracker"] == name]


def runs(tracker, frames=120, fall_at=None):
    """Three motions, of which the last may end in a fall."""
    return [make_rollout(seed, frames, tracker, fall_at=fall_at if seed == 2 else None) for seed in range(3)]


def held(rollout, frames):
    padded = {name: np.pad(values, ((0, frames), (0, 0)), "edge") for name, values in rollout.arrays.items()}
    return replace(rollout, qpos=padded["qpos"], ref_qpos=padded["ref_qpos"], signals={})


def test_real_rollouts_keep_their_success_rates_with_a_frame_more_or_less(rank, real):
    shorter = [rollout.window(0, rollout.frames - 1) for rollout in real["wbc"]]
    longer = [replace(held(rollout, 1), tracker="new") for rollout in real["twist2"]]
    assert successes(rank(shorter + real["twist2"], longer)) == {"wbc": 33, "twist2": 28, "new": 28}


@pytest.mark.parametrize(("trick", "suffix"), [("cut_short", ""), ("cut_short", "_v2"), ("not_run", "")])
def test_hiding_real_failures_gains_nothing(rank, real, trick, suffix):
    """One of them comes two frames before its motion ends."""
    results = [(rollout, measure(rollout).failed_at) for rollout in real["twist2_delayed"]]
    kept = [rollout for rollout, failed_at in results if failed_at is None]
    cut = [rollout.window(0, failed_at) for rollout, failed_at in results if failed_at]
    handed_in = [replace(rollout, motion=rollout.motion + suffix) for rollout in cut]
    board = rank(kept + handed_in * (trick == "cut_short"), real["wbc"])
    assert list(successes(board).items()) == [("wbc", 33), ("twist2_delayed", 28)]
    assert board.trackers[1].lacks == {trick: sorted(rollout.motion for rollout in cut)}
    assert any(note.startswith("twist2_delayed") and "10 motions" in note for note in board.notes)


@pytest.mark.parametrize(
    "change",
    [
        lambda rollout: make_rollout(int(rollout.motion[-1]), 122, "new"),
        lambda rollout: make_rollout(int(rollout.motion[-1]), 150, "new"),
        lambda rollout: held(rollout, 50),
        lambda rollout: rollout.window(0, 118),
        lambda rollout: rollout.window(0, 60),
        lambda rollout: rollout.window(40, 120),
        lambda rollout: (
            logged_at(poses_of(rollout), 30) | {"tracker": "new", "motion": rollout.motion, "family": "Daily"}
        ),
    ],
)
def test_a_newcomer_changes_nobodys_figures(rank, model, change):
    old = runs("steady") + runs("shaky", fall_at=80) + runs("partial")[:2]
    before, after = rank(old, model=model), rank(old, [change(each) for each in runs("new")], model=model)
    assert rows(after, "steady", "shaky", "partial") == rows(before, "steady", "shaky", "partial")


@pytest.mark.parametrize(
    ("change", "lack"),
    [
        (lambda rollout: [rollout.window(0, 60)], "cut_short"),
        (lambda rollout: [replace(rollout, qpos=rollout.qpos[:60])], "cut_short"),
        (lambda rollout: [make_rollout(2, 120, "cheat").window(90, 120)], "other_reference"),
        (lambda rollout: [], "not_run"),
    ],
)
def test_no_way_of_hiding_a_fall_gains_a_place(rank, model, change, lack):
    honest = runs("cheat", fall_at=80)
    twin = [replace(rollout, tracker="twin") for rollout in honest]
    for options in ({}, {"model": model}):
        first, last = rank(honest[:2] + change(honest[2]), twin, **options).trackers
        assert (last.label, last.lacks) == ("cheat \N{DAGGER}", {lack: ["motion_002"]})
        assert last.overall["succ"] == first.overall["succ"]


@pytest.mark.parametrize(
    "change",
    [
        lambda rollout: rollout.window(0, 118),
        lambda rollout: replace(rollout, qpos=rollout.qpos[:-1]),
        lambda rollout: rollout.window(1, 120),
        lambda rollout: (
            logged_at(poses_of(rollout), 30)
            | {"tracker": "wobbly", "motion": rollout.motion, "family": "Daily"}
        ),
    ],
)
def test_loggers_that_differ_by_a_frame_or_two_succeed_alike(rank, change):
    board = rank([change(rollout) for rollout in runs("wobbly", fall_at=80)], runs("steady"))
    assert successes(board) == {"steady": 3, "wobbly": 2}
    assert not board.trackers[1].lacks


def test_repeats_count_only_if_others_ran_some(rank):
    def again(rollouts):
        return [replace(rollout, motion=f"{rollout.motion} again") for rollout in rollouts]

    old, new = runs("steady") + runs("wobbly"), runs("shaky", fall_at=80)
    board = rank(old, new + again(new[:2]))
    assert successes(board) == {"steady": 3, "wobbly": 3, "shaky": 2}
    assert board.left_out["motions"] == ["motion_000 again", "motion_001 again"]
    assert rank(old + again(old[:1]), new + again(new[:1])).motions == 4


def test_stopping_gains_nothing_with_a_checkpoint_that_ignores_missing_frames(rank, real_data):
    folder = real_data / "humantracker"
    whole = max(map(read_rollout, find_rollouts([folder / "rollouts"])), key=lambda rollout: rollout.frames)
    cuts = [replace(whole.window(0, frames), tracker=str(frames)) for frames in (100, 260)]
    board = rank([replace(whole, tracker="whole"), *cuts], model=folder / "tiny_checkpoint.pt")
    first, second, third = (row.overall["humanscore"].value for row in board.trackers)
    assert [row.tracker for row in board.trackers] == ["whole", "260", "100"]
    assert first > second > third == 0


def test_a_rollout_that_diverges_in_its_last_frame_fails(rank):
    first, *others = runs("steady")
    assert successes(rank([replace(first, qpos=first.qpos[:-1]), *others])) == {"steady": 2}


def test_a_tracker_recorded_too_slowly_comes_last(rank, model):
    names = {"tracker": "slow", "family": "Daily"}
    slow = [logged_at(poses_of(each), 25) | names | {"motion": each.motion} for each in runs("steady")]
    board = rank(slow, runs("shaky", fall_at=80), model=model)
    assert [(row.tracker, row.fps) for row in board.trackers] == [("shaky", 50), ("slow", 25)]
    assert (board.trackers[1].overall["humanscore"], board.unscored, board.refused) == (None, 0, [])


def test_retiring_a_failure_gains_nothing_unless_its_motion_goes_for_all(tmp_path):
    with Study(tmp_path) as study:
        study.add(runs("steady") + runs("shaky", fall_at=80))
        study.retire(rollout="shaky/motion_002")
        board = study.leaderboard()
        assert (successes(board), board.trackers[1].lacks) == (
            {"steady": 3, "shaky": 2},
            {"retired": ["motion_002"]},
        )
        study.retire(rollout="steady/motion_002")
        assert study.leaderboard().motion_names == ["motion_000", "motion_001"]


def test_ratings_come_from_the_tables_own_motions(tmp_path):
    with Study(tmp_path / "study") as study:
        study.add(runs("steady")[:2] + runs("wobbly") + runs("shaky"))
        study.pair()
        prefer(study.workspace, ["steady", "wobbly", "shaky"])
        save_model(replace(random_model(), trained_on=("motion_000",)), model := tmp_path / "m.safetensors")
        found = {
            scope: study.leaderboard(motions=scope, model=model).ranking
            for scope in ("all", "unseen", "shared")
        }
        assert {scope: ranking.pairs for scope, ranking in found.items()} == {
            "all": 7,
            "unseen": 4,
            "shared": 6,
        }
        assert [rated.tracker for rated in found["all"].ratings] == ["wobbly", "shaky", "steady"]
        assert [rated.tracker for rated in found["shared"].ratings] == ["steady", "wobbly", "shaky"]
        study.benchmark("motion_001")
        assert study.leaderboard(motions="benchmark").ranking is None
        study.retire(pair=1)
        assert study.leaderboard().ranking.pairs <= 4


def test_a_robot_that_stands_still_is_pointed_out(rank):
    walk = make_reference(0, 250)
    walk[:, 0] += np.linspace(0, 6, 250)
    rollout = replace(make_rollout(0, 250, "statue"), qpos=np.tile(walk[0], (250, 1)), ref_qpos=walk)
    board = rank([rollout], columns="succ,drift")
    assert board.trackers[0].overall["root_drift"].value == pytest.approx(6, abs=0.6)
    assert [(flag.kind, flag.start, flag.end) for flag in board.flagged[0].flags] == [("still", 0, 250)]
    assert all(words in str(board) for words in ("does not move 0.0-5.0 s", "stray over 1 m"))
