from collections import Counter
from dataclasses import replace

from db.workspace import Workspace
from humanscore.study.pairs import add_balanced_pairs
from tests.labelling import all_pairs
from tests.support import make_rollout, make_study, save_rollout

FOUR = ("w", "x", "y", "z")


def pool_of(rollouts, tmp_path, cli):
    cli("add", *(save_rollout(rollout, tmp_path) for rollout in rollouts), "-w", tmp_path / "study")
    cli("pair", "-w", tmp_path / "study")
    return all_pairs(Workspace(tmp_path / "study"))


def spread(values):
    counts = Counter(values).values()
    return max(counts) - min(counts)


def test_the_pool_is_even_and_stays_so_as_it_grows(tmp_path):
    families = ["Daily", "Daily", "Daily", "Ground"]
    study = make_study(tmp_path, pairs=24, motions=12, frames=500, trackers=FOUR, families=families)
    first = all_pairs(study)
    add_balanced_pairs(study, 36, seed=5)
    grown = all_pairs(study)
    assert (len(grown), grown[:24]) == (60, first)
    for pool in (first, grown):
        assert spread(pair.family for pair in pool) == 0
        assert len({pair.motion for pair in pool}) == 12
        assert spread(pair.motion for pair in pool if pair.family == "Daily") <= 1
        assert spread((pair.motion, pair.start_frame) for pair in pool if pair.family == "Ground") <= 1
        assert spread(frozenset((pair.tracker_a, pair.tracker_b)) for pair in pool) <= 2
    assert 18 <= sum(pair.tracker_a < pair.tracker_b for pair in grown) <= 42
    assert add_balanced_pairs(study, 1000) == 12 * 2 * 6 - 60


def test_a_seed_decides_the_pool(tmp_path):
    def pool(name, seed):
        study = make_study(tmp_path / name, pairs=0)
        add_balanced_pairs(study, 6, seed)
        return all_pairs(study)

    assert pool("first", 1) == pool("again", 1) != pool("other", 2)


def test_windows_under_a_second_are_left_out(tmp_path, cli):
    rollouts = [make_rollout(n, n, tracker) for n in (49, 299, 300) for tracker in "xy"]
    windows = sorted((p.motion, p.start_frame, p.end_frame) for p in pool_of(rollouts, tmp_path, cli))
    assert windows == [("motion_299", 0, 250), ("motion_300", 0, 250), ("motion_300", 250, 300)]


def test_two_fallen_robots_get_a_small_share(tmp_path, cli):
    rollouts = [make_rollout(seed, 500, tracker, fall_at=100) for seed in range(7) for tracker in FOUR]
    assert Counter(pair.start_frame for pair in pool_of(rollouts, tmp_path, cli)) == {0: 42, 250: 2}


def test_a_file_that_stops_at_a_fall_is_shown_ending_but_a_shorter_run_is_not(tmp_path, cli):
    whole = make_rollout(1, 200, "whole")
    fell, short = make_rollout(1, 90, "fell", fall_at=80), make_rollout(1, 120, "short")
    pool = pool_of([fell, whole, short, replace(whole, tracker="twin")], tmp_path, cli)
    ends = {" ".join(sorted((pair.tracker_a, pair.tracker_b))): pair.end_frame for pair in pool}
    assert ends == {
        "fell whole": 200,
        "fell twin": 200,
        "fell short": 120,
        "short whole": 120,
        "short twin": 120,
    }
