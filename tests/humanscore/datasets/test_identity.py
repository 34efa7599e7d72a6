"""An import never loses, doubles, revives or moves a label."""

import pytest

from humanscore.datasets import imports
from humanscore.datasets.imports import import_labels
from humanscore.study.additions import add_rollouts
from rollouts.utils.errors import HumanScoreError
from tests.humanscore.datasets.studies import (
    HEADER,
    give,
    read_csv,
    sql,
    standing,
    take,
    twin,
    undo,
    write_csv,
)
from tests.labelling import all_pairs, label_pairs
from tests.support import make_rollout, make_study, save_rollout

ROW = "motion_000,0,steady,shaky,left,al"
EXCHANGED = "motion_000,0,shaky,steady,right,al"
OPPOSITE = "motion_000,0,steady,shaky,right,al"


def test_one_label_given_again_in_any_form_is_stored_once(study):
    first = take(study, ROW, ROW, EXCHANGED, ROW.replace(",al", ",AL"))
    assert (first.added, first.skipped, first.pairs) == ({"human": 1}, {"repeated": 3}, 0)
    assert take(study, EXCHANGED).skipped == {"known": 1}
    with pytest.raises(HumanScoreError, match="line 3: 'al' chose right here but left in the workspace"):
        take(study, ROW.replace("000", "001"), OPPOSITE)
    assert standing(study, "answer", "annotator") == [("steady", "al")]


@pytest.mark.parametrize("revised", [False, True])
def test_an_older_file_does_not_revive_an_undone_label(study, revised):
    other = twin(study)
    take(study, ROW)
    take(other, ROW)
    files = [give(study, "own.csv"), give(other, "other id.csv"), study.root.parent / "typed.csv"]
    undo(study, 0)
    if revised:
        take(study, OPPOSITE)
    for path in files if revised else files[:2]:
        result = import_labels(study, path)
        assert not result.added
    assert take(study, ROW).skipped == {"undone": 1}
    assert standing(study, "answer") == [("shaky",)] * revised


@pytest.mark.parametrize(
    ("change", "what"),
    [
        ({"choice": "both_bad"}, "choice"),
        ({"annotator": "bo"}, "annotator"),
        ({"start_frame": "10"}, "pair"),
        ({"origin": "scripted"}, "origin"),
        ({"kind": "ruling"}, "kind"),
    ],
)
def test_a_known_id_with_other_content_is_refused(study, change, what):
    take(study, ROW)
    path = give(study, "a.csv")
    [row] = read_csv(path)
    with pytest.raises(HumanScoreError, match=f"line 2: label_id .* has another {what} in the workspace"):
        import_labels(study, write_csv(path, [row | change]))
    with pytest.raises(HumanScoreError, match=f"line 3: label_id .* has another {what} on line 2"):
        import_labels(twin(study), write_csv(path, [row, row | change]))


def test_names_exchanged_without_their_content_ids_are_refused(study):
    take(study, ROW)
    [row] = read_csv(path := give(study, "a.csv"))
    with pytest.raises(HumanScoreError, match="has the left_content_id"):
        import_labels(twin(study), write_csv(path, [row | {"left": "shaky", "right": "steady"}]))


def test_after_a_file_is_replaced_only_content_ids_say_which_was_labelled(study, tmp_path):
    other = twin(study)
    take(study, ROW)
    changed = save_rollout(make_rollout(0, 60, "steady", noise=0.02), tmp_path / "changed")
    add_rollouts(other, [changed])
    with pytest.raises(
        HumanScoreError, match=r"line 2: it could mean more than one rollout.*left_content_id"
    ):
        take(other, ROW)
    import_labels(other, give(study, "a.csv"))
    assert standing(other) == standing(study)


def test_a_vote_that_lands_while_the_file_is_checked_is_neither_doubled_nor_overruled(study, monkeypatch):
    pair = all_pairs(study)[0]
    row = f"{pair.motion},0,{pair.tracker_a},{pair.tracker_b},left,"
    plan, votes = imports._plan, iter([("al", "a"), ("bo", "b")])

    def plan_then_vote(*arguments):
        planned = plan(*arguments)
        annotator, verdict = next(votes)
        label_pairs(study, {pair.pair_id: verdict}, annotator, "human")
        return planned

    monkeypatch.setattr(imports, "_plan", plan_then_vote)
    assert take(study, row + "al").skipped == {"known": 1}
    with pytest.raises(HumanScoreError, match="'bo' chose left here but right"):
        take(study, row + "cy", row + "bo")
    assert standing(study, "annotator") == [("al",), ("bo",)]


def test_an_imported_ruling_does_not_displace_the_studys_own(study):
    take(study, f"{ROW},ruling", header=f"{HEADER},kind")
    with pytest.raises(HumanScoreError, match="'al' has settled this pair otherwise"):
        take(study, "motion_000,0,steady,shaky,right,bo,ruling", header=f"{HEADER},kind")


def test_a_files_split_is_taken_only_by_groups_that_have_no_side(study):
    sql(study, "UPDATE motions SET side = 'train' WHERE name = 'motion_000'")
    header = f"{HEADER},split"
    result = take(study, f"{ROW},test", f"{ROW.replace('000', '001')},Test", header=header)
    assert standing(study, "split") == [("train",), ("test",)]
    assert "motion_000 (train, not test)" in result.warnings[0]
    with pytest.raises(
        HumanScoreError, match="line 3: motion 'motion_000' is in train here but in test on line 2"
    ):
        take(study, f"{ROW},test", f"{ROW}f,train", header=header)


def test_pseudonyms_are_stable_private_and_recognised_at_home(study):
    other = twin(study)
    for workspace in (study, other):
        take(workspace, f"{ROW}ice,alice-1,ask Bob", header=f"{HEADER},label_id,note")
    path = give(study, "a.csv", names=False)
    assert "alice" not in path.read_text()
    assert "Bob" not in path.read_text()
    assert give(study, "b.csv", names=False).read_text() == path.read_text()
    assert read_csv(give(other, "c.csv", names=False))[0]["annotator"] != read_csv(path)[0]["annotator"]
    assert import_labels(study, path).skipped == {"known": 1}
    third = twin(study, "third")
    import_labels(third, path)
    assert import_labels(study, give(third, "passed on.csv", names=False)).skipped == {"known": 1}


@pytest.mark.parametrize("names_first", [True, False])
def test_a_person_is_not_two_for_arriving_by_name_and_by_pseudonym(study, names_first):
    other = twin(study)
    take(study, ROW.replace("000", "001"), ROW)
    import_labels(other, give(study, "earlier.csv", names=names_first))
    undo(study, 1)
    take(study, OPPOSITE)
    with pytest.raises(HumanScoreError, match=r"line 3: .* chose right here but left in the workspace"):
        import_labels(other, give(study, "later.csv", names=not names_first))


def test_round_trip_on_either_database(tmp_path, database_url):
    study = make_study(tmp_path, url=database_url)
    take(study, ROW, "motion_001,10,shaky,wobbly,similar,bo")
    assert import_labels(study, give(study, "a.parquet", names=False)).skipped == {"known": 2}
    pairs = read_csv(give(study, "pairs.csv", by="pair", annotators=("bo",), families=("high dynamic",)))
    assert [(row["start_frame"], row["consensus"]) for row in pairs] == [("10", "similar")]
    assert import_labels(study, give(study, "hf", format="hf")).skipped == {"known": 2}
    study.close()
