from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest
from sqlalchemy import event, insert

from annotate import queue
from annotate.people import set_excluded
from annotate.rulings import set_gold, settle, unsettle
from annotate.settings import set_rates
from db.groups import mark_benchmark
from db.judgments import judgments
from db.label_tables import pairs
from db.overlap import set_overlap
from db.verdicts import choice_of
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
from tests.labelling import all_pairs, label_pairs
from tests.serving import vote
from tests.support import SOAK, make_study

POOL = list(range(1, 13))


@pytest.fixture
def both(tmp_path, database_url):
    """Twelve pairs, in SQLite and in PostgreSQL."""
    workspace = without_checks(make_study(tmp_path, url=database_url))
    yield workspace
    workspace.close()


def grow(workspace, count):
    """More pairs, which differ only in their window."""
    model = {"motion_id": 1, "rollout_a": 1, "rollout_b": 2, "end_frame": 10**6}
    with workspace.write() as connection:
        connection.execute(insert(pairs), [model | {"key": f"k{n}", "start_frame": n} for n in range(count)])


def votes_by_pair(workspace):
    return Counter(label.pair_id for label in standing(workspace) if label.kind == "vote")


def test_asking_again_gives_the_same_tasks_and_sides(both):
    ann = Seat(both, "ann")
    first = ann.sync()
    assert pairs_of(first) == [1, 2, 3]
    assert ann.sync() == first
    ann.walk_away()
    assert ann.sync() == first


@pytest.mark.parametrize("overlap", [1, 3])
def test_sixteen_claims_at_once_never_pass_the_target(both, overlap):
    change(both, set_overlap, overlap)
    seats = [Seat(both, f"person {n}") for n in range(16)]
    with ThreadPoolExecutor(16) as threads:
        held = [pairs_of(tasks) for tasks in threads.map(Seat.sync, seats)]
        assert Counter(pair for mine in held for pair in mine) == dict.fromkeys(POOL, overlap)
        assert all(len(set(mine)) == len(mine) for mine in held)
        list(threads.map(Seat.label, seats))
    assert votes_by_pair(both) == dict.fromkeys(POOL, overlap)


def test_a_lease_that_ran_out_goes_to_someone_who_had_gone_past_it_and_the_late_vote_is_kept(both):
    ann, bob = Seat(both, "ann"), Seat(both, "bob")
    late = ann.sync()[0]
    assert pairs_of(bob.label()) == POOL[3:]
    ann.walk_away()
    assert pairs_of(bob.label()) == [1, 2, 3]
    assert ann.sync(vote(late)) == []
    assert [label.name for label in standing(both) if label.pair_id == 1] == ["bob", "ann"]


def test_raising_the_overlap_mid_study_reaches_others_and_shows_no_earlier_answer(both):
    ann, bob = Seat(both, "ann"), Seat(both, "bob")
    ann.label(choice="both_bad")
    assert bob.sync() == []
    change(both, set_overlap, 2)
    assert ann.sync() == []
    assert pairs_of(bob.sync()) == [1, 2, 3]
    assert "both_bad" not in str(bob.view)
    assert pairs_of(bob.label()) == POOL
    assert Seat(both, "cy").sync() == []


def test_lowering_the_overlap_takes_back_all_but_the_pair_on_the_screen(study):
    without_checks(study, overlap=2)
    Seat(study, "ann").label()
    bob = Seat(study, "bob")
    bob.sync()
    change(study, set_overlap, 1)
    assert pairs_of(bob.label()) == [1]


def test_a_share_of_pairs_gets_the_overlap_evenly_and_a_larger_share_keeps_them(both):
    grow(both, 188)
    label_pairs(both, dict.fromkeys(range(1, 201), "a"), origin="human")
    chosen = {}
    for share in (0.1, 0.5):
        change(both, set_overlap, 2, share)
        chosen[share] = change(both, queue.upcoming, 1000)
        assert len(chosen[share]) == pytest.approx(200 * share, abs=2)
        assert sum(pair <= 100 for pair in chosen[share]) == pytest.approx(100 * share, abs=2)
    assert set(chosen[0.1]) < set(chosen[0.5])
    assert pairs_of(Seat(both, "bob").sync()) == chosen[0.5][:3]


