"""Taking a file's split into a study, whose groups never change side."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from sqlalchemy import Connection, select

from db.groups import set_sides
from db.tables import motions
from humanscore.datasets.label_index import Entry
from humanscore.datasets.rows import Problems
from humanscore.study.groups import ensure_sides
from rollouts.utils.wording import some

NOT_TEST = "train or validation"
"""The side of a train list that sets no validation part aside."""


def stated_sides(entries: Iterable[Entry], problems: Problems) -> dict[int, str]:
    """The side that the rows give each motion, by id. A motion that is both in test and not is a problem."""
    first: dict[int, tuple[str, Entry]] = {}
    for entry in entries:
        if split := entry.row.split:
            side, earlier = first.setdefault(entry.pair.first.motion_id, (split, entry))
            if side != split and "test" in (side, split):
                problems.add(
                    entry.row.place,
                    f"motion {entry.row.motion!r} is in {split} here but in {side} on "
                    f"{problems.name(earlier.row.place)}. Put it on one side, or remove the split column.",
                )
    return {motion_id: side for motion_id, (side, _) in first.items()}


def store_sides(connection: Connection, stated: Mapping[int, str]) -> list[str]:
    """Give the stated side to each source group that has none. Return warnings where that cannot be."""
    if not stated:
        return []
    wanted, kept, names = defaultdict(set), [], defaultdict(list)
    query = select(*motions.c["id", "name", "source_group", "side"]).where(~motions.c.benchmark)
    for motion_id, name, group, side in connection.execute(query):
        if motion_id in stated and side is None:
            wanted[group].add(stated[motion_id])
            names[group].append(name)
        elif motion_id in stated and side not in stated[motion_id].split(" or "):
            kept.append(f"{name} ({side}, not {stated[motion_id]})")
    sides = {group: min(said) if len(said) == 1 else "train" for group, said in wanted.items()}
    set_sides(connection, {group: side for group, side in sides.items() if side != NOT_TEST})
    if not_test := [group for group, side in sides.items() if side == NOT_TEST]:
        ensure_sides(connection, not_test, never_test=not_test)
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
