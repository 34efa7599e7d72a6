"""How much an import reads. Each limit is well above a study of a million labels."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from humanscore.datasets.rows import BadRow
from rollouts.utils.errors import HumanScoreError

MAX_ROWS = 3_000_000
MAX_BYTES = 4 * 2**30
"""Of a table, on disk and unpacked."""
MAX_SHEET_BYTES = 2**30
"""Of a workbook, unpacked."""
MAX_LINE = 2**20
MAX_CELL = 100_000


def check_size(path: Path, size: int, limit: int, unit: str) -> None:
    """Refuse a file that holds more than `limit` of something."""
    if size > limit:
        raise HumanScoreError(f"{path}: over the limit of {limit:,} {unit}. Split it into smaller files.")


def text_lines(path: Path) -> Iterator[str]:
    """The lines of a UTF-8 file, with their endings. One over a limit is refused before it is parsed."""
    check_size(path, path.stat().st_size, MAX_BYTES, "bytes")
    with path.open("rb") as raw:
        breaks = returns = 0
        for block in iter(partial(raw.read, 2**20), b""):
            breaks, returns = breaks + block.count(b"\n"), returns + block.count(b"\r")
            check_size(path, max(breaks, returns), MAX_ROWS, "lines")
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            for number, line in enumerate(iter(partial(file.readline, MAX_LINE + 1), ""), 1):
                if len(line) > MAX_LINE:
                    raise HumanScoreError(
                        f"{path}, line {number}: over the limit of {MAX_LINE:,} characters a line. "
                        "Give each label its own line."
                    )
                yield line
    except UnicodeDecodeError as error:
        raise HumanScoreError(
            f'{path}: not UTF-8 text. Save it with the UTF-8 encoding ("CSV UTF-8" in a spreadsheet).'
        ) from error


def json_object(text: str) -> dict[str, Any]:
    """One JSON object, such as a line of a JSONL file."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise BadRow(f"not valid JSON ({getattr(error, 'msg', error)}). Write one object a line.") from error
    if not isinstance(value, dict):
        raise BadRow("not a JSON object. Write one object a line, with no list around them.")
    return value
