"""The leaderboard as a result: its tables, its chart and its formats."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import combinations, pairwise, product
from typing import Any

from humanscore.results.markdown import markdown
from humanscore.results.result import Bold, Result, TextTable
from humanscore.study.leaderboard.cells import Comparison, Figure
from humanscore.study.leaderboard.columns import COLUMNS, RATING, ends, number
from humanscore.study.leaderboard.entries import Entries
from humanscore.study.leaderboard.notes import Flagged
from humanscore.study.leaderboard.ranking import Ranking
from humanscore.study.leaderboard.scores import ModelFile
from rollouts.g1 import FULL_FPS
from rollouts.robots.rotations import Array
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.wording import counted

OVERALL, MARK = "All", "\N{DAGGER}"
LEGEND = (
    "Intervals are 95 %, and left out where source groups are too few. Bold is ahead of every other tracker "
    "in paired tests."
)
_MOST_TRACKERS_PAIRED = 6
_MOTIONS = {
    "all": "motion",
    "benchmark": "benchmark motion",
    "unseen": "unseen motion",
    "shared": "shared motion",
}


@dataclass(frozen=True)
class Cell:
    """One tracker on one family's `episodes`. `cell["succ"]` is a share. A figure that is missing is None."""

    episodes: int
    figures: dict[str, Figure | None]

    def __getitem__(self, column: str) -> Figure | None:
        return self.figures[column]


@dataclass(frozen=True)
class Standing:
    """One tracker's row. `lacks` has the motions that it lacks, by reason, and `fps` its lowest rate."""

    tracker: str
    overall: Cell
    families: dict[str, Cell]
    lacks: dict[str, list[str]]
    fps: float

    @property
    def label(self) -> str:
        """Its name, marked if a note says why its figures are not like the others'."""
        return self.tracker + f" {MARK}" * (bool(self.lacks) or self.fps < FULL_FPS)

    def cell(self, family: str | None) -> Cell:
        """A family's cell, or for None that of all families."""
        return self.overall if family is None else self.families[family]


