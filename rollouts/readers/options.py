"""What the user says about the files to read."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    """`tracker` and `family` replace the names found. `fps` and `quat` serve files that leave them open."""

    tracker: str | None = None
    family: str | None = None
    fps: float | None = None
    quat: str | None = None


AS_FOUND = ReadOptions()