def test_imported_human_labels_count_toward_the_overlap_and_scripted_ones_never_do(both):
    label_pairs(both, dict.fromkeys(POOL, "a"), annotator="judge", origin="scripted")
    label_pairs(both, {1: "a", 2: "b"}, annotator="ann", origin="human")
    assert change(both, queue.upcoming, 2) == [3, 4]
    change(both, set_overlap, 2)
    assert pairs_of(Seat(both, "ann").label()) == POOL[2:]
    assert pairs_of(Seat(both, "bob").label()) == POOL


def test_retired_pairs_are_never_handed_out_until_they_are_let_back(both):
    ann = Seat(both, "ann")
    ann.sync()
    group = all_pairs(both)[0].source_group
    kept_out = [pair.pair_id for pair in all_pairs(both) if pair.source_group == group]
    change(both, mark_benchmark, [group])
    assert pairs_of(ann.label()) == [pair for pair in POOL if pair not in kept_out]
    assert change(both, queue.upcoming, 100) == []
    change(both, mark_benchmark, [group], False)
    assert pairs_of(ann.label()) == kept_out


def test_a_skipped_pair_goes_to_others_and_not_back(both):
    ann, bob = Seat(both, "ann"), Seat(both, "bob")
    first = ann.sync()[0]
    bob.label()
    ann.sync(skip(first))
    assert pairs_of(ann.label()) == [2, 3]
    assert pairs_of(bob.label()) == [1]


def test_an_excluded_persons_pairs_are_labelled_again_and_nothing_is_deleted(both):
    ann, bob = Seat(both, "ann"), Seat(both, "bob")
    ann.label()
    bob.sync()
    change(both, set_excluded, ann.id, True)
    assert change(both, judgments, "human") == []
    assert pairs_of(bob.label(4)) == [1, 2, 3, 4]
    change(both, set_excluded, ann.id, False)
    assert len(change(both, judgments, "human")) == 12
    assert len(standing(both, "ann")) == 12


def test_golds_reach_everyone_once_look_like_any_task_and_count_once(both):
    grow(both, 30)
    boss, ann, bob = (Seat(both, name) for name in ("boss", "ann", "bob"))
    with pytest.raises(HumanScoreError, match="Settle it first"):
        change(both, set_gold, 5, True)
    change(both, settle, 5, boss.id, "b")
    change(both, set_gold, 5, True)
    change(both, set_rates, 0.5, 0)
    for seat in (ann, bob):
        done = seat.label(10, "both_good")
        assert pairs_of(done).count(5) == 1
        assert len({(*task, task["kind"], task["choice"]) for task in done}) == 1
    assert 5 not in pairs_of(boss.label())
    (gold,) = (found for found in change(both, judgments, "human") if found.pair.pair_id == 5)
    assert gold.verdicts == ("b",)


def test_golds_go_on_after_the_pool_but_not_those_whose_ruler_is_excluded(both):
    boss, chief = Seat(both, "boss"), Seat(both, "chief")
    Seat(both, "first").label()
    for pair, ruler in ((4, boss), (5, chief), (6, boss)):
        change(both, settle, pair, ruler.id, "a")
        change(both, set_gold, pair, True)
    change(both, set_rates, 0.05, 0)
    assert pairs_of(Seat(both, "ann").label()) == [4, 5, 6]
    change(both, set_excluded, boss.id, True)
    assert pairs_of(Seat(both, "bob").label()) == [5]


def test_adaptive_overlap_asks_again_only_while_the_answer_is_in_doubt(both):
    def answer(seat, verdicts):
        while held := seat.sync():
            seat.sync(vote(held[0], choice_of(verdicts.get(held[0]["pair"], "a"), held[0]["swapped"])))

    change(both, set_overlap, 1, 1, True)
    ann, bob, cy, di = (Seat(both, name) for name in ("ann", "bob", "cy", "di"))
    assert (pairs_of(ann.sync()), pairs_of(bob.sync())) == ([1, 2, 3], [4, 5, 6])
    for seat, verdicts in ((ann, {}), (bob, {7: "b"}), (ann, {}), (cy, {}), (di, {})):
        answer(seat, verdicts)
    assert votes_by_pair(both) == dict.fromkeys(POOL, 2) | {7: 3}
    assert {found.consensus for found in change(both, judgments, "human")} == {"a"}
    change(both, set_overlap, 3)
    assert len(di.label()) == 11