@dataclass(frozen=True)
class Leaderboard(Result):
    """Trackers, best first, with the `notes` that must stand beside the figures wherever they are shown."""

    trackers: list[Standing]
    comparisons: list[Comparison]
    columns: list[str]
    protocol: str
    robot: str
    scope: str
    motions: int
    motion_names: list[str]
    model: str | None
    label_origin: str | None
    trained_on: int
    unscored: int
    left_out: dict[str, list[str]]
    flagged: list[Flagged]
    ranking: Ranking | None
    notes: list[str]
    model_notes: list[str] = field(repr=False)
    refused: list[HumanScoreError] = field(repr=False)
    entries: Entries = field(repr=False, compare=False)
    scores: Array = field(repr=False, compare=False)
    model_file: ModelFile | None = field(repr=False)

    @property
    def families(self) -> list[str | None]:
        """Each family, and then None for all together."""
        return [*self.trackers[0].families, None]

    @property
    def setting(self) -> str:
        """The protocol, robot, motions and model, which every table names."""
        model = f"model {self.model}" if self.model else "no model"
        return f"{self.protocol} protocol, robot {self.robot}, {self._motions}, {model}"

    @property
    def title(self) -> str:
        """What the main table shows."""
        return f"{counted(len(self.trackers), 'tracker')} ({self.setting})"

    def sections(self) -> Iterator[str | TextTable]:
        rows = [
            [
                f"{family or OVERALL} ({row.cell(family).episodes:,})" * (row is self.trackers[0]),
                row.label,
                *(_written(row.cell(family)[name], name) for name in self.columns),
            ]
            for family in self.families
            for row in self.trackers
        ]
        yield TextTable(self.title, ["Family", "Tracker", *self._headings], rows, names=2)
        yield from self.test_tables()
        yield from self.rating_tables()
        yield from [LEGEND, *self.notes]

    def test_tables(self) -> Iterator[TextTable]:
        """The paired tests over all families: of every two trackers, or among many of neighbours."""
        tests = {
            (each.first, each.second, each.metric): each for each in self.comparisons if each.family is None
        }
        few = len(self.trackers) <= _MOST_TRACKERS_PAIRED
        rows = [
            [first.label, second.label]
            + [_tested(tests.get((first.tracker, second.tracker, name))) for name in self.columns]
            for first, second in (combinations(self.trackers, 2) if few else pairwise(self.trackers))
        ]
        if rows:
            pairs = counted(len(self.trackers) * (len(self.trackers) - 1) // 2, "pair")
            title = (
                f"Paired differences, corrected for {pairs} of trackers, bold where p<0.05 ({self.setting})"
            )
            yield TextTable(title, ["Tracker", "Minus", *self._headings], rows, names=2)

    def rating_tables(self) -> Iterator[TextTable]:
        """The ratings and the win matrix, if there are labels."""
        if ranking := self.ranking:
            leagues, labels = ranking.has_leagues, {row.tracker: row.label for row in self.trackers}
            ratings = [
                [
                    labels.get(rated.tracker, rated.tracker),
                    f"{number(rated.rating, RATING)} {ends(rated.interval, RATING)}".strip(),
                    f"{rated.pairs:,}",
                    *[str(rated.league)] * leagues,
                ]
                for rated in ranking.ratings
            ]
            wins = [
                [tracker, *("-" if share is None else f"{100 * share:.0f}" for share in shares.values())]
                for tracker, shares in ranking.wins.items()
            ]
            source = f"{counted(ranking.pairs, 'pair')} with {ranking.label_origin} labels ({self.setting})"
            header = ["Tracker", "Rating", "Pairs", *["League"] * leagues]
            yield TextTable(f"Bradley-Terry rating from {source}", header, ratings)
            title = f"Pairs won against each tracker (%, a tie is half), from {source}"
            yield TextTable(title, ["Tracker", *ranking.wins], wins)

    def chart(self, column: str | None = None) -> Any:
        """One column over all families: by default HumanScore, or without it the first."""
        from humanscore.results.interval_chart import Estimate, interval_chart

        scored = "humanscore" in self.columns and self.trackers[0].overall["humanscore"]
        name = column or ("humanscore" if scored else self.columns[0])
        points = [
            Estimate(row.label, f.value, f.interval) for row in self.trackers if (f := row.overall[name])
        ]
        axis = COLUMNS[name].heading + f", from {self.label_origin} labels" * (name == "humanscore")
        form = ".0%" if name == "succ" else f".{COLUMNS[name].digits}f"
        return interval_chart(points, axis, form) if points else None

    def to_json(self) -> Any:
        plain = super().to_json()
        for row in plain["trackers"]:
            for cell in (row["overall"], *row["families"].values()):
                cell |= cell.pop("figures")
        best = [
            {"tracker": row.tracker, "family": family, "metric": name}
            for family, row, name in product(self.families, self.trackers, self.columns)
            if (figure := row.cell(family)[name]) and figure.best
        ]
        return plain | {"best": best}

    def records(self) -> list[dict[str, Any]]:
        """A row for each family and tracker. Intervals are in `<name>_low` and `<name>_high`."""
        rows = []
        for family in self.families:
            for row in self.trackers:
                cell = row.cell(family)
                record = {"tracker": row.tracker, "family": family or OVERALL, "episodes": cell.episodes}
                for name in self.columns:
                    record |= zip((name, f"{name}_low", f"{name}_high"), numbers(cell[name]), strict=True)
                rows.append(record | self.setting_columns)
        return rows

    def to_markdown(self) -> str:
        """The tables and their notes."""
        return markdown(self.sections())

    def to_latex(self) -> str:
        """The tables for a paper, with the notes in their captions. They need booktabs and graphicx."""
        from humanscore.study.leaderboard.latex import as_latex

        return as_latex(self)

    def to_csv(self) -> str:
        """One row a figure, rating, win share or difference. A difference's metric ends in `_difference`."""
        from humanscore.study.leaderboard.long_table import as_csv

        return as_csv(self)

    @property
    def _motions(self) -> str:
        return "all " * (self.scope == "all" and self.motions > 1) + counted(
            self.motions, _MOTIONS[self.scope]
        )

    @property
    def setting_columns(self) -> dict[str, Any]:
        """The `setting` for a table of data."""
        return {"protocol": self.protocol, "robot": self.robot, "motions": self._motions, "model": self.model}

    @property
    def _headings(self) -> list[str]:
        return [COLUMNS[name].heading for name in self.columns]


def numbers(figure: Figure | None) -> tuple[float | None, ...]:
    """The value and the interval's two ends."""
    return (figure.value, *(figure.interval or (None, None))) if figure else (None,) * 3


def _written(figure: Figure | None, name: str) -> str:
    if figure is None:
        return "-"
    text = f"{number(figure.value, COLUMNS[name])} {ends(figure.interval, COLUMNS[name])}".strip()
    return Bold(text) if figure.best else text


def _tested(test: Comparison | None) -> str:
    if test is None:
        return "-"
    text = number(test.difference, COLUMNS[test.metric], "+")
    if test.p_corrected is not None:
        p = "p<0.001" if test.p_corrected < 0.001 else f"p={test.p_corrected:.3f}"
        text += f" {ends(test.interval, COLUMNS[test.metric])} {p}"
    return Bold(text) if test.ahead else text
