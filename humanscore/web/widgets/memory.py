"""A page's choices, which outlast a reload, a change of page and the server, and travel in links.

A browser tab has its own, and starts from the person's last. An address with a query replaces those that
links carry. Every value is kept as a list of strings, as an address has it.
"""

import json
import re
import secrets
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlencode

import streamlit as st

from humanscore.web.widgets.markup import note, script
from rollouts.utils.atomic import atomic_path

Choices = dict[str, list[str]]


@dataclass
class _Tab:
    file: Path
    chosen: dict[str, Choices]
    page: str = ""
    address: Choices = field(default_factory=dict)
    from_link: set[str] = field(default_factory=set)
    steps: int = 0
    id: str = field(default_factory=secrets.token_hex)

    def choices(self, link: bool) -> Choices:
        return self.chosen.setdefault(self.group(link), {})

    def group(self, link: bool) -> str:
        return self.page if link else f"{self.page}, private"

    def follow(self, query: Choices) -> None:
        if query:
            self.chosen[self.page], self.from_link = query, set(query)


def kept(name: str, default: Any, options: Collection[Any] | None = None, *, link: bool = True) -> Any:
    """The keywords that make a widget keep its value: `st.selectbox("Model", names, **kept(...))`.

    The arguments are those of `recall`. The widget cannot be in a form.
    """
    key, value = f"kept-{_tab().page}-{name}", recall(name, default, options, link=link)
    # A widget in a closed popover misses a value that is sent once, and would open showing its default.
    if options is not None or key not in st.session_state or st.session_state[key] != value:
        st.session_state[key] = value
    return {"key": key, "on_change": lambda: remember(name, st.session_state[key], link=link)}


def recall(name: str, default: Any, options: Collection[Any] | None = None, *, link: bool = True) -> Any:
    """The choice, or else `default`: one of `options`, a list of them, or else a string or a count.

    With `link=False` it stays out of the address.
    """
    tab = _tab()
    words = [word for word in tab.choices(link).get(name, ()) if word]
    values = _parsed(words, default, options)
    if len(values) < len(words) and name in tab.from_link:
        note(f"This link asks for a {name} that is not here, which is left out.", tone="warning")
    if isinstance(default, list):
        value = values if name in tab.choices(link) else default
    else:
        value = values[0] if values else default
    if link:
        tab.address[name] = _written(value) or [""] * bool(_written(default))
    return value


def remember(name: str, value: Any, *, link: bool = True, step: bool = False) -> None:
    """Make a choice. After a `step`, the browser's Back button returns to the choices before it."""
    tab = _tab()
    tab.choices(link)[name] = _written(value)
    tab.from_link.discard(name)
    tab.steps += step
    stored = _stored(tab.file)
    stored.setdefault(tab.group(link), {})[name] = _written(value)
    with suppress(OSError), atomic_path(tab.file, durable=False) as partial:
        partial.write_text(json.dumps(stored))


def open_page(file: Path, page: str) -> None:
    """Begin to draw a page, for the person whose choices lie in `file`."""
    if "choices" not in st.session_state:
        st.session_state["choices"] = _Tab(file, _stored(file))
    tab = _tab()
    if tab.page != page:
        tab.page, tab.from_link = page, set()
        tab.follow({name: st.query_params.get_all(name) for name in st.query_params})
    tab.address = {}


def close_page() -> None:
    """Put the choices in the address. `st.query_params` would add a step to the history for each."""
    tab = _tab()

    def went_back() -> None:
        tab.follow(parse_qs(st.session_state["address"].query or "", keep_blank_values=True))

    query = urlencode(dict(sorted((tab.choices(True) | tab.address).items())), doseq=True)
    data = {"path": f"/{tab.page}", "query": query, "steps": tab.steps, "tab": tab.id}
    script("address")(key="address", data=data, on_query_change=went_back)


def _tab() -> _Tab:
    return st.session_state["choices"]


def _stored(file: Path) -> dict[str, Choices]:
    try:
        return json.loads(file.read_bytes())
    except (OSError, ValueError):
        return {}


def _written(value: Any) -> list[str]:
    return [str(each) for each in (value if isinstance(value, list) else [value]) if each not in (None, "")]


def _parsed(words: list[str], default: Any, options: Collection[Any] | None) -> list[Any]:
    """The values of those words that are valid."""
    if isinstance(default, bool):
        options = (False, True)
    if options is not None:
        known = {str(option): option for option in options}
        return [known[word] for word in words if word in known]
    if isinstance(default, int):
        return [int(word) for word in words if re.fullmatch("[0-9]{1,10}", word)]
    return [word for word in words if word.isprintable()]
