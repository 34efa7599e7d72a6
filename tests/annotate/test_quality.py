import krippendorff
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from annotate.alpha import nominal_alpha
from annotate.people import Person, set_excluded
from annotate.progress import label_counts, label_history, pool_progress
from annotate.quality import Record, Share, label_quality
from annotate.review import listed_pairs
from annotate.rulings import set_gold, settle, unsettle
from db.labels import NewLabel, add_labels, ensure_annotators, retract_label
from db.overlap import set_overlap
from humanscore import Study
from tests.annotate.desk_support import Seat, skip, without_checks
from tests.labelling import all_pairs, label_pairs
from tests.support import make_study


@pytest.fixture
def study(tmp_path, database_url):
    workspace = make_study(tmp_path, url=database_url)
    yield workspace
    workspace.close()


def read(workspace, query, *arguments):
    with workspace.read() as connection:
        return query(connection, *arguments)


def person(connection, name):
    return ensure_annotators(connection, [name])[name]


def vote(workspace, name, verdicts, **options):
    label_pairs(workspace, verdicts, name, "human", **options)


def records(workspace, origin="human"):
    return {record.person.name: record for record in read(workspace, label_quality, origin).annotators}


def test_alpha_matches_krippendorffs_own_example():
    observers = ["123321412...", "1233224125.3", ".3332342251.", "12332441251."]
    counts = np.array([[unit.count(value) for value in "12345"] for unit in zip(*observers, strict=True)])
    alpha = nominal_alpha(counts)
    assert (round(alpha.value, 3), alpha.pairs) == (0.743, 11)


@given(st.lists(st.lists(st.integers(0, 4), min_size=4, max_size=4), min_size=1, max_size=30))
def test_alpha_matches_the_library(rows):
    counts = np.array(rows)
    assume(np.count_nonzero(counts[counts.sum(axis=1) > 1].sum(axis=0)) > 1)
    expected = krippendorff.alpha(value_counts=counts, level_of_measurement="nominal")
    assert nominal_alpha(counts).value == pytest.approx(expected)


@pytest.mark.parametrize("counts", [np.zeros((0, 4), int), np.eye(4, dtype=int), np.array([[3, 0], [2, 0]])])
def test_alpha_is_missing_without_shared_pairs_or_variety(counts):
    assert nominal_alpha(counts).value is None


def test_alphas_interval_covers_the_truth():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(100):
        # Two people who are each right 9 times in 10 differ on 18 % of pairs, against 50 % by chance.
        wins = rng.binomial(2, rng.choice([0.1, 0.9], 200))
        low, high = nominal_alpha(np.c_[wins, 2 - wins]).interval
        covered += low <= 1 - 0.18 / 0.5 <= high
    assert 88 <= covered < 100


def test_an_empty_study_has_no_figures(study):
    quality = read(study, label_quality, "human")
    assert (quality.alpha.value, quality.annotators) == (None, [])
    assert (read(study, label_counts), read(study, label_history)) == ({}, [])


def test_agreement_by_hand(study):
    vote(study, "zed", {1: "a", 2: "b", 3: "both_good", 4: "a", 5: "a"})
    vote(study, "amy", {1: "a", 2: "b", 3: "both_bad", 4: "b", 5: "cannot_compare"})
    vote(study, "amy", {1: "b"}, kind="repeat")
    label_pairs(study, {1: "b", 2: "a"}, "script")
    quality = read(study, label_quality, "human")
    # 8 answers: 3 a, 3 b and two ties. 4 of them differ from their partner; with the ties as one, 2 do.
    assert (quality.alpha.value, quality.alpha.pairs) == (pytest.approx(1 - 7 * 4 / (64 - 20)), 4)
    assert quality.winner.value == pytest.approx(1 - 7 * 2 / (64 - 22))
    assert {name: record.agreement for name, record in records(study).items()} == {
        "amy": (2, 4),
        "zed": (2, 4),
    }
    assert list(records(study, "scripted")) == ["script"]
    assert read(study, label_quality, "scripted").alpha.pairs == 0


