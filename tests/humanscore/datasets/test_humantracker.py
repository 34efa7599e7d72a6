"""HumanTracker studies in, and folders for its trainer out."""

import json
import math
import re
import shutil
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from random import Random
from types import SimpleNamespace

import numpy as np
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from db.judgments import Judgment
from db.tables import motions, rollouts
from db.workspace import Workspace
from humanscore.datasets.humantracker.writer import _motion_ids
from humanscore.datasets.imports import import_labels
from humanscore.study.additions import add_rollouts
from rollouts.files import find_rollouts
from rollouts.g1 import FAMILIES
from rollouts.utils.errors import HumanScoreError
from tests.humanscore.datasets.studies import HEADER, give, standing, take
from tests.labelling import all_pairs, table_rows
from tests.support import SOAK, make_rollout, save_rollout

pytestmark = pytest.mark.xdist_group("humantracker")

WIDTHS = dict(
    re.findall(
        r"(\w+)=(\d+)",
        """ref_pose=7 ref_root_navi_vel=3 ref_joint_pos=29 ref_joint_vel=29 ref_foot_contact=2 sensor_pose=7
        imu_pose=7 action=25 motor_target=29 joint_pos=29 joint_vel=29 foot_contact=2 foot_force=6 foot_vel=6
        foot_acc=6 linvel_pelvis=3 root_navi_vel=6 acu_root2gv_lin_vel=3 acu_root2gv_ang_vel=3
        acu_kpt2gv_pose=224 acu_kpt_cvel_in_gv=84 next_ref2acu_gv_vel=3 next_ref2acu_kpt_pose=224
        next_ref2acu_kpt_cvel=84""",
    )
)


def as_the_trainer_reads(folder):
    """Check each thing that HumanTracker's trainer needs. Return each record, its clips and its split."""
    rows = []
    for shard in sorted(folder.glob("*.parquet")):
        first, last = map(int, re.fullmatch(r"hf_records_idx_(\d{6})-(\d{6})\.parquet", shard.name).groups())
        table = pq.read_table(shard)
        assert str(table.schema.field("record_idx").type) == "int64"
        assert table["record_idx"].to_pylist() == list(range(first, last + 1))
        rows += table.to_pylist()
    assert [row["record_idx"] for row in rows] == list(range(len(rows)))
    assert len({row["record_id"] for row in rows}) == len({row["pair_id"] for row in rows}) == len(rows)
    lists = {name: json.loads((folder / f"{name}.json").read_text()) for name in ("train", "test")}
    assert [listed["split"] for listed in lists.values()] == ["train", "test"]
    assert sorted(lists["train"]["record_ids"] + lists["test"]["record_ids"]) == sorted(
        r["record_id"] for r in rows
    )
    found = []
    for row in rows:
        record = json.loads(row["annotation_json"])
        preference, candidates = record["preference"], record["candidates"]
        assert (record["record_id"], record["pair_id"]) == (row["record_id"], row["pair_id"])
        assert record["motion_id"] and record["category"] and record["meta"]["annotator_id"]
        assert preference["choice_type"] == row["choice_type"] in ("preference", "similar", "bad_traj")
        assert row["invalid"] is (row["choice_type"] == "bad_traj")
        assert preference["preferred_candidate_idx"] in (
            (0, 1) if row["choice_type"] == "preference" else (None,)
        )
        assert record["tracker_pair_key"] == "|".join(sorted(c["tracker"] for c in candidates))
        assert [c["candidate_idx"] for c in candidates] == [0, 1]
        [length] = {c["end_frame"] - c["start_frame"] for c in candidates}
        assert 1 <= length <= 250
        clips = []
        for candidate in candidates:
            with np.load(candidate["traj_path"]) as file:
                clips.append(
                    {key: file[key][candidate["start_frame"] : candidate["end_frame"]] for key in WIDTHS}
                )
            assert {key: clip.shape for key, clip in clips[-1].items()} == {
                k: (length, int(w)) for k, w in WIDTHS.items()
            }
            assert all(np.isfinite(clip).all() for clip in clips[-1].values())
        found.append((record, clips, "test" if row["record_id"] in lists["test"]["record_ids"] else "train"))
    return found


