"""Reading the labels that count: one by one, or gathered into one judgment a pair."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any, get_args

from sqlalchemy import ColumnElement, Connection, Row, Select, select

from db.label_tables import annotators, labels, pairs
from db.pairs import pair_details
from db.verdicts import LabelSelection, consensus
from rollouts.utils.limits import check_choice


@dataclass(frozen=True)
class Judgment:
    """All that counts of one pair's labels. `pair` is a row of `pair_details`.

    `verdicts` holds one vote an annotator, or the latest ruling alone where there is one.
    `votes` holds the annotators' votes in either case. `voters` names who gave each of `verdicts`, and
    is empty after a ruling.
    """

    pair: Row[Any]
    verdicts: tuple[str, ...]
    votes: tuple[str, ...]
    origins: frozenset[str]
    voters: tuple[str, ...] = ()

    @property
    def consensus(self) -> str | None:
        """The pair's one verdict, or None while its votes are drawn."""
        return consensus(self.verdicts)


def counted(selection: LabelSelection) -> list[ColumnElement[bool]]:
    """Conditions, on `labels` joined to `annotators`, for standing labels of people not excluded."""
    check_choice("--labels", selection, get_args(LabelSelection))
    conditions = [labels.c.retracted_at.is_(None), ~annotators.c.excluded]
    return conditions if selection == "all" else [*conditions, labels.c.origin == selection]


def label_details(selection: LabelSelection) -> Select[Any]:
    """A query for the counted labels, oldest first, each with its annotator and its pair's details."""
    own = (
        "label_id",
        "kind",
        "verdict",
        "swapped",
        "origin",
        "seconds",
        "watched",
        "render_settings",
        "note",
    )
    return (
        pair_details()
        .add_columns(*labels.c[own], labels.c.created_at, annotators.c.name.label("annotator"))
        .join(labels, labels.c.pair_id == pairs.c.id)
        .join(annotators, annotators.c.id == labels.c.annotator_id)
        .where(*counted(selection))
        .order_by(labels.c.id)
    )


def judgments(connection: Connection, selection: LabelSelection, *conditions: Any) -> list[Judgment]:
    """One judgment for each labelled pair, leaving out repeats and the pairs of benchmark test motions.

    `conditions`, on `labels` and `annotators`, narrow the labels further.
    """
    query = (
        select(labels.c.pair_id, labels.c.kind, labels.c.verdict, labels.c.origin, annotators.c.name)
        .join(annotators)
        .where(*counted(selection), labels.c.kind != "repeat", *conditions)
    )
    votes, voters, origins, rulings = defaultdict(list), defaultdict(list), defaultdict(set), {}
    for pair_id, kind, verdict, origin, name in connection.execute(query.order_by(labels.c.id)).all():
        origins[pair_id].add(origin)
        if kind == "ruling":
            rulings[pair_id] = (verdict,)
        else:
            votes[pair_id].append(verdict)
            voters[pair_id].append(name)
    labelled = pairs.c.id.in_(query.with_only_columns(labels.c.pair_id))
    found = []
    for pair in connection.execute(
        pair_details().where(labelled, ~pairs.c.retired).order_by(pairs.c.id)
    ).all():
        cast = tuple(votes[pair_id := pair[0]])
        names = () if pair_id in rulings else tuple(voters[pair_id])
        found.append(Judgment(pair, rulings.get(pair_id, cast), cast, frozenset(origins[pair_id]), names))
    return found
