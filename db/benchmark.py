"""The list of benchmark test motions, which never enter pairs or training."""

from collections.abc import Iterable

from sqlalchemy import Connection, select

from db.groups import mark_benchmark
from db.settings import get_setting, set_setting
from db.tables import motions
from rollouts.duplicates import source_key

_SETTING = "benchmark_motions"


def change_benchmark(connection: Connection, names: Iterable[str], listed: bool = True) -> list[str]:
    """Put names on the list or take them off. Return those that match no motion yet.

    The list is kept, so a motion that arrives later is marked as it is added.
    """
    keys = {name: source_key(name) for name in names}
    before = set(get_setting(connection, _SETTING, []))
    set_setting(
        connection, _SETTING, sorted(before | {*keys.values()} if listed else before - {*keys.values()})
    )
    apply_benchmark(connection)
    known = {
        source_key(name)
        for row in connection.execute(select(motions.c.name, motions.c.source))
        for name in row
    }
    return [name for name, key in keys.items() if key not in known]


def apply_benchmark(connection: Connection) -> None:
    """Mark exactly the source groups that hold a listed motion, so that its copies stay out too."""
    listed = set(get_setting(connection, _SETTING, []))
    wanted, marked = set(), set()
    for row in connection.execute(select(*motions.c["name", "source", "source_group", "benchmark"])):
        if listed and listed & {source_key(row.name), source_key(row.source)}:
            wanted.add(row.source_group)
        if row.benchmark:
            marked.add(row.source_group)
    mark_benchmark(connection, wanted - marked)
    mark_benchmark(connection, marked - wanted, marked=False)