def test_each_family_has_its_own_alpha(study):
    for family, second in (("Daily", "aba"), ("Ground", "bab")):
        ids = [pair.pair_id for pair in all_pairs(study) if pair.family == family]
        vote(study, "one", dict(zip(ids, "aba", strict=True)))
        vote(study, "two", dict(zip(ids, second, strict=True)))
    found = {name: alpha.value for name, alpha in read(study, label_quality, "human").families.items()}
    assert found == {"Daily": 1, "Ground": pytest.approx(-2 / 3), "HighlyDynamic": None, "Interaction": None}


def test_excluded_people_and_undone_votes_sway_nobody_else(study):
    for name, second in (("one", "b"), ("two", "b"), ("odd", "a"), ("undone", "a")):
        vote(study, name, {1: "a", 2: second})
    with study.write() as connection:
        set_excluded(connection, person(connection, "odd"), True)
        retract_label(connection, 2, person(connection, "undone"), "vote")
    assert read(study, label_quality, "human").alpha.value == 1
    found = {name: record.agreement for name, record in records(study).items()}
    assert found == {"one": (2, 2), "two": (2, 2), "odd": (1, 2), "undone": (1, 1)}


def test_gold_repeats_bias_and_time(study):
    vote(study, "boss", {1: "a"})
    with study.write() as connection:
        boss, amy = person(connection, "boss"), person(connection, "amy")
        for pair, verdict in ((1, "b"), (1, "a"), (2, "both_bad"), (3, "a")):
            settle(connection, pair, boss, verdict)
            set_gold(connection, pair, pair != 3)
        answers = [
            (1, "a", False, "vote", 2),
            (2, "both_good", False, "vote", 3),
            (3, "b", True, "vote", 4),
            (4, "b", False, "vote", 900),
            (3, "b", False, "repeat", 5),
            (4, "a", True, "repeat", None),
            (5, "a", True, "repeat", None),
        ]
        add_labels(
            connection, [NewLabel(p, amy, v, swap, "human", kind, s) for p, v, swap, kind, s in answers]
        )
    amy, boss = records(study).values()
    assert (amy.votes, amy.gold, amy.repeats, amy.left, amy.seconds) == (4, (1, 2), (1, 2), (2, 3), 4)
    assert (boss.gold, boss.seconds) == ((0, 0), None), "one's own ruling is no check"
    assert amy.agreement == (0, 0), "answers to gold pairs must not inflate agreement"


def test_votes_that_a_gold_pair_was_picked_by_are_no_check(study):
    vote(study, "early", {1: "a", 2: "b"})
    with study.write() as connection:
        for pair in (1, 2):
            settle(connection, pair, person(connection, "boss"), "a")
            set_gold(connection, pair, True)
    vote(study, "late", {1: "a", 2: "b"})
    assert {name: record.gold for name, record in records(study).items()} == {"early": (0, 0), "late": (1, 2)}


@pytest.mark.parametrize(
    ("gold", "left", "concerns"),
    [
        ((0, 2), (7, 8), []),
        ((9, 10), (5200, 10_000), []),
        ((2, 10), (40, 50), ["misses golds", "favours left"]),
        ((0, 0), (10, 50), ["favours right"]),
    ],
)
def test_concerns_need_evidence(gold, left, concerns):
    nothing, someone = Share(0, 0), Person(1, "amy", "annotator", False)
    assert Record(someone, 1, nothing, Share(*gold), nothing, Share(*left), None).concerns == concerns


def test_review_lists(study):
    vote(study, "one", {1: "a", 2: "a", 3: "a", 4: "a", 5: "a", 6: "a"})
    vote(study, "two", {1: "both_bad", 2: "b", 3: "a", 4: "b", 5: "cannot_compare"})
    vote(study, "one", {6: "b"}, kind="repeat")
    label_pairs(study, {3: "b"}, "script")
    with study.write() as connection:
        settle(connection, 4, person(connection, "boss"), "a", "slips")
        set_gold(connection, 4, True)
    expected = {"Disputed": [2, 1], "Agreed": [3], "Settled": [4], "Gold": [4], "Notes": [4], "Skipped": []}
    assert {name: read(study, listed_pairs, name, "human") for name in expected} == expected
    assert read(study, listed_pairs, "Disputed", "scripted") == []


