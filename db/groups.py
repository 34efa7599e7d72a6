"""Source groups: the split that each is in, and which are kept for the benchmark."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, select, update

from db.retirement import refresh_retired
from db.tables import models, motions


class Group(NamedTuple):
    """A source group. It has the family of its oldest motion, and no `split` until one is needed."""

    family: str
    split: str | None
    benchmark: bool
    motions: list[str]


def source_groups(connection: Connection) -> dict[int, Group]:
    """Every group by id."""
    groups: dict[int, Group] = {}
    query = select(*motions.c["source_group", "family", "side", "benchmark", "name"]).order_by(motions.c.id)
    for group, family, split, benchmark, name in connection.execute(query):
        groups.setdefault(group, Group(family, split, benchmark, [])).motions.append(name)
    return groups


def set_splits(connection: Connection, splits: Mapping[int, str]) -> None:
    """Store the split of groups that have none. A group that has one keeps it."""
    if splits:
        unplaced = update(motions).where(
            motions.c.source_group == bindparam("group"), motions.c.side.is_(None)
        )
        rows = [{"group": group, "new_split": split} for group, split in splits.items()]
        connection.execute(unplaced.values(side=bindparam("new_split")), rows)


def join_groups(connection: Connection, joined: Mapping[int, int]) -> bool:
    """Move groups into the groups that they map to. Return whether that made older reports stale.

    A group made from two splits goes to train, because a model may have learnt from part of it.
    """
    groups = source_groups(connection)
    members: dict[int, set[int]] = defaultdict(set)
    for group, target in joined.items():
        members[target] |= {group, target}
    rows, stale = [], False
    for target, parts in members.items():
        splits = {groups[part].split for part in parts} - {None}
        stale |= len(splits) > 1
        split = "train" if len(splits) > 1 else next(iter(splits), None)
        benchmark = any(groups[part].benchmark for part in parts)
        rows += [{"group": part, "target": target, "new_split": split, "kept": benchmark} for part in parts]
    if rows:
        moved = update(motions).where(motions.c.source_group == bindparam("group"))
        moved = moved.values(source_group=bindparam("target"), side=bindparam("new_split"))
        connection.execute(moved.values(benchmark=bindparam("kept")), rows)
        refresh_retired(connection)
    if stale:
        stale = connection.execute(update(models).values(stale=True)).rowcount > 0
    return stale


def mark_benchmark(connection: Connection, groups: Iterable[int], marked: bool = True) -> None:
    """Keep these groups out of pairs and training, or let them back in. Their labels stay stored."""
    if rows := [{"group": group} for group in groups]:
        chosen = update(motions).where(motions.c.source_group == bindparam("group"))
        connection.execute(chosen.values(benchmark=marked), rows)
        refresh_retired(connection)