def answer(record):
    winner = record["preference"]["preferred_candidate_idx"]
    return record["preference"]["choice_type"] if winner is None else record["candidates"][winner]["tracker"]


def recorded(seed, tracker, frames=300, stop=300):
    rollout = make_rollout(seed, frames, tracker)
    signals = {
        "action": rollout.qpos[:, 7:] * 2,
        "motor_target": rollout.qpos[:, 7:],
        "foot_force": np.ones((frames, 6)),
    }
    return replace(rollout, qpos=rollout.qpos[:stop], signals={name: v[:stop] for name, v in signals.items()})


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("humantracker")
    made = [recorded(seed, tracker) for seed in range(2) for tracker in ("steady", "shaky")]
    made += [recorded(0, "stops [early]", stop=270)]
    study = Workspace(folder / "study", create=True)
    add_rollouts(study, [save_rollout(rollout, folder / "rollouts") for rollout in made])
    rows = [
        "motion_000,0,shaky,steady,right,Alice,vote,train",
        "motion_000,0,steady,shaky,left,Bobby,vote,train",
        "motion_000,0,steady,shaky,right,Bobby,repeat,train",
        "motion_000,250,steady,shaky,both_good,Alice,vote,train",
        "motion_000,0,steady,stops [early],both_bad,Alice,vote,train",
        "motion_000,250,steady,stops [early],left,Alice,vote,train",
        "motion_001,0,steady,shaky,left,Alice,vote,test",
        "motion_001,0,steady,shaky,right,Bobby,vote,test",
        "motion_001,250,steady,shaky,right,Alice,vote,test",
    ]
    take(study, *rows, header=f"{HEADER},kind,split", origin="scripted")
    return study


@pytest.fixture(scope="module")
def exported(labelled):
    return give(labelled, "out", format="humantracker", labels="all")


@pytest.fixture
def empty(tmp_path):
    return Workspace(tmp_path / "new", create=True)


def test_the_trainer_gets_one_consensus_label_a_pair(exported):
    found = as_the_trainer_reads(exported)
    assert [(answer(record), split) for record, _, split in found] == [
        ("steady", "train"),
        ("similar", "train"),
        ("bad_traj", "train"),
        ("shaky", "test"),
    ]
    record, clips, _ = found[-1]
    winner, poses = (
        clips[record["preference"]["preferred_candidate_idx"]],
        recorded(1, "shaky").qpos[250:, 7:],
    )
    np.testing.assert_array_equal(winner["joint_pos"], poses)
    np.testing.assert_array_equal(winner["action"], poses[:, :25] * 2)
    assert {record["meta"]["origin"] for record, _, _ in found} == {"scripted"}
    assert not re.search("Alice|Bobby", json.dumps([record for record, _, _ in found]))


def test_the_command_says_what_it_left_out_and_can_write_relative_paths(labelled, cli, tmp_path, monkeypatch):
    options = ("--format", "humantracker", "--labels", "all", "--relative-paths", "-w", labelled.root)
    said = cli("export", tmp_path / "out", *options).stdout
    assert "Wrote 4 pairs" in said
    assert re.search(r"drawn.*: 1", said)
    assert re.search(r"ended early.*: 1", said)
    monkeypatch.chdir((tmp_path / "out").rename(tmp_path / "moved"))
    assert len(as_the_trainer_reads(Path())) == 4


