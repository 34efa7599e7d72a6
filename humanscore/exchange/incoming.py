"""What a file or folder offers to an import, before the workspace is changed."""

from dataclasses import dataclass, field

from humanscore.exchange.rows import LabelRow, Problems


@dataclass
class Incoming:
    """Labels, and what they need."""

    problems: Problems
    rows: list[LabelRow] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
