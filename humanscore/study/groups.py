"""Placing source groups in the train, validation and test splits."""

from collections.abc import Collection

from sqlalchemy import Connection

from db.groups import set_splits, source_groups
from rm.training.split import SplitGroup, assign_splits


def ensure_splits(connection: Connection, wanted: Collection[int], never_test: Collection[int] = ()) -> None:
    """Give each of the `wanted` source groups a split for good, inside a write transaction.

    Groups are placed only when labels need it, so that the quotas count groups that have labels, and so
    that an imported split can still be taken. Benchmark groups get no split.
    """
    wanted = set(wanted)
    placed = {
        key: SplitGroup(min(group.motions), group.family, group.split)
        for key, group in source_groups(connection).items()
        if not group.benchmark and (group.split or key in wanted)
    }
    set_splits(connection, assign_splits(placed, set(never_test)))
