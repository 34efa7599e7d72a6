"""The `hf` folder, opened by the real library and imported again."""

import json
import shutil

import numpy as np
import pytest

from db.tables import rollouts
from db.workspace import Workspace
from humanscore.datasets.imports import import_labels
from humanscore.study.additions import add_rollouts
from humanscore.study.videos import video_path
from rollouts.files import write_rollout
from rollouts.rollout import Rollout
from rollouts.utils.errors import HumanScoreError
from tests.humanscore.datasets.studies import HEADER, give, standing, take
from tests.labelling import all_pairs, table_rows
from tests.support import make_rollout, make_study, save_rollout

pytestmark = pytest.mark.xdist_group("hf")

ROWS = [
    "motion_000,0,steady,shaky,left,Alice,vote,train,ask Bobby",
    "motion_000,0,shaky,steady,right,Bobby,vote,train,",
    "motion_000,0,shaky,steady,left,Alice,repeat,train,",
    "motion_000,0,wobbly,shaky,both_good,Alice,vote,train,",
    "motion_001,0,steady,shaky,left,Alice,vote,validation,",
    "motion_001,0,steady,shaky,right,Bobby,vote,validation,",
    "motion_001,0,steady,wobbly,cannot_compare,Alice,vote,validation,",
    "motion_002,0,steady,shaky,left,Alice,vote,test,",
    "motion_002,0,steady,shaky,right,Carol,ruling,test,",
    "motion_002,0,stops,steady,right,Alice,vote,test,",
    "motion_002,50,stops,steady,right,Alice,vote,test,",
]


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    """A study with every kind of label, a rollout that ends early, and a label on a replaced rollout."""
    folder = tmp_path_factory.mktemp("hf")
    study = make_study(folder, motions=3, pairs=0)
    whole = make_rollout(2, 60, "stops")
    stops = Rollout(
        whole.qpos[:40], whole.ref_qpos, tracker="stops", family="Interaction", motion="motion_002"
    )
    add_rollouts(study, [save_rollout(stops, folder / "rollouts")])
    take(study, *ROWS, header=f"{HEADER},kind,split,note")
    newer = make_rollout(0, 60, "wobbly", noise=0.02)
    add_rollouts(study, [save_rollout(newer, folder / "newer")])
    row = f"motion_000,0,wobbly,steady,right,judge,{newer.content_id}"
    take(study, row, header=f"{HEADER},left_content_id", origin="scripted")
    return study


@pytest.fixture(scope="module")
def folder(labelled):
    return give(labelled, "dataset", format="hf", labels="all")


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_DATASETS_OFFLINE", "1")
    monkeypatch.setenv("HF_HOME", str(tmp_path / "home"))
    import datasets

    return lambda path, *names: datasets.load_dataset(str(path), *names, cache_dir=str(tmp_path / "cache"))


def test_the_library_reads_one_row_a_pair_with_the_winners_poses_first(folder, load):
    dataset = load(folder)
    assert list(dataset) == ["train", "test"]
    summary = {
        split: [
            (row["consensus"], row["tie"] or row["chosen_tracker"], row["votes"], row["origin"])
            for row in rows
        ]
        for split, rows in dataset.items()
    }
    assert summary == {
        "train": [
            ("preference", "steady", 2, "human"),
            ("both_good", True, 1, "human"),
            ("draw", True, 2, "human"),
            ("preference", "steady", 1, "scripted"),
        ],
        "test": [("preference", "shaky", 1, "human"), *[("preference", "steady", 1, "human")] * 2],
    }
    ruled, early, over = dataset["test"]
    assert (ruled["ruled"], ruled["votes_chosen"], ruled["votes_rejected"]) == (True, 0, 1)
    for column, poses in [
        ("chosen", make_rollout(2, 60, "shaky").qpos),
        ("rejected", make_rollout(2, 60, "steady").qpos),
        ("reference", make_rollout(2, 60).ref_qpos),
    ]:
        np.testing.assert_array_equal(np.float32(ruled[column]), poses)
    assert [len(early[column]) for column in ("chosen", "rejected", "reference")] == [60, 40, 60]
    assert [len(over[column]) for column in ("chosen", "rejected", "reference")] == [10, 0, 10]
    assert len(load(folder, "labels")["labels"]) == len(ROWS) + 1


def test_the_card_states_counts_origin_and_agreement(folder):
    card = (folder / "README.md").read_text()
    assert "**human+scripted**. 11 human labels and 1 scripted label." in card
    assert "| All | 4 | 3 | 2 |" in card
    assert "nobody could compare (their labels are in the folder): 1" in card
    # Two pairs have two votes, one agreeing and one not: the observed disagreement is that of chance.
    assert "is 0.000 over the 2 pairs" in card


def test_no_file_names_a_person_unless_asked(labelled, folder):
    def text_of(path):
        import pyarrow.parquet as pq

        return (
            str(pq.read_table(path).to_pylist()).encode() if path.suffix == ".parquet" else path.read_bytes()
        )

    everything = b"".join(text_of(path) for path in folder.rglob("*") if path.is_file())
    assert not [name for name in (b"Alice", b"Bobby", b"Carol") if name in everything]
    assert b"ask Bobby" in text_of(give(labelled, "named", format="hf", names=True) / "labels.parquet")


def test_an_empty_workspace_gets_the_same_labels_and_the_original_nothing(labelled, folder, tmp_path, cli):
    moved = shutil.copytree(folder, tmp_path / "moved [1]")
    assert "11 human labels and 1 scripted label" in cli("import", moved, "-w", tmp_path / "new").stdout
    new = Workspace(tmp_path / "new")
    assert standing(new, without=("annotator", "note")) == standing(labelled, without=("annotator", "note"))
    assert len(set(zip(standing(new, "annotator"), standing(labelled, "annotator"), strict=True))) == 4
    versions = [{(row.content_id, row.current) for row in table_rows(w, rollouts)} for w in (new, labelled)]
    assert versions[0] <= versions[1]
    for workspace in (new, labelled):
        again = import_labels(workspace, folder)
        assert (again.added, again.rollouts, again.pairs, again.warnings) == ({}, 0, 0, [])


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda path: path.unlink(), "000001.npz"),
        (lambda path: path.write_bytes(path.read_bytes()[:500]), "000001.npz"),
        (lambda path: write_rollout(make_rollout(9), path), "has changed since the export"),
        (lambda path: (path.parents[1] / "rollouts.jsonl").write_text(json.dumps({"file": [1]})), "line 1"),
        (
            lambda path: (p := path.parents[1] / "rollouts.jsonl").write_text(
                p.read_text().partition("\n")[2]
            ),
            "row",
        ),
    ],
)
def test_a_damaged_folder_adds_not_even_its_rollouts(folder, tmp_path, damage, cause):
    damage(shutil.copytree(folder, tmp_path / "copy") / "rollouts" / "000001.npz")
    new = Workspace(tmp_path / "new", create=True)
    with pytest.raises(HumanScoreError, match=cause):
        import_labels(new, tmp_path / "copy")
    assert table_rows(new, rollouts) == []


def test_videos_on_request_and_a_dataset_with_one_split(labelled, load):
    path = give(labelled, "with videos", format="hf", labels="scripted", videos=True)
    dataset = load(path)
    assert list(dataset) == ["train"]
    [row] = dataset["train"]
    [pair] = [pair for pair in all_pairs(labelled) if pair.key == row["pair"]]
    assert (path / row["video"]).read_bytes() == video_path(labelled, pair.key).read_bytes()
    assert {"left": pair.tracker_a, "right": pair.tracker_b}[row["chosen_pane"]] == "steady"
