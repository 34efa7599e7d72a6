"""Figures that are costly in a large study: kept between page views, and never behind a researcher's action.

Cheap ones are worked out afresh each time. A costly one is worked out again at once when the study's make-up
changes or a researcher acts. While only votes arrive it is renewed in the background, and says how old it is.
"""

import threading
import time
from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from streamlit.delta_generator import DeltaGenerator

from db.counts import change_marks
from db.workspace import Workspace
from humanscore.web.widgets.markup import ago

Value = TypeVar("Value")

CHEAP_SECONDS = 0.05
REST = 50
"""A costly figure is renewed in the background once this many times its cost has passed."""
OLDEST_SECONDS = 1800
_KEPT = 24
_LARGE_SECONDS, _LARGE_KEPT = 1.5, 3  # What takes long to make is taken to fill much memory.


@dataclass
class _Entry:
    value: Any
    make_up: Hashable
    votes: Hashable
    time: float
    cost: float
    renewing: bool = False


_entries: dict[Hashable, _Entry] = {}
_actions: Counter[Path] = Counter()
_lock = threading.Lock()


class Figures:
    """One page view's access to the kept figures. `behind` is when the oldest outdated one was made."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.behind: float | None = None
        with workspace.read() as connection:
            make_up, self._votes = change_marks(connection)
        self._make_up = _actions[workspace.root], make_up

    def read(self, query: Callable[..., Value], *arguments: Hashable) -> Value:
        """The result of `query(connection, *arguments)`. Do not change it, for others get it too."""

        def compute() -> Value:
            with self.workspace.read() as connection:
                return query(connection, *arguments)

        return self.get((query, arguments), compute)

    def get(self, name: Hashable, compute: Callable[[], Value], version: Hashable = None) -> Value:
        """The result of `compute`, which is known by `name`. Another `version` of it is never served."""
        key, make_up = (self.workspace.root, name), (self._make_up, version)

        def renew() -> Value:
            began, before = time.time(), time.thread_time()
            value = compute()
            # A database server's work shows in the wall time alone.
            cost = time.thread_time() - before if self.workspace.database.is_sqlite else time.time() - began
            _keep(key, _Entry(value, make_up, self._votes, began, cost))
            return value

        entry = _entries.get(key)
        age = time.time() - entry.time if entry else 0
        if not entry or entry.cost < CHEAP_SECONDS or entry.make_up != make_up or age > OLDEST_SECONDS:
            return renew()
        if entry.votes != self._votes:
            self.behind = min(self.behind or entry.time, entry.time)
            if age > REST * entry.cost and not entry.renewing:
                entry.renewing = True
                threading.Thread(target=renew, daemon=True).start()
        return entry.value

    def offer_refresh(self, place: DeltaGenerator) -> None:
        """Put a Refresh button there, with the figures' age if labels have come since. Call it last."""
        label = f"Refresh (figures from {ago(self.behind)})" if self.behind else "Refresh"
        place.button(
            label,
            "refresh",
            icon=":material/refresh:",
            type="tertiary",
            on_click=forget,
            args=(self.workspace,),
        )


def forget(workspace: Workspace) -> None:
    """Have every figure of this study worked out again when it is next shown."""
    _actions[workspace.root] += 1


def _keep(key: Hashable, entry: _Entry) -> None:
    with _lock:
        if key not in _entries or _entries[key].time <= entry.time:
            _entries[key] = entry
        newest_first = sorted(_entries, key=lambda other: -_entries[other].time)
        large = [other for other in newest_first if _entries[other].cost > _LARGE_SECONDS]
        for old in {*newest_first[_KEPT:], *large[_LARGE_KEPT:]} - {key}:
            del _entries[old]
