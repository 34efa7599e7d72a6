"""What the user says about the files to read."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    """Names to use in place of those found, and the `fps` and `quat` of files that leave them open."""

    tracker: str | None = None
    family: str | None = None
    fps: float | None = None
    quat: str | None = None
    motion: str | None = None


AS_FOUND = ReadOptions()
