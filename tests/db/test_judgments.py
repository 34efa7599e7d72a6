import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import update
from sqlalchemy.exc import IntegrityError

from db.judgments import judgments
from db.label_tables import annotators, labels
from db.verdicts import CHOICES, choice_of, consensus, verdict_of
from tests.labelling import label_pairs
from tests.support import make_study


@given(st.sampled_from(CHOICES), st.booleans())
def test_a_choice_is_stored_against_the_candidate_shown_there(choice, swapped):
    shown = dict(zip(("left", "right"), "ba" if swapped else "ab", strict=True))
    assert verdict_of(choice, swapped) == shown.get(choice, choice)
    assert choice_of(verdict_of(choice, swapped), swapped) == choice


@pytest.mark.parametrize(
    ("verdicts", "expected"),
    [
        ([], None),
        (["a", "b"], None),
        (["a", "b", "a"], "a"),
        (["cannot_compare"], "cannot_compare"),
        (["cannot_compare", "cannot_compare", "both_bad"], "both_bad"),
    ],
)
def test_consensus(verdicts, expected):
    assert consensus(verdicts) == expected


def test_what_counts_of_a_pairs_labels(tmp_path, database_url):
    study = make_study(tmp_path, url=database_url)
    label_pairs(study, {1: "a", 2: "a", 3: "a"}, "kept", "human")
    label_pairs(study, {1: "b"}, "kept", "human", kind="repeat")
    label_pairs(study, {2: "b"}, "researcher", "human", kind="ruling")
    label_pairs(study, {1: "b", 4: "b"}, "excluded", "human")
    label_pairs(study, {1: "both_bad"}, "script")
    with pytest.raises(IntegrityError):
        label_pairs(study, {1: "b"}, "kept", "human")
    with study.write() as connection:
        connection.execute(update(annotators).where(annotators.c.name == "excluded").values(excluded=True))
        connection.execute(update(labels).where(labels.c.pair_id == 3).values(retracted_at=1))

    def counted(selection):
        with study.read() as connection:
            return {j.pair.pair_id: j.verdicts for j in judgments(connection, selection)}

    assert counted("human") == {1: ("a",), 2: ("b",)}
    assert counted("scripted") == {1: ("both_bad",)}
    assert counted("all") == {1: ("a", "both_bad"), 2: ("b",)}
