"""Small phrases for messages, and the ways in which callers list things."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any


def counted(number: int, noun: str) -> str:
    """`1 pair`, `2,000 pairs`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def labels_by_origin(counts: Mapping[str, int]) -> str:
    """`3 human labels and 1 scripted label`."""
    return " and ".join(counted(counts[origin], f"{origin} label") for origin in sorted(counts)) or "0 labels"


def some(names: Sequence[str], most: int = 5) -> str:
    """`a, b, c and 40 more`."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def origin_note(label_origin: str) -> str | None:
    """What must be said beside any result of a model with these labels, if anything."""
    if "scripted" not in label_origin:
        return None
    rests = "rests" if label_origin == "scripted" else "rests partly"
    return f"This model {rests} on scripted labels, so its figures say nothing about agreement with people."


def one_or_more(given: Any) -> tuple[Any, ...]:
    """What a caller gave as one item or as several. A string, a dict or a table is one item."""
    whole = isinstance(given, str | Mapping) or getattr(given, "ndim", 1) != 1
    several = isinstance(given, Iterable) and not whole
    return tuple(given) if several else () if given is None else (given,)
