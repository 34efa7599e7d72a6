"""HumanTracker's label records and pair lists.

A record of our own export may stand for several votes, or for one that the layout cannot hold. It is imported
as a label by `CONSENSUS`, which lists its votes' ids in its note and gives way to any of those votes.
"""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AliasChoices, AliasPath, BaseModel, BeforeValidator, Field, model_validator
from sqlalchemy import Connection

from db.history import labels_after, standing_labels_by
from db.labels import retract_label
from humanscore.datasets.incoming import Incoming
from humanscore.datasets.pseudonyms import also_as_exported, is_opaque
from humanscore.datasets.rows import MAX_ROWS, BadRow, Model, numbered_lines, validated
from humanscore.datasets.tables.cells import text
from humanscore.datasets.tables.sheets import parquet_columns, parquet_rows
from rollouts.readers.text import MAX_LINE
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.limits import check_size

TIME_FORMAT = "%Y%m%d_%H%M%S"
CONSENSUS = "consensus"
_NOTE = "Consensus of the labels "

Text = Annotated[str, BeforeValidator(text)]
OptionalText = Annotated[str | None, BeforeValidator(text)]
Frame = Annotated[int, Field(strict=True, ge=0, lt=2**31)]


def _at(*places: str, **options: Any) -> Any:
    """A field that is taken from the first of these dotted paths that the record has."""
    return Field(validation_alias=AliasChoices(*(AliasPath(*p.split(".")) for p in places)), **options)


class Candidate(BaseModel, frozen=True):
    """Rows `start` to `end` of the file at `path`, or the motion from `source_start` on."""

    candidate_idx: Literal[0, 1]
    tracker: OptionalText = None
    path: Text = _at("traj_path")
    start: Frame = _at("start_frame", "local_start_frame")
    end: Frame = _at("end_frame", "local_end_frame")
    source_start: Frame | None = _at("extra.source_start_frame", "source_start_frame", default=None)
    rollout_path: OptionalText = _at("source_rollout_path", default=None)
    content_id: OptionalText = _at("extra.content_id", default=None)
    fps: Literal[50] = _at("extra.fps", "fps", default=50)


class Record(BaseModel, frozen=True):
    """A pair."""

    pair_id: Text
    motion: Text = _at("meta.motion", "motion_id")
    family: Text = _at("category")
    candidates: tuple[Candidate, Candidate]
    order: tuple[Literal[0, 1], Literal[0, 1]] | None = _at("comparison.display_order", default=None)

    @model_validator(mode="after")
    def _check_candidates(self) -> Self:
        a, b = self.candidates
        if a.candidate_idx == b.candidate_idx or self.order in ((0, 0), (1, 1)):
            raise ValueError("it needs candidates 0 and 1, and a display_order of those two")
        if a.end - a.start != b.end - b.start or a.source_start != b.source_start:
            raise ValueError("its two candidates are of different windows")
        return self

    @property
    def shown(self) -> Sequence[Candidate]:
        """The candidates as they were shown: left, then right."""
        return sorted(self.candidates, key=lambda c: (self.order or (0, 1)).index(c.candidate_idx))

    @property
    def frames(self) -> int:
        return self.candidates[0].end - self.candidates[0].start

    def label_fields(self) -> dict[str, Any]:
        """What a `LabelRow` needs beside the pair."""
        return {"choice": "", "annotator": ""}


class Label(Record, frozen=True):
    """A labelled pair. In our own exports, `rests_on` holds the ids of the labels behind its consensus."""

    record_id: Text
    annotator: Text = _at("meta.annotator_id")
    origin: Literal["human", "scripted", "human+scripted"] | None = _at("meta.origin", default=None)
    timestamp: OptionalText = _at("meta.timestamp", default=None)
    rests_on: tuple[Text, ...] = _at("meta.label_ids", default=())
    choice_type: Literal["preference", "similar", "bad_traj"] = _at("preference.choice_type")
    preferred: Literal[0, 1] | None = _at("preference.preferred_candidate_idx", default=None)
    invalid: bool | None = _at("flags.invalid", default=None)
    notes: OptionalText = None

    @model_validator(mode="after")
    def _check_preference(self) -> Self:
        if self.choice_type == "preference" and self.preferred is None and not self.invalid:
            raise ValueError("a preference needs a preferred_candidate_idx of 0 or 1")
        return self

    def label_fields(self) -> dict[str, Any]:
        winner = "left" if self.shown[0].candidate_idx == self.preferred else "right"
        choices = {"preference": winner, "similar": "similar", "bad_traj": "cannot_compare"}
        # Their ids hold the annotator's name, beside enough random digits that a digest hides it.
        digest = hashlib.sha256(self.record_id.encode()).hexdigest()[:32]
        fields: dict[str, Any] = {
            "choice": choices["bad_traj" if self.invalid else self.choice_type],
            "annotator": self.annotator,
            "label_id": self.record_id if self.rests_on or is_opaque(self.record_id) else digest,
            "origin": self.origin and self.origin.removeprefix("human+"),
            "note": self.notes,
        }
        with suppress(ValueError):
            moment = datetime.strptime(str(self.timestamp), TIME_FORMAT)
            fields["created_at"] = moment.replace(tzinfo=UTC).timestamp()
        if self.rests_on not in ((), (self.record_id,)):
            fields |= {"annotator": CONSENSUS, "note": _NOTE + " ".join(self.rests_on)}
        return fields


def read_records(model: type[Model], files: Sequence[Path], incoming: Incoming) -> dict[Model, str]:
    """The records of label shards and journals, or of pair lists, each once and with where it lies."""
    records: dict[Model, str] = {}
    for path in files:
        for place, line in _lines(path):
            place = f"{path.relative_to(incoming.problems.path.absolute())}, {place}"
            try:
                records.setdefault(validated(model, line), place)
            except BadRow as error:
                if "pending" in path.name and not line.endswith("\n") and "Invalid JSON" in str(error):
                    incoming.warnings.append(f"{place}: cut off, as by a crash. It was not read.")
                else:
                    incoming.problems.add(place, error)
            check_size(f"{incoming.problems.path}: the study", len(records), MAX_ROWS, "records")
    return records


def _lines(path: Path) -> Iterator[tuple[str, str]]:
    if path.suffix != ".parquet":
        yield from ((f"line {number}", line) for number, line in numbered_lines(path) if line.strip())
    elif "annotation_json" not in parquet_columns(path):
        raise HumanScoreError(f"{path}: it has no annotation_json column, so it is not a label shard.")
    else:
        for number, (cell,) in enumerate(parquet_rows(path, ["annotation_json"]), 1):
            check_size(f"{path}: row {number}", len(str(cell)), MAX_LINE, "characters")
            yield f"row {number}", str(cell)


def withdraw_doubled(connection: Connection) -> int:
    """Withdraw each consensus label whose votes would count twice. Return how many there were."""
    found = [row for row in standing_labels_by(connection, CONSENSUS) if (row.note or "").startswith(_NOTE)]
    if not found:
        return 0
    known = also_as_exported(connection, {row.label_id: None for row in labels_after(connection, 0)})
    doubled = [row for row in found if known.keys() & row.note.removeprefix(_NOTE).split()]
    for label in doubled:
        retract_label(connection, label.pair_id, label.annotator_id, label.kind)
    return len(doubled)
