"""How far a study's labelling has come, and how far its labels can be trusted."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection

from annotate.alpha import Alpha
from annotate.people import list_people
from annotate.progress import (
    STAGES,
    Progress,
    Step,
    count_rulings,
    label_counts,
    label_history,
    pool_progress,
)
from annotate.quality import Quality, label_quality
from db.verdicts import ORIGINS
from humanscore.results.result import Result, TextTable
from rollouts.utils.limits import check_choice
from rollouts.utils.wording import counted, labels_by_origin

_SHARES = {"agreement": "Agreement", "gold": "Gold", "repeats": "Repeats", "left": "Chose left"}


@dataclass(frozen=True)
class ProgressResult(Progress, Result):
    """The pool, and by origin the annotators' `labels`, how many `annotators` gave them and those `excluded`.

    Researchers' `rulings` are counted apart. `to_pandas` has a row for each family.
    """

    labels: dict[str, int]
    annotators: dict[str, int]
    excluded: dict[str, int]
    rulings: int
    history: list[Step]

    def sections(self) -> Iterator[str | TextTable]:
        tallies = [*sorted(self.families.items()), ("All", self.overall)]
        rows = [[name, *(f"{tally[stage]:,}" for stage in STAGES)] for name, tally in tallies]
        yield TextTable("Pairs", ["Family", *STAGES], rows)
        yield f"{labels_by_origin(self.labels)}, and {counted(self.rulings, 'ruling')}."

    def records(self) -> list[dict[str, Any]]:
        return [
            {"family": name} | {s: tally[s] for s in STAGES} for name, tally in sorted(self.families.items())
        ]


@dataclass(frozen=True)
class QualityResult(Quality, Result):
    """The quality of one origin's labels. `to_pandas` has a row for each annotator."""

    label_origin: str

    def sections(self) -> Iterator[str | TextTable]:
        alpha = "unknown" if self.alpha.value is None else f"{self.alpha.value:z.2f}"
        shared = counted(self.alpha.pairs, "shared pair")
        yield f"Krippendorff's alpha of the {self.label_origin} labels is {alpha}, on {shared}."
        rows = [
            [row["name"], ", ".join(row["concerns"]), f"{row['votes']:,}"]
            + ["-" if row[name] is None else f"{row[name]:.0%}" for name in _SHARES]
            for row in self.records()
        ]
        yield TextTable("Annotators", ["Name", "Concerns", "Votes", *_SHARES.values()], rows, names=2)

    def to_json(self) -> Any:
        def plain(alpha: Alpha) -> dict[str, Any]:
            return {"value": alpha.value, "interval": alpha.interval, "pairs": alpha.pairs}

        families = {name: plain(alpha) for name, alpha in self.families.items()}
        alphas = {"alpha": plain(self.alpha), "winner": plain(self.winner), "families": families}
        return {"label_origin": self.label_origin, **alphas, "annotators": self.records()}

    def records(self) -> list[dict[str, Any]]:
        return [
            {"name": record.person.name, "excluded": record.person.excluded}
            | {name: getattr(record, name) for name in ("concerns", "votes", "seconds", "watched")}
            | {name: getattr(record, name).value for name in _SHARES}
            | {f"{name}_of": getattr(record, name).total for name in _SHARES}
            for record in self.annotators
        ]


def study_progress(connection: Connection) -> ProgressResult:
    """Count the pool and its labels."""
    counts = {"human": Counter[int]()} | label_counts(connection)
    excluded = [person.id for person in list_people(connection) if person.excluded]
    return ProgressResult(
        **vars(pool_progress(connection)),
        labels={origin: each.total() for origin, each in counts.items()},
        annotators={origin: len(each) for origin, each in counts.items()},
        excluded={origin: sum(each[person] for person in excluded) for origin, each in counts.items()},
        rulings=count_rulings(connection),
        history=label_history(connection),
    )


def study_quality(connection: Connection, origin: str) -> QualityResult:
    """Measure the labels of one origin."""
    check_choice("--labels", origin, ORIGINS)
    return QualityResult(**vars(label_quality(connection, origin)), label_origin=origin)
