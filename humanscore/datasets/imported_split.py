"""Taking a file's split into a study, whose groups never move to another split."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from sqlalchemy import Connection

from db.catalogue import stored_motions
from db.groups import set_splits, source_groups
from humanscore.datasets.label_index import Entry
from humanscore.datasets.rows import Problems
from humanscore.study.groups import ensure_splits
from rollouts.utils.wording import some

NOT_TEST = "train or validation"
"""The split of a train list that sets no validation part aside."""


def stated_splits(entries: Iterable[Entry], problems: Problems) -> dict[int, str]:
    """The split that the rows give each motion, by id. A motion that is both in test and not is a problem."""
    first: dict[int, tuple[str, Entry]] = {}
    for entry in entries:
        if split := entry.row.split:
            other, earlier = first.setdefault(entry.pair.first.motion_id, (split, entry))
            if other != split and "test" in (other, split):
                problems.add(
                    entry.row.place,
                    f"motion {entry.row.motion!r} is in {split} here but in {other} on "
                    f"{problems.name(earlier.row.place)}. Put it in one split, or remove the split column.",
                )
    return {motion_id: split for motion_id, (split, _) in first.items()}


def store_splits(connection: Connection, stated: Mapping[int, str]) -> list[str]:
    """Give the stated split to each source group that has none. Return warnings where that cannot be."""
    if not stated:
        return []
    wanted, kept, names = defaultdict(set), [], defaultdict(list)
    groups = source_groups(connection)
    for motion in stored_motions(connection):
        if motion.benchmark or not (split := stated.get(motion.id)):
            continue
        if (present := groups[motion.source_group].split) is None:
            wanted[motion.source_group].add(split)
            names[motion.source_group].append(motion.name)
        elif present not in split.split(" or "):
            kept.append(f"{motion.name} ({present}, not {split})")
    splits = {group: min(said) if len(said) == 1 else "train" for group, said in wanted.items()}
    set_splits(connection, {group: split for group, split in splits.items() if split != NOT_TEST})
    if not_test := [group for group, split in splits.items() if split == NOT_TEST]:
        ensure_splits(connection, not_test, never_test=not_test)
    joined = [
        " = ".join(names[group][:4]) for group, said in wanted.items() if len(said) > 1 and "test" in said
    ]
    return [
        f"{text}: {some(found)}."
        for text, found in (
            ("The file's split differs from this study's, whose motions stay where they are", kept),
            (
                "The file splits copies of one recording between test and train, so they are all in train",
                joined,
            ),
        )
        if found
    ]
