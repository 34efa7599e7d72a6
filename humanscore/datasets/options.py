"""What an export can be asked for. Importing this loads no database or table code."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from db.verdicts import LabelSelection
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.limits import check_choice

Format = Literal["csv", "jsonl", "parquet", "hf", "humantracker"]
Unit = Literal["label", "pair"]
FORMATS: tuple[Format, ...] = get_args(Format)
TABLE_FORMATS = FORMATS[:3]


@dataclass(frozen=True)
class ExportOptions:
    """An empty filter keeps everything. With `names` unset, folders and recruits get pseudonyms."""

    format: Format | None = None
    labels: LabelSelection = "human"
    by: Unit = "label"
    families: tuple[str, ...] = ()
    annotators: tuple[str, ...] = ()
    splits: tuple[str, ...] = ()
    names: bool | None = None
    videos: bool = False
    relative_paths: bool = False
    force: bool = False

    def __post_init__(self) -> None:
        check_choice("--format", self.format, (None, *FORMATS))
        check_choice("--by", self.by, get_args(Unit))

    def format_of(self, out: Path) -> Format:
        """The format asked for, or else the one that the suffix of `out` names."""
        by_suffix = next((name for name in TABLE_FORMATS if out.suffix.lower() == f".{name}"), None)
        chosen = self.format or by_suffix
        if chosen is None:
            raise HumanScoreError(
                f"{out}: the name does not say which format to write. End it in .csv, .jsonl or .parquet, "
                f"or pass --format with one of {', '.join(FORMATS)}."
            )
        if by_suffix and by_suffix != chosen:
            raise HumanScoreError(f"{out}: the name says {by_suffix} but --format says {chosen}. Change one.")
        if self.videos and chosen != "hf":
            raise HumanScoreError("Only the hf format holds videos. Pass --format hf, or drop --videos.")
        if self.relative_paths and chosen != "humantracker":
            raise HumanScoreError(
                "--relative-paths is for --format humantracker; no other format holds paths."
            )
        return chosen
