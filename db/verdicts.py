"""What a label can say, on screen and against the candidates, and what several labels agree on."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal

CHOICES = ("left", "right", "both_good", "both_bad", "similar", "cannot_compare")
"""As shown. The page offers the first four; the others come from imported data."""

VERDICTS = ("a", "b", *CHOICES[2:])
"""As stored: against the candidates, whatever side they were on."""

KINDS = ("vote", "repeat", "ruling")
"""A `repeat` only checks its annotator. A `ruling` is a researcher's answer, and overrides the votes."""

ORIGINS = ("human", "scripted")
LabelSelection = Literal["human", "scripted", "all"]


def verdict_of(choice: str, swapped: bool) -> str:
    """The verdict for a choice made with candidate b on the left (`swapped`) or on the right."""
    return {"left": "b" if swapped else "a", "right": "a" if swapped else "b"}.get(choice, choice)


def choice_of(verdict: str, swapped: bool) -> str:
    """The inverse of `verdict_of`."""
    return {"a": "right" if swapped else "left", "b": "left" if swapped else "right"}.get(verdict, verdict)


def consensus(verdicts: Iterable[str]) -> str | None:
    """The commonest verdict, or None on a draw. `cannot_compare` wins only when nothing else was said."""
    counts = Counter(verdicts)
    if len(counts) > 1:
        counts.pop("cannot_compare", None)
    top = counts.most_common(2)
    return top[0][0] if len(top) == 1 or (top and top[0][1] > top[1][1]) else None


def origin_of(origins: Iterable[str]) -> str:
    """How to describe a set of labels: `human`, `scripted` or `human+scripted`."""
    return "+".join(sorted(set(origins)))