def test_a_settled_pair_needs_no_votes_until_it_is_unsettled(both):
    boss, chief, ann = (Seat(both, name) for name in ("boss", "chief", "ann"))
    change(both, settle, 1, boss.id, "a")
    change(both, settle, 1, chief.id, "b")
    assert [(label.name, label.verdict) for label in standing(both)] == [("chief", "b")]
    assert pairs_of(ann.label()) == POOL[1:]
    change(both, set_gold, 1, True)
    change(both, unsettle, 1)
    assert not all_pairs(both)[0].gold
    assert pairs_of(ann.label()) == [1]


def test_repeats_come_much_later_with_sides_swapped_and_do_not_count_twice(both):
    grow(both, 30)
    change(both, set_rates, 0, 0.4)
    done = Seat(both, "ann").label()
    firsts = {task["pair"]: task for task in done if task["kind"] == "vote"}
    repeats = [task for task in done if task["kind"] == "repeat"]
    assert len(firsts) == 42
    assert len(set(pairs_of(repeats))) == len(repeats) >= 5
    for task in repeats:
        first = firsts[task["pair"]]
        assert task["swapped"] != first["swapped"] and task["id"] != first["id"]
        assert task["turn"] - first["turn"] >= 20
    assert [len(found.verdicts) for found in change(both, judgments, "human")] == [1] * 42


def test_sides_are_drawn_for_each_person_and_pair(study):
    grow(without_checks(study, overlap=2), 88)
    ann, bob = ([task["swapped"] for task in Seat(study, name).label()] for name in ("ann", "bob"))
    assert 35 < sum(ann) < 65 and 35 < sum(bob) < 65
    assert 35 < sum(a == b for a, b in zip(ann, bob, strict=True)) < 65


def test_upcoming_is_what_is_on_screens_then_what_comes_next(both):
    assert change(both, queue.upcoming, 3) == [1, 2, 3]
    ann, bob = Seat(both, "ann"), Seat(both, "bob")
    ann.label(1)
    bob.sync()
    order = change(both, queue.upcoming, 100)
    assert sorted(order[:2]) == [2, 5]
    assert sorted(order[:6]) == POOL[1:7]
    assert order[6:] == POOL[7:]


@pytest.mark.soak
@pytest.mark.parametrize("seed", range(60 if SOAK else 3))
def test_after_any_history_every_pair_still_gets_its_labels(study, seed):
    rng, overlap = Random(seed), 2
    grow(without_checks(study, overlap), 20)
    seats = [Seat(study, f"person {n}") for n in range(4)]
    given = {seat: [] for seat in seats}
    for _ in range(120):
        seat, move = rng.choice(seats), rng.random()
        before = votes_by_pair(study)
        had = pairs_of(getattr(seat, "view", {"tasks": []})["tasks"])
        held = seat.sync()
        assert all(before[pair] < overlap for pair in pairs_of(held) if pair not in had)
        if move < 0.05:
            change(study, set_overlap, overlap := rng.randint(1, 3))
        elif move < 0.2:
            seat.walk_away()
        elif move < 0.35 and given[seat]:
            seat.sync(undo(given[seat].pop()))
        elif held:
            given[seat].append(skip(held[0]) if move < 0.45 else vote(held[0]))
            seat.sync(given[seat][-1])
    while sum(len(seat.label()) for seat in seats):
        pass
    counts = votes_by_pair(study)
    skips = Counter(row.pair_id for row in change(study, list_skips))
    assert all(counts[pair] >= min(overlap, 4 - skips[pair]) for pair in range(1, 33))
    assert all(seat.view["labelled"] == len(standing(study, f"person {n}")) for n, seat in enumerate(seats))


@pytest.mark.parametrize("overlap", [1, 2])
def test_a_vote_takes_no_more_steps_for_someone_far_ahead(study, overlap):
    """SQLite's own count of steps stands in for time."""
    steps = []
    grow(without_checks(study, overlap), 5000)
    ann, slow = Seat(study, "ann"), Seat(study, "slow")
    event.listen(
        study.database.engine,
        "checkout",
        lambda raw, *_: raw.set_progress_handler(lambda: steps.append(1), 1),
    )

    def cost():
        ann.label(12)
        slow.sync(skip(slow.sync()[0]))
        slow.walk_away()
        ann.label(4)
        steps.clear()
        ann.label(5)
        change(study, queue.upcoming, 20)
        return len(steps)

    early = cost()
    label_pairs(study, dict.fromkeys(range(50, 4900), "a"), annotator="ann", origin="human")
    ann.label(20)
    assert cost() < 1.3 * early
