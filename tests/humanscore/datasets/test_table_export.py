"""Tables out: what they hold, what they leave out, and where they may be written."""

import json

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from db.groups import mark_benchmark
from db.labels import NewLabel, add_labels, ensure_annotators
from db.verdicts import KINDS, ORIGINS, VERDICTS
from humanscore.datasets import exports
from humanscore.datasets.imports import import_labels
from rollouts.utils.errors import HumanScoreError
from tests.humanscore.datasets.studies import HEADER, give, read_csv, sql, standing, take, twin, undo
from tests.labelling import all_pairs, label_pairs
from tests.support import SOAK

SUFFIXES = ["csv", "jsonl", "parquet"]
AWKWARD = [
    "=1+1",
    "+x",
    "-x",
    "@x",
    "'=x",
    "''-x",
    "'",
    "007",
    "1e5",
    "NA",
    "true",
    'a,"b";c',
    "舞",
    "a\u2028b",
]
_TEXT = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), min_size=1, max_size=12)
_LABEL = st.fixed_dictionaries(
    {
        "pair_id": st.integers(1, 12),
        "annotator": st.sampled_from(AWKWARD) | _TEXT.map(str.strip).filter(bool),
        "kind": st.sampled_from(KINDS),
        "verdict": st.sampled_from(VERDICTS),
        "swapped": st.booleans(),
        "origin": st.sampled_from(ORIGINS),
        "seconds": st.none() | st.floats(0, 1e5),
        "watched": st.none() | st.floats(0, 1),
        "note": st.none() | _TEXT | st.sampled_from([*AWKWARD, " =x", "\t=x", "a\r\nb", " x "]),
        "label_id": st.sampled_from(["1" * 32, "1" * 29 + "e10", "007", "'7"])
        | st.uuids().map(lambda u: u.hex),
        "created_at": st.integers(10**15, 2 * 10**15).map(lambda micro: micro / 1e6),
    }
)


def store(workspace, labels):
    with workspace.write() as connection:
        people = ensure_annotators(connection, (label["annotator"] for label in labels))
        fields = [label | {"annotator_id": people[label["annotator"]]} for label in labels]
        add_labels(connection, [NewLabel(**{k: v for k, v in f.items() if k != "annotator"}) for f in fields])


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_any_labels_come_back_unchanged(study, suffix):
    other = twin(study)

    @given(
        st.lists(
            _LABEL,
            max_size=8,
            unique_by=(lambda x: (x["pair_id"], x["annotator"], x["kind"]), lambda x: x["label_id"]),
        )
    )
    def check(labels):
        for workspace in (study, other):
            sql(workspace, "DELETE FROM labels")
        store(study, labels)
        path = give(study, f"a.{suffix}", labels="all", force=True)
        assert not import_labels(study, path).added
        assert not import_labels(other, path).warnings
        assert standing(other) == standing(study)
        assert len(standing(study)) == len(labels)

    check()


@pytest.mark.soak
@pytest.mark.parametrize("count", [0, 1, 199, 201, 50_000 if SOAK else 1_000])
def test_counts_match_and_undone_labels_are_absent(study, count, monkeypatch):
    if not SOAK:
        monkeypatch.setattr("humanscore.datasets.tables.writer._BATCH", 200)
        monkeypatch.setattr("humanscore.datasets.imports._BATCH", 200)
    same = {"verdict": "a", "origin": "human"}
    store(
        study,
        [
            same | {"pair_id": 1 + n % 12, "annotator": f"p{n // 12}", "swapped": n % 5 < 2}
            for n in range(count + 1)
        ],
    )
    undo(study, 0)
    readers = {
        "csv": pd.read_csv,
        "jsonl": lambda path: path.read_text().splitlines(),
        "parquet": pd.read_parquet,
    }
    other = twin(study)
    for suffix, read in readers.items():
        path = give(study, f"a.{suffix}")
        assert len(read(path)) == count
        sql(other, "DELETE FROM labels")
        assert import_labels(other, path).added.total() == count
        assert standing(other) == standing(study)


def test_no_csv_cell_starts_a_formula_or_is_an_id_that_would_be_rounded(study):
    fixed = {"pair_id": 1, "verdict": "a", "swapped": False, "origin": "human"}
    store(
        study,
        [
            fixed | {"annotator": text, "note": f" {text}", "label_id": f"1{n:030}e1"}
            for n, text in enumerate(AWKWARD)
        ],
    )
    rows = read_csv(give(study, "a.csv"))
    assert not [cell for row in rows for cell in row.values() if cell.lstrip().startswith(tuple("=+-@"))]
    assert all(row["label_id"].startswith("'") for row in rows)
    assert [row["annotator"] for row in rows[7:11]] == ["007", "1e5", "NA", "true"]
    assert [
        json.loads(line)["annotator"] for line in give(study, "a.jsonl").read_text().splitlines()
    ] == AWKWARD


