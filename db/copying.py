"""Copying a whole database, between any two of SQLite and PostgreSQL."""

from sqlalchemy import Connection, MetaData, Table, func, insert, inspect, select

from db.engine import Database
from db.schema import stored_version, upgrade
from rollouts.utils.errors import HumanScoreError

_BATCH = 5000


def copy_database(source: Database, target: Database) -> None:
    """Copy one snapshot of `source`, at its own version, into the empty `target`. Writers are not held up."""
    require_empty(target)
    target.prepare()
    with source.read() as old, target.write() as new:
        upgrade(new, stored_version(old) or "head")
        old_tables, new_tables = MetaData(), MetaData()
        old_tables.reflect(old)
        new_tables.reflect(new)
        for table in new_tables.sorted_tables:
            if table.name != "alembic_version":
                original = old_tables.tables[table.name]
                rows = select(original).order_by(*original.primary_key).execution_options(yield_per=_BATCH)
                for batch in old.execute(rows).mappings().partitions():
                    new.execute(insert(table), [dict(row) for row in batch])
                if not target.is_sqlite:
                    _resume_numbering(new, table)


def start_database(database: Database) -> None:
    """Give an empty database the tables of a study."""
    require_empty(database)
    database.prepare()
    with database.write() as connection:
        upgrade(connection)


def require_empty(database: Database) -> None:
    """Refuse a database that holds any table."""
    with database.read() as connection:
        if inspect(connection).get_table_names():
            raise HumanScoreError(
                f"{database.name}: this database is not empty. Give a study one of its own."
            )


def _resume_numbering(connection: Connection, table: Table) -> None:
    if (column := table.autoincrement_column) is not None:
        sequence = func.pg_get_serial_sequence(table.name, column.name)
        connection.execute(select(func.setval(sequence, func.max(column))))
