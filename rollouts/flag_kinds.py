"""What a flag is, and how it is said. Importing this loads nothing heavy."""

from collections.abc import Iterable
from dataclasses import dataclass

from rollouts.g1 import FPS
from rollouts.utils.wording import some

KINDS = {"floats": "floats", "sinks": "sinks", "jumps": "jumps", "still": "does not move"}
"""Each kind, and how a sentence says it."""


@dataclass(frozen=True)
class Flag:
    """One of `KINDS`, from frame `start` up to `end`."""

    kind: str
    start: int
    end: int


def describe_flags(flags: Iterable[Flag]) -> str:
    """`floats 0.0-2.4 s, jumps 3.1-3.2 s`."""
    return some([f"{KINDS[f.kind]} {f.start / FPS:.1f}-{(f.end + 4) // 5 * 5 / FPS:.1f} s" for f in flags], 3)
