"""Long lists, a page at a time."""

import math
from collections.abc import Sequence
from typing import TypeVar

import streamlit as st

Item = TypeVar("Item")


def one_page(items: Sequence[Item], size: int, key: str) -> Sequence[Item]:
    """The items of the chosen page. The control appears only when there are several pages."""
    pages = math.ceil(len(items) / size)
    page = st.pagination(pages, key=key, max_visible_pages=5) if pages > 1 else 1
    return items[(page - 1) * size : page * size]
