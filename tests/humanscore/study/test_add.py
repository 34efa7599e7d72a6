import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from sqlalchemy import insert

from db.groups import set_splits, source_groups
from db.tables import models, motions, rollouts
from db.workspace import Workspace
from rollouts.files import read_rollout
from rollouts.robots.rotations import aligned, mirror_qpos
from tests.labelling import all_pairs, prefer, table_rows
from tests.support import STANDING, make_reference, make_rollout, make_rollouts, save_rollout


@pytest.fixture
def add(tmp_path, cli):
    """Add rollouts, pair them, and return the workspace."""

    def add(*new):
        cli("add", *(save_rollout(rollout, tmp_path / "in") for rollout in new), "-w", tmp_path / "w")
        return Workspace(tmp_path / "w")

    return add


def kin(workspace):
    with workspace.read() as connection:
        return sorted(sorted(group.motions) for group in source_groups(connection).values())


def of(reference, name, **names):
    reference = reference.astype(np.float32)
    return replace(make_rollout(motion=name), qpos=reference, ref_qpos=reference, **names)


def test_adding_again_changes_nothing_and_the_workspace_needs_no_originals(tmp_path, cli):
    folder = make_rollouts(tmp_path / "in")
    assert "Added 12 rollouts" in cli("add", folder, "-w", tmp_path / "w").stdout
    assert "Added 0 rollouts; 12 already there" in cli("add", folder, "-w", tmp_path / "w").stdout
    cli("pair", "-w", tmp_path / "w")
    shutil.rmtree(folder)
    moved = Workspace(shutil.copytree(tmp_path / "w", tmp_path / "moved"))
    assert all(clip.load().recorded == 60 for pair in all_pairs(moved) for clip in moved.clips(pair))
    assert not any(
        str(tmp_path).encode() in path.read_bytes() for path in moved.root.rglob("*") if path.is_file()
    )


def test_a_changed_file_leaves_labelled_pairs_as_they_were(study, tmp_path, cli):
    prefer(study, ["steady", "wobbly", "shaky"])
    before = all_pairs(study)
    poses = [clip.load().qpos for pair in before for clip in study.clips(pair)]
    changed = save_rollout(make_rollout(0, 60, "steady", fall_at=30), tmp_path / "rollouts")
    assert "1 replaced" in cli("add", tmp_path / "rollouts", "-w", study.root).stdout
    cli("pair", "-w", study.root)
    after = all_pairs(study)
    assert after[:12] == before
    np.testing.assert_array_equal([clip.load().qpos for pair in before for clip in study.clips(pair)], poses)
    assert [read_rollout(changed).content_id in (p.content_a, p.content_b) for p in after[12:]] == [
        True,
        True,
    ]
    save_rollout(make_rollout(0, 60, "steady"), tmp_path / "rollouts")
    cli("add", changed, "-w", study.root)
    assert [row.current for row in table_rows(study, rollouts)] == [True] * 12 + [False]


def test_only_the_same_reference_is_paired(add, cli):
    base = make_rollout(1, tracker="a", motion="walk")
    elsewhere = aligned(base.ref_qpos, np.array([3, 4, 0, 0.6, 0, 0, 0.8])).astype(np.float32)
    other_path = base.ref_qpos.copy()
    other_path[:, 0] += np.linspace(0, 0.5, 100)
    workspace = add(
        base,
        of(elsewhere, "walk", tracker="moved"),
        of(other_path, "walk", tracker="strays"),
        of(make_reference(1, 101)[1:], "walk", tracker="late"),
        make_rollout(2, tracker="other", motion="walk"),
    )
    cli("pair", "-w", workspace.root)
    assert [{pair.tracker_a, pair.tracker_b} for pair in all_pairs(workspace)] == [{"a", "moved"}]


def test_two_different_files_of_one_name_are_not_both_taken(tmp_path, cli):
    first = save_rollout(make_rollout(noise=0.01), tmp_path / "run1")
    second = save_rollout(make_rollout(noise=0.02), tmp_path / "run2")
    result = cli("add", first, second, "-w", tmp_path / "w", ok=False)
    assert "Added 1 rollout;" in result.stdout
    assert "--tracker" in result.stderr


def test_cut_mirrored_resampled_and_renamed_copies_share_a_group(add):
    whole, time = make_reference(5, 400), 150.4 + np.arange(120)
    resampled = np.column_stack([np.interp(time, np.arange(400), column) for column in whole.T])
    standing = np.tile(STANDING, (80, 1))
    workspace = add(
        of(whole[:300], "original"),
        of(whole[240:], "overlaps"),
        of(mirror_qpos(resampled), "mirrored"),
        of(make_reference(6), "Original_flipped"),
        of(make_reference(7), "take2", source="original"),
        of(standing, "still"),
        of(standing, "still again"),
        *(of(np.vstack([standing, make_reference(seed)]), f"stands then {seed}") for seed in (8, 9)),
    )
    assert kin(workspace) == [
        ["Original_flipped", "mirrored", "original", "overlaps", "take2"],
        ["stands then 8"],
        ["stands then 9"],
        ["still", "still again"],
    ]