def trainer_reaches_its_size(records, rng, ties):
    """HumanTracker's rule: a tenth of the train records, shared out by family, in whole motions."""
    kinds = ("preference", "similar") if ties else ("preference",)
    families = defaultdict(Counter)
    for family, motion_id, kind in records:
        families[family][motion_id] += kind in kinds
    sizes = {family: motions.total() for family, motions in families.items()}
    total = sum(sizes.values())
    wanted = rng.choice([math.floor, round, math.ceil])(total / 10)
    shares = {family: wanted * size // max(total, 1) for family, size in sizes.items()}
    by_remainder = sorted(sizes, key=lambda family: -(wanted * sizes[family] % max(total, 1)))
    for family in by_remainder[: wanted - sum(shares.values())]:
        shares[family] += 1
    for family, missing in shares.items():
        counts = [count for count in families[family].values() if count]
        rng.shuffle(counts)
        if rng.random() < 0.3:
            counts.sort(reverse=rng.random() < 0.5)
        for count in counts:  # One that does not fit now never will.
            missing -= count * (count <= missing)
        if missing:
            return False
    return True


def test_the_trainer_reaches_its_evaluation_size_in_any_order_for_any_sizes():
    rng, stuck_with_plain_ids = Random(0), 0
    for _ in range(3000 if SOAK else 300):
        judged = []
        for motion_id in range(rng.randint(1, 25)):
            motion = {"motion_id": motion_id, "motion": f"m{motion_id // 2}", "family": rng.choice("AABCD")}
            motion["split"] = ["train", "validation", "train", "test"][motion_id // 2 % 4]
            for _ in range(rng.choice([1, 2, 6, 12, 40])):
                pair = SimpleNamespace(pair_id=len(judged), **motion)
                judged.append(
                    Judgment(pair, (rng.choice([*"aabb", "both_good", "both_bad"]),), (), frozenset())
                )
        kinds = {"a": "preference", "b": "preference", "both_good": "similar", "both_bad": "bad_traj"}
        ids = _motion_ids(judged)
        homes = {(name, j.pair.family, j.pair.split == "test") for name, j in zip(ids, judged, strict=True)}
        assert len(homes) == len(set(ids))
        train = [(j, name) for j, name in zip(judged, ids, strict=True) if j.pair.split != "test"]
        records = [(j.pair.family, name, kinds[j.consensus]) for j, name in train]
        assert all(trainer_reaches_its_size(records, rng, ties) for ties in [True, False] * 5)
        plain = [(j.pair.family, j.pair.motion, kinds[j.consensus]) for j, _ in train]
        stuck_with_plain_ids += not trainer_reaches_its_size(plain, rng, True)
    assert stuck_with_plain_ids > 100


def test_an_export_of_over_100_pairs_passes_the_trainers_rule_and_imports_whole(tmp_path, empty):
    study, trackers = Workspace(tmp_path / "study", create=True), [f"t{n}" for n in range(7)]
    made = [replace(recorded(n, t, 12), family=FAMILIES[n % 2]) for n in range(6) for t in trackers]
    add_rollouts(study, made)
    rows = [
        f"motion_00{n},0,{left},{right},left,al,{'test' if n > 3 else 'train'}"
        for n in range(6)
        for left, right in combinations(trackers, 2)
    ]
    take(study, *rows, header=f"{HEADER},split")
    found = as_the_trainer_reads(out := give(study, "out", format="humantracker"))
    train = [(r["category"], r["motion_id"], "preference") for r, _, split in found if split == "train"]
    assert (len(found), len(train)) == (126, 84)
    assert all(trainer_reaches_its_size(train, Random(seed), True) for seed in range(200))
    assert {r["motion_id"] for r, _, split in found if split == "test"} == {"motion_004", "motion_005"}
    assert not import_labels(study, out).added
    import_labels(
        empty, shutil.copytree(out, tmp_path / "bare", ignore=shutil.ignore_patterns("*.meta.json"))
    )
    back = [(motion.partition("__")[0], *rest) for motion, *rest in standing(empty, "motion", "answer")]
    assert back == standing(study, "motion", "answer")
    assert [split == "test" for (split,) in standing(empty, "split")] == [False] * 84 + [True] * 42
    assert len({motion.source_group for motion in table_rows(empty, motions)}) == 6


def test_a_signal_that_was_never_recorded_is_refused_by_name(study, tmp_path):
    take(study, "motion_000,0,steady,shaky,left,al")
    with pytest.raises(HumanScoreError, match="motion_000 never recorded action, motor_target, foot_force"):
        give(study, "out", format="humantracker")
    assert not list(tmp_path.glob("*out*/*.parquet")) and not list(tmp_path.glob(".partial*"))


def test_our_export_adds_nothing_at_home_and_keeps_origin_and_split_elsewhere(
    labelled, exported, empty, tmp_path
):
    home = import_labels(labelled, exported)
    assert (home.added, home.rollouts, home.pairs) == ({}, 0, 0)
    import_labels(empty, shutil.copytree(exported, tmp_path / "moved"))
    assert standing(empty, "answer", "origin", "split") == [
        ("steady", "scripted", "train"),
        ("similar", "scripted", "train"),
        ("cannot_compare", "scripted", "train"),
        ("shaky", "scripted", "test"),
    ]
    assert len({motion.source_group for motion in table_rows(empty, motions)}) == 2


@pytest.mark.parametrize("first", ["rollouts", "clips"])
def test_votes_take_the_place_of_their_consensus(labelled, exported, empty, first):
    whole = find_rollouts([labelled.root.parent / "rollouts"])
    if first == "rollouts":
        add_rollouts(empty, whole)
    import_labels(empty, exported)
    add_rollouts(empty, whole)
    table = give(labelled, f"{first}.csv", labels="all")
    assert "Withdrew 3 consensus labels" in import_labels(empty, table).warnings[0]
    assert not import_labels(empty, exported).added and not import_labels(empty, table).added
    fields = ("label_id", "answer", "kind")
    assert sorted(standing(empty, *fields)) == sorted(standing(labelled, *fields))


def test_clips_without_their_metadata_are_named_from_the_records(exported, empty, tmp_path):
    import_labels(
        empty, shutil.copytree(exported, tmp_path / "bare", ignore=shutil.ignore_patterns("*.meta.json"))
    )
    assert standing(empty, "motion", "answer")[-1] == ("motion_001__clip_000250_000300", "shaky")
    assert len({motion.source_group for motion in table_rows(empty, motions)}) == 2


def test_a_motion_in_both_splits_is_refused_and_nothing_is_added(exported, empty, tmp_path):
    copy = shutil.copytree(exported, tmp_path / "copy")
    train, test = (json.loads((copy / f"{name}.json").read_text()) for name in ("train", "test"))
    test["record_ids"].append(train["record_ids"].pop(1))
    for listed in (train, test):
        (copy / f"{listed['split']}.json").write_text(json.dumps(listed))
    with pytest.raises(HumanScoreError, match="'motion_000' is in both the train and the test list"):
        import_labels(empty, copy)
    assert table_rows(empty, rollouts) == []


def test_a_record_with_any_field_damaged_is_taken_or_named_by_line(labelled, exported, tmp_path):
    record = as_the_trainer_reads(exported)[1][0]
    parts = [(), ("meta",), ("preference",), ("comparison",), ("candidates", 0), ("candidates", 1, "extra")]
    values = st.sampled_from([None, True, -1, 2, 1.0, 2**70, "", "x", "\ud800", [], [1.0, 0], [[], {}], {}])
    (tmp_path / "study").mkdir()

    @given(st.sampled_from(parts), values)
    def check(part, value):
        damaged = fields = json.loads(json.dumps(record))
        for key in part:
            fields = fields[key]
        for key, kept in list(fields.items()):
            fields[key] = value
            (tmp_path / "study" / "hf_records.pending.jsonl").write_text(json.dumps(damaged) + "\n")
            try:
                assert not import_labels(labelled, tmp_path / "study").added
            except HumanScoreError as error:
                assert "hf_records.pending.jsonl, line 1" in str(error)
            fields[key] = kept

    check()


@pytest.fixture
def theirs(real_data, tmp_path):
    return Path(
        shutil.copytree(real_data / "humantracker", tmp_path / "theirs", copy_function=shutil.copyfile)
    )


def their_records(folder):
    shards = sorted((folder / "preferences").glob("*.parquet"))
    lines = [cell for shard in shards for cell in pq.read_table(shard)["annotation_json"].to_pylist()]
    lines += (folder / "preferences" / "hf_records.pending.jsonl").read_text().splitlines()
    return [json.loads(line) for line in lines]


def check_labels(workspace, records):
    """Each label has its record's answer, and on the left the very frames that its annotator saw there."""
    for label, record in zip(standing(workspace), records, strict=True):
        assert label["answer"] == answer(record).replace("bad_traj", "cannot_compare")
        assert (label["annotator"], label["family"]) == (record["meta"]["annotator_id"], record["category"])
        left = record["candidates"][record["comparison"]["display_order"][0]]
        stored = workspace.clip(label["on_left"], label["start_frame"], label["end_frame"]).load()
        yield stored.qpos[:, 7:], left["traj_path"].removeprefix("/data/lab/")


@pytest.mark.parametrize(
    ("removed", "count"), [((), 6), (("rollouts",), 8), (("clips",), 6), (("clips", "pairs.jsonl"), 6)]
)
def test_the_authors_study_from_rollouts_or_clips(theirs, real_data, empty, removed, count):
    for name in removed:
        (theirs / name).rename(theirs.parent / name)
    result = import_labels(empty, theirs, "scripted")
    assert (result.added, result.rollouts, result.pairs, result.warnings) == ({"scripted": 8}, count, 4, [])
    for poses, clip in check_labels(empty, their_records(theirs)):
        np.testing.assert_array_equal(poses, np.load(real_data / "humantracker" / clip)["joint_pos"])
    again = import_labels(empty, theirs)
    assert (again.added, again.rollouts, again.pairs, again.skipped) == ({}, 0, 0, {"known": 8})
    assert not import_labels(empty, real_data / "humantracker").added


def test_the_authors_labels_alone_need_their_rollouts_added(theirs, empty):
    with pytest.raises(HumanScoreError, match="`humanscore add` the rollouts"):
        import_labels(empty, theirs / "preferences")
    add_rollouts(empty, find_rollouts([theirs / "rollouts"]))
    assert import_labels(empty, theirs / "preferences").added == {"human": 8}


def test_one_trackers_missing_clip_is_not_taken_from_the_other(theirs, empty):
    (theirs / "rollouts").rename(theirs.parent / "rollouts away")
    next(theirs.glob("clips/*25k*/traj_csv/*wave*.npz")).unlink()
    with pytest.raises(HumanScoreError, match="row 1: its clips"):
        import_labels(empty, theirs)
    assert table_rows(empty, rollouts) == []


def test_the_authors_journal_lists_and_unlabelled_pairs(theirs, empty):
    records = their_records(theirs)
    (theirs / "preferences" / "hf_records_idx_000003-000005.parquet").unlink()
    journal = json.dumps(records[0]) + "\n" + json.dumps(records[5]) + "\n" + json.dumps(records[4])[:200]
    (theirs / "preferences" / "hf_records.pending.jsonl").write_text(journal)
    kept = [*records[:3], records[5]]
    for split in ("train", "test"):
        ids = [r["record_id"] for r in kept if (r["category"] == "Daily") == (split == "test")]
        (theirs / "preferences" / f"{split}.json").write_text(json.dumps({"split": split, "record_ids": ids}))
    result = import_labels(empty, theirs)
    assert "line 3: cut off" in result.warnings[0]
    assert standing(empty, "split") == [("test",), ("train",), ("test",), ("test",)]
    assert len(all_pairs(empty)) == 4


def test_our_export_of_the_authors_study_has_their_shapes_and_values(theirs, empty):
    import_labels(empty, theirs)
    out = give(empty, "out", format="humantracker")
    schemas = [pq.read_schema(next(folder.glob("*.parquet"))) for folder in (out, theirs / "preferences")]
    assert list(schemas[0])[: len(schemas[1])] == list(schemas[1])
    found = as_the_trainer_reads(out)
    assert len(found) == 2  # The votes on the other two pairs are drawn.
    for record, clips, _ in found:
        assert "script_" not in json.dumps(record)
        assert record.keys() == their_records(theirs)[0].keys()
        for candidate, clip in zip(record["candidates"], clips, strict=True):
            name = f"*{record['meta']['motion']}_clip_{candidate['extra']['source_start_frame']:06}_*.npz"
            with np.load(next(theirs.glob(f"clips/*{candidate['tracker']}*/traj_csv/{name}"))) as original:
                for key, values in clip.items():
                    np.testing.assert_array_equal(values, original[key], key)
