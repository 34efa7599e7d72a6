"""The labels that pass an export's filters."""

from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import Connection, CursorResult, Row, Select, func, select

from db.judgments import Judgment, counted, judgments, label_details
from db.label_tables import annotators, labels, pairs, recruits
from db.tables import motions, rollouts
from db.verdicts import LabelSelection

_JOINED = (
    labels.join(annotators, annotators.c.id == labels.c.annotator_id)
    .join(pairs, pairs.c.id == labels.c.pair_id)
    .join(motions, motions.c.id == pairs.c.motion_id)
)
_FILTERS = {"family": motions.c.family, "annotator": annotators.c.name, "split": motions.c.side}


def filter_values(connection: Connection, name: str) -> list[str]:
    """The study's families or annotators."""
    return sorted(connection.scalars(select(_FILTERS[name]).distinct()))


def unplaced_groups(connection: Connection, origin: LabelSelection) -> list[int]:
    """The source groups that have labels and are in no split yet."""
    query = select(motions.c.source_group).select_from(_JOINED).distinct()
    return list(
        connection.scalars(query.where(*counted(origin), motions.c.side.is_(None), ~motions.c.benchmark))
    )


def recruit_names(connection: Connection) -> set[str]:
    """The annotators who came through a recruiting link."""
    return set(connection.scalars(select(annotators.c.name).join(recruits)))


def newest_label(connection: Connection) -> int:
    """The number of the label that was stored last, or 0."""
    return connection.scalar(select(func.max(labels.c.id))) or 0


class SelectedLabels:
    """The labels of an origin up to the one numbered `newest`. `filters` lists the values to keep."""

    def __init__(
        self, connection: Connection, origin: LabelSelection, newest: int, filters: dict[str, Collection[str]]
    ) -> None:
        self.connection, self._origin = connection, origin
        self._conditions = [labels.c.id <= newest, *(_FILTERS[n].in_(kept) for n, kept in filters.items())]

    def rows(self, *kinds: str) -> CursorResult[Any]:
        """Rows of `label_details`, of these kinds or of all, oldest first. They are fetched as needed."""
        query = self._query().where(labels.c.kind.in_(kinds)) if kinds else self._query()
        return self.connection.execute(query.execution_options(yield_per=25_000))

    def judgments(self) -> list[Judgment]:
        """One for each pair. Repeats play no part."""
        chosen = select(labels.c.id).select_from(_JOINED).where(*self._conditions).correlate(None)
        return judgments(self.connection, self._origin, labels.c.id.in_(chosen))

    def rollouts(self) -> list[Row[Any]]:
        """The rollouts that the labels are about, with their motions' names. Current ones come first."""
        labelled = self._query().with_only_columns(pairs.c.rollout_a, pairs.c.rollout_b).order_by(None)
        wanted = {rollout for both in self.connection.execute(labelled.distinct()) for rollout in both}
        query = select(rollouts, motions.c.name.label("motion"), *motions.c["family", "source"]).join(motions)
        ordered = self.connection.execute(query.order_by(rollouts.c.current.desc(), rollouts.c.id))
        return [row for row in ordered if row.id in wanted]

    def tally(self) -> Sequence[Any]:
        """Standing labels of any origin, as rows of origin, excluded, benchmark, retired and count."""
        kinds = (labels.c.origin, annotators.c.excluded, motions.c.benchmark, pairs.c.retired)
        query = select(*kinds, func.count()).select_from(_JOINED).where(*self._conditions)
        return self.connection.execute(query.where(labels.c.retracted_at.is_(None)).group_by(*kinds)).all()

    def _query(self) -> Select[Any]:
        return label_details(self._origin).where(~pairs.c.retired, *self._conditions)
