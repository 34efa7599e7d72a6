"""The pages' HTML, and the one place where users' text is escaped.

Streamlit reads Markdown in labels, captions and messages, and finds links and icons even in escaped Markdown.
So a name or a note goes through this module, or into an option of a select box, a data frame or `st.code`.
"""

import html
import math
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal, TypeVar

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from rollouts.utils.wording import counted

MISSING = "\N{EN DASH}"
Tone = Literal["info", "good", "warning", "error", "busy"]
Item = TypeVar("Item")
_HERE = Path(__file__).parent


class Html(str):
    """Text that is markup already."""


def tag(name: str, *children: object, **attributes: object) -> Html:
    """An element. Children other than `Html` are text. `class_` and `data_pick` lose their underscores."""
    written = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{html.escape(str(value))}"'
        for key, value in attributes.items()
        if value is not None
    )
    inside = "".join(child if isinstance(child, Html) else html.escape(str(child)) for child in children)
    return Html(f"<{name}{written}>{inside}</{name}>")


def heading(title: str, about: str) -> DeltaGenerator:
    """Begin a page, and return the place beside its title for controls."""
    st.html(_HERE / "style.css")
    with st.container(horizontal=True, vertical_alignment="center"):
        st.html(tag("div", tag("h1", title), tag("p", about), class_="hs-heading"))
        return st.container(horizontal=True, vertical_alignment="center", width="content")


def note(*lines: str, tone: Tone = "info") -> None:
    """A box with a message, or with a few."""
    if lines:
        role = "alert" if tone == "error" else "status"
        st.html(tag("div", *(tag("p", line) for line in lines), class_=f"hs-note hs-{tone}", role=role))


def aside(text: str) -> None:
    """A line of small print."""
    st.html(tag("p", text, class_="hs-aside"))


def row_text(title: str, *detail: object) -> None:
    """What a row with buttons is about, over a line of small print."""
    st.html(tag("div", title, tag("p", *detail, class_="hs-aside"), class_="hs-row"))


def download_link(label: str, url: str) -> None:
    """A link that looks like a button, and saves a file."""
    st.html(tag("a", label, href=url, download="", class_="hs-download"), width="content")


def tiles(*figures: tuple[str, str, str]) -> None:
    """A row of headline figures, each a name, a value and a remark."""
    each = (
        tag("div", tag("span", name), tag("b", value), tag("small", rest)) for name, value, rest in figures
    )
    st.html(tag("div", *each, class_="hs-tiles"))


def table(header: Sequence[str], rows: Iterable[Sequence[object]], names: int = 1) -> Html:
    """A table with text in its first `names` columns and figures in the others."""

    def line(kind: str, cells: Sequence[object]) -> Html:
        return tag(
            "tr", *(tag(kind, c, class_="hs-figure" if i >= names else None) for i, c in enumerate(cells))
        )

    return framed(tag("thead", line("th", header)), tag("tbody", *(line("td", row) for row in rows)))


def framed(*sections: Html, kind: str = "") -> Html:
    """A table of these sections that scrolls sideways where it is too wide."""
    return tag("div", tag("table", *sections), class_=f"hs-table {kind}")


def choices(options: Iterable[tuple[object, str, str]], current: object) -> Html:
    """A list for `picked`, of a value, a title and a line of detail each."""
    buttons = (
        tag(
            "button",
            tag("b", title),
            tag("small", detail),
            data_pick=value,
            aria_current=str(value == current).lower(),
        )
        for value, title, detail in options
    )
    return tag("div", *buttons, class_="hs-choices")


def picked(markup: Html, key: str) -> str | None:
    """Show markup, and return the `data-pick` of the element in it that was just clicked."""
    return script("pick")(key=key, data={"markup": markup}, on_pick_change=lambda: None).pick


def script(name: str) -> Any:
    """The component that runs one of this folder's scripts on an empty element."""
    code = (_HERE / f"{name}.js").read_text(encoding="utf-8")
    return st.components.v2.component(f"humanscore_{name}", html="<div></div>", js=code, isolate_styles=False)


def one_page(items: Sequence[Item], size: int, key: str, first: int = 0) -> Sequence[Item]:
    """The items of the chosen page, to begin with that of the item at `first`. One page needs no control."""
    pages = math.ceil(len(items) / size)
    if not 0 < st.session_state.get(key, 0) <= pages:
        st.session_state[key] = first // size + 1
    page = st.pagination(pages, key=key, max_visible_pages=5) if pages > 1 else 1
    return items[(page - 1) * size : page * size]


def number(value: float | None, form: str) -> str:
    """A figure in a format, or a dash."""
    return MISSING if value is None else format(value, form)


def span(interval: Sequence[float] | None) -> str:
    """`0.81 to 0.93`, or nothing."""
    return f"{interval[0]:z.2f} to {interval[1]:z.2f}" if interval else ""


def duration(seconds: float) -> str:
    """`40 seconds`, `3 hours`."""
    units = (("day", 86_400), ("hour", 3600), ("minute", 60))
    unit, size = next(((unit, size) for unit, size in units if seconds >= 2 * size), ("second", 1))
    return counted(max(0, round(seconds / size)), unit)


def ago(moment: float | None) -> str:
    """How long ago something was, which needs no time zone."""
    return "never" if moment is None else f"{duration(time.time() - moment)} ago"
