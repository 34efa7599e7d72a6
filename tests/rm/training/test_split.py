from collections import Counter

from hypothesis import example, given
from hypothesis import strategies as st

from rm.training.split import SplitGroup, assign_splits

families = st.lists(st.sampled_from(["Daily", "Ground", "Other"]), min_size=1, max_size=80)


def test_each_family_is_split_eight_to_two():
    groups = {n: SplitGroup(f"motion {n}", "Daily" if n < 100 else "Ground") for n in range(110)}
    counts = Counter((groups[n].family, split) for n, split in assign_splits(groups).items())
    assert [counts["Daily", split] for split in ("train", "validation", "test")] == [68, 12, 20]
    assert [counts["Ground", split] for split in ("train", "validation", "test")] == [7, 1, 2]


@given(families, st.integers(1, 9))
def test_groups_that_arrive_late_fill_the_quota_and_move_nobody(names, step):
    groups = {}
    for start in range(0, len(names), step):
        groups |= {n: SplitGroup(str(n), names[n]) for n in range(start, min(start + step, len(names)))}
        new = assign_splits(groups)
        assert new.keys() == {n for n, group in groups.items() if not group.split}
        groups |= {n: groups[n]._replace(split=split) for n, split in new.items()}
    for family, size in Counter(names).items():
        assert abs(sum(g.split == "test" for g in groups.values() if g.family == family) - 0.2 * size) <= 1


@given(families.filter(lambda names: len(names) >= 3))
def test_three_groups_are_enough_for_every_split(names):
    splits = assign_splits({n: SplitGroup(str(n), family) for n, family in enumerate(names)})
    assert set(splits.values()) == {"train", "validation", "test"}


def test_an_imported_train_list_gives_validation_but_no_test():
    groups = {n: SplitGroup(str(n), "Daily") for n in range(20)}
    assert Counter(assign_splits(groups, never_test=groups).values()) == {"train": 17, "validation": 3}


@given(st.lists(st.integers(1, 9), min_size=3, max_size=30))
@example([2] * 19)
@example([3] * 20)
@example([1] * 40)
def test_the_test_split_is_a_fifth_for_any_sizes_of_family(sizes):
    names = [f"family {number}" for number, size in enumerate(sizes) for _ in range(size)]
    splits = Counter(
        assign_splits({n: SplitGroup(str(n), family) for n, family in enumerate(names)}).values()
    )
    assert splits["test"] == max(round(len(names) / 5), 1)
    assert abs(splits["validation"] - 0.12 * len(names)) < 1
