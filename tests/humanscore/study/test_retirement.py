"""Retired pairs and rollouts leave everything, and come back whole."""

import json
from contextlib import closing

import pytest

from db.judgments import judgments
from humanscore import HumanScoreError, Study
from tests.annotate.desk_support import Seat, pairs_of, without_checks
from tests.labelling import all_pairs, prefer
from tests.support import make_study


def in_use(study, tmp_path):
    """The pairs that training and an export see, and the motions that every tracker has."""
    with study.workspace.read() as connection:
        trained = {each.pair.pair_id for each in judgments(connection, "human")}
    exported = study.export_labels(tmp_path / "out.csv", force=True).labels["human"]
    return trained, exported, study.leaderboard(motions="shared").trackers[0].overall.episodes


def test_a_retired_pair_and_rollout_leave_everything_and_come_back(tmp_path, database_url):
    with closing(without_checks(make_study(tmp_path, url=database_url), overlap=2)) as workspace:
        study, pool = Study(workspace), all_pairs(workspace)
        prefer(workspace, ["steady", "wobbly", "shaky"], origin="human")
        before, holder = in_use(study, tmp_path), Seat(workspace, "holder")
        held = pairs_of(holder.sync())[0]
        motion = next(pair.motion for pair in pool if pair.motion != pool[held - 1].motion)
        its = {p.pair_id for p in pool if p.motion == motion and "shaky" in (p.tracker_a, p.tracker_b)}
        assert study.retire(pair=held, rollout=f"shaky/{motion}", reason="torn").pairs == 3
        left = before[0] - its - {held}
        assert in_use(study, tmp_path) == (left, 9, 3)
        assert set(pairs_of(holder.label())) == left
        assert study.pair().added == 0, "a retired pair is not made again"
        assert study.retire(pair=held, rollout=f"shaky/{motion}", undo=True).items == []
        assert in_use(study, tmp_path) == (before[0], before[1] + len(left), before[2])
        assert set(pairs_of(holder.label())) == its | {held}


def test_lifting_one_reason_leaves_the_others(study):
    def retired():
        return all_pairs(study)[0].retired

    first, api = all_pairs(study)[0], Study(study)
    rollout = f"{first.tracker_a}/{first.family}/{first.motion}"
    api.retire(pair=1, rollout=rollout)
    api.benchmark(first.motion)
    api.benchmark(first.motion, unmark=True)
    assert retired()
    assert "stays out" in api.retire(pair=1, undo=True).warnings[0] and retired()
    api.benchmark(first.motion)
    api.retire(rollout=rollout, undo=True)
    assert retired()
    api.benchmark(first.motion, unmark=True)
    assert not retired()


def test_a_retired_rollout_gets_no_new_pairs(tmp_path):
    with Study(make_study(tmp_path, pairs=0, motions=1)) as study:
        study.retire(rollout="shaky/motion_000")
        assert study.pair().total == 1


def test_the_command_lists_and_an_unknown_name_changes_nothing(study, cli):
    cli("retire", "--pair", 2, "--reason", "black video", "-w", study.root)
    assert (
        "No pair has the number 99"
        in cli("retire", "--pair=1", "--pair=99", "-w", study.root, ok=False).stderr
    )
    with pytest.raises(HumanScoreError, match="No rollout here is 'nobody/x'"):
        Study(study).retire(pair=3, rollout="nobody/x")
    listed = json.loads(cli("retire", "--json", "-w", study.root).stdout)["items"]
    assert listed == [{"kind": "pair", "id": 2, "name": "2", "reason": "black video"}]