def test_a_late_file_that_joins_two_splits_sends_both_to_train(add):
    whole = make_reference(5, 400)
    workspace = add(of(whole[:150], "start"), of(whole[250:], "end"), of(make_reference(6), "apart"))
    with workspace.write() as connection:
        set_splits(connection, {1: "test", 2: "validation", 3: "test"})
        connection.execute(
            insert(models).values(name="old", preset="fast", label_origin="scripted", created_at=0)
        )
    add(of(make_reference(6, 200), "more of apart"))
    assert [row.stale for row in table_rows(workspace, models)] == [False]
    add(of(whole, "whole"))
    splits = {row.name: row.side for row in table_rows(workspace, motions)}
    assert splits == {
        "start": "train",
        "end": "train",
        "whole": "train",
        "apart": "test",
        "more of apart": "test",
    }
    assert [row.stale for row in table_rows(workspace, models)] == [True]


def test_real_rollouts_hold_three_motions_twice(real_data, tmp_path, cli):
    cli("add", real_data / "rollouts", real_data / "humantracker/rollouts", "-w", tmp_path)
    assert json.loads(cli("status", "--json", "-w", tmp_path).stdout)["rollouts"] == 158
    assert [names for names in kin(Workspace(tmp_path)) if len(names) > 1] == [
        ["0807_yanjie_walk_008", "Daily_0807_yanjie_walk_008"],
        ["HighlyDynamic_M_ShortMove15", "M_ShortMove15"],
        ["Interaction_output_wave", "output_wave"],
    ]


def test_real_motions_are_found_inside_renamed_mirrored_cuts(real_data, add):
    originals = [read_rollout(path) for path in sorted(real_data.glob("rollouts/wbc/*/*.npz"))]
    cuts = [of(mirror_qpos(one.ref_qpos[70:170]), f"cut {index}") for index, one in enumerate(originals)]
    expected = sorted(sorted([one.motion, cut.motion]) for one, cut in zip(originals, cuts, strict=True))
    assert kin(add(*originals, *cuts)) == expected


def test_benchmark_motions_and_their_later_copies_stay_out_of_pairs(study, tmp_path, cli):
    entries = [{"path": "Daily/motion_000.npz", "frames": 60}, {"path": "C:\\data\\later.npz"}]
    (listed := tmp_path / "test.json").write_text(json.dumps(entries))
    assert "'later'" in cli("benchmark", listed, "-w", study.root).stderr
    for tracker in ("steady", "shaky"):
        save_rollout(make_rollout(0, 60, tracker, motion="renamed"), tmp_path / "new")
        save_rollout(make_rollout(9, 60, tracker, motion="later"), tmp_path / "new")
    cli("add", tmp_path / "new", "-w", study.root)
    assert "Added 0 pairs" in cli("pair", "-w", study.root).stdout
    assert {pair.motion for pair in all_pairs(study) if pair.retired} == {"motion_000"}
    cli("benchmark", "motion_000", "--unmark", "-w", study.root)
    assert not any(pair.retired for pair in all_pairs(study))
    assert "Added 1 pair;" in cli("pair", "-w", study.root).stdout


@pytest.mark.parametrize("text", ["{", '{"split": "test", "record_ids": []}', "[3]", "[" * 100_000])
def test_a_bad_motion_list_is_named(study, tmp_path, cli, text):
    (listed := tmp_path / "test.json").write_text(text)
    assert str(listed) in cli("benchmark", listed, "-w", study.root, ok=False).stderr


def test_status_names_the_next_step(tmp_path, cli):
    def status():
        found = json.loads(cli("status", "--json", "-w", tmp_path / "w").stdout)
        step, _, workspace = found["next"].partition(" -w ")
        assert workspace == str(tmp_path / "w")
        return found | {"next": step}

    assert status()["next"] == "humanscore add ROLLOUTS"
    assert not (tmp_path / "w").exists()
    cli("add", make_rollouts(tmp_path / "in"), "-w", tmp_path / "w")
    assert status()["next"] == "humanscore pair"
    cli("pair", "-w", tmp_path / "w")
    prefer(Workspace(tmp_path / "w"), ["steady", "wobbly", "shaky"])
    expected = {
        "rollouts": 12,
        "pairs": 12,
        "videos": 0,
        "labels": 12,
        "models": 0,
        "next": "humanscore serve",
    }
    assert status().items() >= expected.items()
    assert "12 scripted" in cli("status", "-w", tmp_path / "w").stdout
