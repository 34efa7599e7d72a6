import time
from functools import partial
from itertools import count
from random import Random
from types import SimpleNamespace

import pytest
from sqlalchemy import event

from annotate import answers, views
from annotate.answers import Refused, UnknownTask
from annotate.rulings import settle
from annotate.settings import DEFAULT_GUIDE, get_guide, set_guide, set_rates
from db.judgments import judgments
from db.overlap import set_overlap
from rollouts.utils.errors import HumanScoreError
from tests.annotate.desk_support import (
    Seat,
    change,
    list_skips,
    pairs_of,
    skip,
    standing,
    undo,
    without_checks,
)
from tests.labelling import label_pairs, table_rows
from tests.serving import vote


@pytest.fixture
def ann(study):
    return Seat(without_checks(study), "ann")


def test_a_label_is_stored_against_the_candidates_with_how_it_was_given(study, ann):
    for _ in range(12):
        task = ann.sync()[0]
        ann.sync(vote(task, "left", seconds=6.5, watched=0.5, note=" =SUM(A1) <b>\0é "))
        label = standing(study)[-1]
        assert (label.verdict, label.swapped) == (("b", True) if task["swapped"] else ("a", False))
    assert {label.verdict for label in standing(study)} == {"a", "b"}
    assert (label.seconds, label.watched, label.note) == (6.5, 0.5, "=SUM(A1) <b>é")
    assert (label.origin, label.kind, label.render_settings) == ("human", "vote", "test")


def test_any_request_can_be_repeated_at_any_later_time(study, ann):
    one, two, _ = ann.sync()
    first, second, again = vote(one), vote(two), vote(two, "both_bad")
    requests = [first, second, undo(second), again]
    for sent in range(1, 5):
        for request in requests[:sent]:
            ann.sync(request)
    assert [label.label_id for label in standing(study)] == [first["label"], again["label"]]
    assert len(table_rows(study)) == 3
    assert ann.view["labelled"] == 2


def test_a_failure_at_any_statement_stores_nothing_and_the_retry_stores_it_once(study, ann):
    answer, fuse = vote(ann.sync()[0]), []

    @event.listens_for(study.database.engine, "after_cursor_execute")
    def burn(*_):
        if fuse and fuse.pop():
            raise ConnectionError

    for statement in count():
        fuse[:] = [True] + [False] * statement
        try:
            ann.sync(answer)
            break
        except ConnectionError:
            assert table_rows(study) == []
    fuse.clear()
    assert statement > 10
    assert len(table_rows(study)) == len(change(study, judgments, "human")) == ann.view["labelled"] == 1


def test_undo_goes_back_any_distance_and_keeps_the_history(study, ann):
    done = ann.label()
    for task in reversed(done):
        latest = [shown for shown in ann.view["tasks"] if shown["state"] == "voted"][-1]
        back = ann.sync({"do": "undo", "task": latest["id"], "label": latest["label"]})[0]
        assert (back["id"], back["swapped"]) == (task["id"], task["swapped"])
    assert standing(study) == [] and len(table_rows(study)) == 12
    assert Seat(study, "bob").sync() == []
    assert pairs_of(ann.label()) == pairs_of(done)


def test_a_second_vote_on_a_task_replaces_the_first_and_keeps_its_watching(study, ann):
    task = ann.sync()[0]
    ann.sync(first := vote(task, "both_good", seconds=7, watched=1))
    with pytest.raises(Refused, match="another window"):
        ann.sync(vote(task, "left"))
    ann.sync(vote(task, "both_bad", seconds=2, watched=0.25, replaces=first["label"]))
    assert [(label.verdict, label.seconds, label.watched) for label in standing(study)] == [
        ("both_bad", 9, 1)
    ]
    assert [label.verdict for label in table_rows(study)] == ["both_good", "both_bad"]


def test_a_vote_that_is_only_saved_again_keeps_its_first_time(study, ann):
    task = ann.sync()[0]
    ann.sync(first := vote(task))
    (before,) = standing(study)
    ann.sync(noted := vote(task, note="a limp", replaces=first["label"]))
    assert [(label.created_at, label.note) for label in standing(study)] == [(before.created_at, "a limp")]
    ann.sync(undo(noted))
    assert standing(study) == [before]
    ann.sync(vote(task, "right", replaces=first["label"]))
    assert standing(study)[0].created_at > before.created_at


