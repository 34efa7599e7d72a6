"""What a researcher sets for a study's labelling."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import Connection

from annotate.settings import get_guide, get_hourly_pay, get_rates, set_guide, set_hourly_pay, set_rates
from db.overlap import get_overlap, set_overlap
from humanscore.results.result import Result
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.limits import check_choice
from rollouts.utils.wording import counted


@dataclass(frozen=True)
class StudySettings(Result):
    """A `share` of the pairs get `overlap` votes, and the rest one. `gold` and `repeat` are shares of tasks.

    With `adaptive`, a pair gets votes while its answer is in doubt instead. `hourly_pay` is for estimates.
    The `guide` is Markdown. Setting it to an empty string brings the default back.
    """

    overlap: int
    share: float
    gold: float
    repeat: float
    guide: str
    adaptive: bool
    hourly_pay: float

    def sections(self) -> Iterator[str]:
        fixed = f"{counted(self.overlap, 'vote')} a pair, on {self.share:.0%} of the pairs."
        yield "A pair gets votes while its answer is in doubt." if self.adaptive else fixed
        yield f"Of the tasks, {100 * self.gold:g}% are gold pairs and {100 * self.repeat:g}% are repeats."
        yield self.guide


def read_settings(connection: Connection) -> StudySettings:
    """The settings as they stand."""
    overlap, rates = get_overlap(connection), get_rates(connection)
    guide, pay = get_guide(connection), get_hourly_pay(connection)
    return StudySettings(
        overlap.labels, overlap.share, rates.gold, rates.repeat, guide, overlap.adaptive, pay
    )


def configure(
    connection: Connection, changes: Mapping[str, Any], seen: StudySettings | None
) -> StudySettings:
    """Store the changes, unless someone else changed one of the same fields since it was `seen`."""
    now = read_settings(connection)
    for name, value in changes.items():
        check_choice("The setting", name, vars(now))
        if seen and getattr(now, name) not in (value, getattr(seen, name)):
            raise HumanScoreError(
                f"Someone else changed the {name} meanwhile, so yours was not saved. Save again to replace "
                "theirs, or reload to see it."
            )
    new = replace(now, **changes)
    if not isinstance(new.overlap, int) or not isinstance(new.guide, str):
        raise HumanScoreError("The overlap must be a whole number, and the guide must be text.")
    if changes.keys() & {"overlap", "share", "adaptive"}:
        set_overlap(connection, new.overlap, new.share, bool(new.adaptive))
    if "hourly_pay" in changes:
        set_hourly_pay(connection, new.hourly_pay)
    if changes.keys() & {"gold", "repeat"}:
        set_rates(connection, new.gold, new.repeat)
    if "guide" in changes:
        set_guide(connection, new.guide)
    return read_settings(connection)
