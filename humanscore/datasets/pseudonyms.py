"""Stand-ins for annotators' names, which only the study that made them can trace back."""

import hmac
import re
import secrets
from functools import cache
from typing import TypeVar

from sqlalchemy import Connection

from db.settings import get_setting, set_setting

Value = TypeVar("Value")

_SETTING = "pseudonym_key"
_PSEUDONYM = re.compile(r"annotator-[0-9a-f]{12}")
_OPAQUE = re.compile(r"[0-9a-f-]{32,}|[0-9]+")


def is_pseudonym(name: str) -> bool:
    """Whether some study made this name."""
    return bool(_PSEUDONYM.fullmatch(name))


def is_opaque(label_id: str) -> bool:
    """Whether an id is a number or random digits, and so cannot hold a name."""
    return bool(_OPAQUE.fullmatch(label_id))


class Pseudonyms:
    """Digests under the study's secret key: the same in each of its exports, and unlike any other study's."""

    def __init__(self, key: str) -> None:
        self._key = key.encode()
        self.annotator = cache(self._annotator)

    @classmethod
    def stored(cls, connection: Connection) -> "Pseudonyms | None":
        """The study's pseudonyms, if it has ever needed any."""
        key = get_setting(connection, _SETTING)
        return cls(key) if key else None

    @classmethod
    def ensure(cls, connection: Connection) -> "Pseudonyms":
        """The study's pseudonyms, inside a write transaction."""
        key = get_setting(connection, _SETTING)
        if not key:
            set_setting(connection, _SETTING, key := secrets.token_hex(32))
        return cls(key)

    def label_id(self, label_id: str) -> str:
        """An id that names nobody. Ours are random already, but imported ones often hold a name."""
        return label_id if is_opaque(label_id) else self._digest(f"label {label_id}")[:32]

    def _annotator(self, name: str) -> str:
        return name if is_pseudonym(name) else f"annotator-{self._digest(f'annotator {name}')[:12]}"

    def _digest(self, text: str) -> str:
        return hmac.digest(self._key, text.encode(), "sha256").hex()


def also_as_exported(connection: Connection, by_label_id: dict[str, Value]) -> dict[str, Value]:
    """The values under their labels' ids, and under the ids that exports give those labels."""
    if pseudonyms := Pseudonyms.stored(connection):
        return by_label_id | {pseudonyms.label_id(key): value for key, value in by_label_id.items()}
    return by_label_id
