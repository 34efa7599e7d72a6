"""A study's settings: JSON values by name."""

from typing import Any

from sqlalchemy import Connection, bindparam, delete, insert, select

from db.tables import settings

_VALUE = select(settings.c.value).where(settings.c.name == bindparam("name"))


def get_setting(connection: Connection, name: str, default: Any = None) -> Any:
    """The stored value, or `default` when none was ever set."""
    value = connection.scalar(_VALUE, {"name": name})
    return default if value is None else value


def set_setting(connection: Connection, name: str, value: Any) -> None:
    """Store a value in place of any earlier one."""
    connection.execute(delete(settings).where(settings.c.name == name))
    connection.execute(insert(settings).values(name=name, value=value))