def test_by_pair_counts_one_vote_a_person_and_lets_a_ruling_decide(study):
    for annotator, kind, verdicts in [
        ("al", "vote", {1: "a", 2: "a", 3: "a"}),
        ("al", "repeat", {1: "b", 2: "a", 4: "a"}),
        ("bo", "vote", {1: "a", 2: "b", 3: "a"}),
        ("cy", "vote", {1: "both_bad"}),
        ("di", "ruling", {3: "b"}),
    ]:
        label_pairs(study, verdicts, annotator, "human", kind)
    pairs = all_pairs(study)
    path = give(study, "a.csv", by="pair")
    fields = (
        "consensus",
        "winner",
        "votes",
        "votes_left",
        "votes_right",
        "votes_both_bad",
        "ruled",
        "origin",
    )
    assert [tuple(row[field] for field in fields) for row in read_csv(path)] == [
        ("left", pairs[0].tracker_a, "3", "2", "0", "1", "false", "human"),
        ("draw", "", "2", "1", "1", "0", "false", "human"),
        ("right", pairs[2].tracker_b, "2", "2", "0", "0", "true", "human"),
    ]
    with pytest.raises(HumanScoreError, match="one row a pair"):
        import_labels(study, path)


def test_filters_and_what_is_left_out(study, cli, tmp_path):
    splits = ["train", "validation", "test", "train"]
    rows = [
        f"motion_00{n},0,steady,shaky,left,{who},{splits[n]}" for n in range(4) for who in ("al", "bo", "cy")
    ]
    take(study, *rows, header=f"{HEADER},split")
    take(study, "motion_000,0,steady,shaky,left,judge", origin="scripted")
    sql(study, "UPDATE annotators SET excluded = true WHERE name = 'cy'")
    with study.write() as connection:
        mark_benchmark(
            connection, {pair.source_group for pair in all_pairs(study) if pair.motion == "motion_003"}
        )

    def export(*options):
        said = cli("export", tmp_path / "a.csv", "--force", "-w", study.root, *options).stdout
        return said, [(row["motion"][-1], row["annotator"]) for row in read_csv(tmp_path / "a.csv")]

    said, everything = export()
    assert everything == [(motion, who) for motion in "012" for who in ("al", "bo")]
    for phrase in (
        "6 human labels",
        "excluded annotators: 4",
        "benchmark test motions: 2",
        "includes them): 1",
    ):
        assert phrase in said
    assert export("--family", "highly dynamic", "--family", "DAILY", "--annotator", "Bo")[1] == [
        ("0", "bo"),
        ("1", "bo"),
    ]
    assert export("--split", "test")[1] == [("2", "al"), ("2", "bo")]
    assert export("--labels", "scripted")[1] == [("0", "judge")]
    for filters in (("--family", "Daily", "--split", "test"), ("--annotator", "cy")):
        refusal = cli("export", tmp_path / "b.csv", *filters, "-w", study.root, ok=False).stderr
        assert "No labels pass these filters" in refusal
    assert "excluded annotators: 4" in refusal and not (tmp_path / "b.csv").exists()
    refusal = cli("export", tmp_path / "b.csv", "--family", "Dance", "-w", study.root, ok=False).stderr
    assert "Choose from: Daily, Ground, HighlyDynamic, Interaction" in refusal


def test_with_only_scripted_labels_the_message_says_what_to_pass(study, cli, tmp_path):
    label_pairs(study, {1: "a", 2: "b"})
    refusal = cli("export", tmp_path / "a.csv", "-w", study.root, ok=False).stderr
    assert "only 2 scripted ones. Pass --labels scripted" in refusal
    assert not (tmp_path / "a.csv").exists()


def test_a_failed_export_leaves_the_earlier_one_and_no_litter(study, tmp_path, monkeypatch):
    label_pairs(study, {1: "a"}, origin="human")
    earlier = give(study, "a.csv").read_bytes()
    with pytest.raises(HumanScoreError, match=r"already exists\. Pass --force"):
        give(study, "a.csv")

    def one_batch_then_a_full_disk(selection, tables=exports.label_tables):
        yield next(tables(selection))
        raise OSError("No space left on device")

    monkeypatch.setattr(exports, "label_tables", one_batch_then_a_full_disk)
    with pytest.raises(OSError, match="No space"):
        give(study, "a.csv", force=True)
    assert (tmp_path / "a.csv").read_bytes() == earlier
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.csv", "rollouts", "study"]


def test_force_replaces_only_what_an_export_wrote(study, tmp_path):
    label_pairs(study, {1: "a"}, origin="human")
    (tmp_path / "empty").mkdir()
    folder = give(study, "empty", format="hf")
    with pytest.raises(HumanScoreError, match="Pass --force"):
        give(study, "empty", format="hf")
    give(study, "empty", format="hf", force=True)
    (folder / "data" / "notes.txt").write_text("mine")
    before = {
        path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file() and "shm" not in path.name
    }
    for name, file_format in [
        ("empty", "hf"),
        ("rollouts", "hf"),
        ("rollouts", "csv"),
        ("study", "hf"),
        (".", "humantracker"),
        ("study/humanscore.db", "csv"),
        ("study/rollouts/a", "csv"),
    ]:
        with pytest.raises(HumanScoreError, match=r"Use a new name|another place"):
            give(study, name, format=file_format, force=True)
    assert all(path.read_bytes() == content for path, content in before.items())


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("a.txt", {}, "does not say which format"),
        ("a.csv", {"format": "parquet"}, "the name says csv"),
        ("a.csv", {"videos": True}, "Only the hf format"),
        ("a", {"format": "hf"}, "no labelled pairs"),
    ],
)
def test_options_that_cannot_be_met(study, name, options, cause):
    with pytest.raises(HumanScoreError, match=cause):
        give(study, name, **options)