@pytest.mark.parametrize("seed", range(3))
def test_undoing_any_history_passes_back_through_each_of_its_states(study, ann, seed):
    def state():
        history = [task | {"played": None} for task in change(study, views.history, ann.id)]
        return standing(study), change(study, list_skips), history

    rng, states = Random(seed), []
    for _ in range(25):
        task = rng.choice(ann.sync() + change(study, views.history, ann.id))
        states.append(state())
        if task["state"] != "voted" and rng.random() < 0.3:
            ann.sync(skip(task, note=str(rng.random())))
        else:
            ann.sync(vote(task, rng.choice(["left", "right"]), note=str(rng.random())))
    for expected in reversed(states):
        *earlier, last = ({"task": each["task"]["id"], "label": each["label"]} for each in ann.view["undo"])
        for stale in earlier[-1:]:
            with pytest.raises(Refused, match="another window"):
                ann.sync(undo(stale))
        ann.sync(undo(last))
        assert state() == expected
    assert (ann.view["undo"], ann.view["labelled"]) == ([], 0)
    with pytest.raises(Refused):
        ann.sync(undo(last))


def test_votes_keep_to_the_servers_clock_but_may_come_late_and_all_at_once(study, ann, monkeypatch):
    """Clips last 1.2 s, which is 0.6 s at the top speed."""

    def record(task, at):
        monkeypatch.setattr(answers, "time", SimpleNamespace(time=lambda: start + at))
        change(study, answers.record, ann.id, answers.Vote(**vote(task)), "test", None)

    start, (one, two, three) = time.time(), ann.sync()
    with pytest.raises(Refused, match="never sent"):
        record(one, 0)
    for task in (one, two, three):
        found = change(study, answers.find_task, ann.id, task["id"])
        change(study, partial(answers.mark_sent, found))
    with pytest.raises(answers.TooEarly):
        record(one, 0.59)
    record(one, 0.61)
    with pytest.raises(answers.TooEarly):
        record(two, 1.19)
    assert len(standing(study)) == 1
    record(two, 500)
    record(three, 500)
    assert len(standing(study)) == 3


def test_a_vote_is_kept_when_the_same_persons_label_was_imported_meanwhile(study, ann):
    task = ann.sync()[0]
    label_pairs(study, {task["pair"]: "a"}, annotator="ann", origin="human")
    ann.sync(vote(task, "both_bad"))
    assert [label.verdict for label in standing(study)] == ["both_bad"]


def test_a_skip_is_no_label_can_be_undone_and_never_displaces_a_vote(study, ann):
    one, two, _ = ann.sync()
    ann.sync(vote(one))
    with pytest.raises(Refused):
        ann.sync(skip(one))
    ann.sync(skipped := skip(two, "view", "too dark"))
    assert [label.pair_id for label in standing(study)] == [1]
    skips = [(row.pair_id, row.annotator, row.reason, row.note) for row in change(study, list_skips)]
    assert skips == [(2, "ann", "view", "too dark")]
    assert ann.sync(undo(skipped))[0]["id"] == two["id"]
    assert change(study, list_skips) == []


def test_nobody_can_answer_or_list_anothers_task(study, ann):
    answer, bob = vote(ann.sync()[0]), Seat(study, "bob")
    ann.sync(answer)
    for theft in (answer, undo(answer)):
        with pytest.raises(UnknownTask):
            bob.sync(theft)
    assert change(study, views.history, bob.id) == []
    assert len(standing(study, "ann")) == 1


def test_the_history_comes_in_pages_with_choices_as_they_were_shown(study, ann):
    done = ann.label(choice="right")
    newest = change(study, views.history, ann.id, views.NO_TURN_YET, 5)
    rest = change(study, views.history, ann.id, newest[-1]["turn"])
    assert [task["id"] for task in newest + rest] == [task["id"] for task in reversed(done)]
    assert {task["choice"] for task in newest + rest} == {"right"}


def test_an_empty_guide_brings_back_the_default(study):
    change(study, set_guide, "Feet first.")
    assert change(study, get_guide) == "Feet first."
    change(study, set_guide, " \n")
    assert change(study, get_guide) == DEFAULT_GUIDE


def test_bad_settings_are_refused_with_the_valid_ones(study):
    for call, message in [
        ((set_overlap, 0), "from 1 to 100"),
        ((set_overlap, 2, 20), "from 0 to 1"),
        ((set_rates, 0, float("nan")), "repeat rate must be from 0 to 0.5, not nan"),
        ((set_guide, "x" * 20_001), "20,000"),
        ((settle, 1, 1, "left"), "a, b, both_good"),
    ]:
        with pytest.raises(HumanScoreError, match=message):
            change(study, *call)