def test_progress_counts_scripted_labels_apart(study):
    with study.write() as connection:
        set_overlap(connection, 2)
    label_pairs(study, {1: "a", 2: "a", 3: "a"}, "script")
    vote(study, "one", {1: "a", 2: "a"})
    vote(study, "two", {1: "a"})
    progress = read(study, pool_progress)
    assert progress.overall == {"Done": 1, "Needs more votes": 1, "Scripted labels only": 1, "No label": 9}
    first = all_pairs(study)[0]
    assert progress.families[first.family]["Done"] == 1
    assert progress.tracker_pairs[" / ".join(sorted((first.tracker_a, first.tracker_b)))]["Done"] == 1
    assert [tally.total() for tally in progress.tracker_pairs.values()] == [4, 4, 4]
    assert {step.origin: step.labels for step in read(study, label_history)} == {"human": 3, "scripted": 3}


def test_gold_counts_only_first_votes_since_the_standing_verdict(study):
    def rule(verdict, note=None):
        with study.write() as connection:
            settle(connection, 1, person(connection, "boss"), verdict, note)
            set_gold(connection, 1, True)

    def checked():
        return {name: record.gold for name, record in records(study).items() if record.gold.total}

    vote(study, "saved again", {1: "b"})
    rule("a")
    vote(study, "between", {1: "b"})
    assert checked() == {"between": (0, 1)}
    rule("b")
    vote(study, "after", {1: "b"})
    with study.write() as connection:
        retract_label(connection, 1, person(connection, "saved again"), "vote")
    vote(study, "saved again", {1: "b"})
    rule("b", "only the note is new")
    assert checked() == {"after": (1, 1)}
    with study.write() as connection:
        unsettle(connection, 1)
    rule("b")
    assert checked() == {}


def test_careless_work_raises_concerns_and_careful_work_none(study):
    truth = dict(zip(range(1, 13), ["a", "b"] * 6, strict=True))
    guesses = dict(zip(truth, ["a", "a", "both_bad", "b", "both_good", "a"] * 2, strict=True))
    with study.write() as connection:
        for name, verdicts, seconds, watched in [
            *((n, truth, 6, 1) for n in "abc"),
            ("x", guesses, 0.3, 0.05),
        ]:
            who = person(connection, name)
            more = {"seconds": seconds, "watched": watched}
            add_labels(connection, [NewLabel(p, who, v, False, "human", **more) for p, v in verdicts.items()])
    table = Study(study).quality().to_pandas().set_index("name")
    assert table.concerns["x"] == ["disagrees with others", "answers too fast", "barely watches"]
    assert not any(table.concerns[list("abc")])
    Study(study).retire(pair=[1, 2])
    assert Study(study).quality().to_json()["alpha"]["pairs"] == 10


def test_progress_counts_rulings_apart(study):
    vote(study, "amy", {1: "a"})
    vote(study, "boss", {1: "b", 2: "a"}, kind="ruling")
    progress = Study(study).progress()
    assert (progress.labels, progress.annotators, progress.rulings) == ({"human": 1}, {"human": 1}, 2)
    assert progress.history[-1].labels == 1 and progress.to_pandas()["Done"].sum() == 2
    assert "1 human label, and 2 rulings" in str(progress)


def test_a_handled_pair_leaves_its_lists_until_something_new_comes(study):
    def lists():
        return [name for name in ("disputed", "skipped", "notes", "handled") if 1 in api.review(name).pairs]

    def pass_on(name, note):
        seat = Seat(study, name)
        seat.sync(skip(seat.sync()[0], note=note))

    api = Study(without_checks(study, overlap=9))
    vote(study, "one", {1: "a"})
    vote(study, "two", {1: "b"})
    pass_on("three", "too dark")
    assert lists() == ["disputed", "skipped", "notes"]
    seen = api.review_pair(1)
    assert list(seen.to_pandas().note) == ["", "", "too dark"]
    pass_on("four", "")
    api.mark_handled(1, until=seen.read_at)
    assert lists() == ["skipped", "handled"], "a skip that nobody has read stays"
    vote(study, "five", {1: "b"})
    assert "disputed" in lists()
    api.mark_handled(1, undo=True)
    assert lists() == ["disputed", "skipped", "notes"]
