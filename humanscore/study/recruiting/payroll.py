"""The table that a researcher pays and approves from."""

import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import Any

from annotate.recruiting.work import Work
from humanscore.results.result import Result, TextTable

HEADER = ("Name", "Status", "Code", "Concerns", "Pairs", "Skips", "Minutes", "Qualification", "Attention")


@dataclass(frozen=True)
class Payroll(Result):
    """One entry for each recruit, and for each other annotator who has answered on the page."""

    people: list[Work]

    def sections(self) -> Iterator[str | TextTable]:
        yield TextTable("", HEADER, self.rows(), names=4) if self.people else "Nobody has joined yet."

    def rows(self) -> list[list[str]]:
        """The cells under `HEADER`."""
        return [
            [
                *(work.name, work.status, work.code or "-", ", ".join(work.concerns)),
                f"{work.pairs:,}" + (f" of {work.quota:,}" if work.quota else ""),
                *(f"{work.skips:,}", f"{work.minutes:.1f}"),
                _marks(work.qualification, work.qualification_of),
                _marks(work.attention, work.attention_of),
            ]
            for work in self.people
        ]

    def records(self) -> list[dict[str, Any]]:
        return self.to_json()["people"]

    def to_csv(self) -> bytes:
        """Every field, for a spreadsheet. A name that looks like a formula gets a leading apostrophe."""
        writer = csv.DictWriter(text := io.StringIO(), [field.name for field in fields(Work)])
        writer.writeheader()
        for row in self.records():
            name = "'" * row["name"].startswith(tuple("=+-@")) + row["name"]
            writer.writerow(row | {"name": name, "concerns": "; ".join(row["concerns"])})
        return text.getvalue().encode("utf-8-sig")


def _marks(right: int, given: int) -> str:
    return f"{right} of {given}" if given else "-"
