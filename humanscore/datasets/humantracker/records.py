"""HumanTracker's label records, pair lists and train and test lists."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from db.verdicts import ORIGINS, origin_of
from humanscore.datasets import limits
from humanscore.datasets.humantracker.consensus import CONSENSUS, consensus_note
from humanscore.datasets.imported_split import NOT_TEST
from humanscore.datasets.incoming import Incoming
from humanscore.datasets.pseudonyms import is_opaque
from humanscore.datasets.rows import BadRow
from humanscore.datasets.tables.cells import text
from humanscore.datasets.tables.parquet import parquet_columns, parquet_rows
from rollouts.g1 import FPS
from rollouts.readers.input_files import about, read_json
from rollouts.utils.errors import HumanScoreError

TIME_FORMAT = "%Y%m%d_%H%M%S"
_TIES = {"similar": "similar", "bad_traj": "cannot_compare"}
_ORIGINS = {origin: origin for origin in ORIGINS} | {origin_of(ORIGINS): "scripted", None: None}


class Side(NamedTuple):
    """A candidate: rows `start` to `end` of the file at `path`, or the motion from `source_start` on."""

    tracker: str | None
    path: str
    start: int
    end: int
    source_start: int | None
    rollout_path: str | None
    content_id: str | None


class Record(NamedTuple):
    """A pair, with its sides as shown, and the fields of its `LabelRow` if it is a label.

    In our own exports, `rests_on` holds the ids of the labels that the consensus was taken from.
    """

    place: str
    pair_id: str
    motion: str
    family: str
    sides: tuple[Side, Side]
    label: dict[str, Any]
    record_id: str = ""
    rests_on: tuple[str, ...] = ()


def read_records(files: Sequence[Path], folder: Path, incoming: Incoming) -> list[Record]:
    """The records of label shards and journals, or of pair lists. An exact repeat of one is dropped."""
    records, seen = [], set()
    for path in files:
        for place, line in _lines(path, incoming):
            place = f"{path.relative_to(folder)}, {place}"
            try:
                fields = limits.json_object(line or "")
                record = _label(place, fields) if path.name.startswith("hf_records") else _pair(place, fields)
            except BadRow as error:
                incoming.problems.add(place, error)
                continue
            if (content := json.dumps(record[1:])) not in seen:
                seen.add(content)
                records.append(record)
            limits.check_size(folder, len(records), limits.MAX_ROWS, "records")
    return records


def read_lists(files: Sequence[Path], incoming: Incoming) -> dict[str, str]:
    """The side of each record id in these train.json and test.json files."""
    sides: dict[str, str] = {}
    for path in files:
        with about(path):
            listed = read_json(path)
            if isinstance(listed, list):
                incoming.warnings.append(
                    f"{path}: it lists motions, not records, so it was not taken as the split."
                )
                continue
            ids = listed.get("record_ids") if isinstance(listed, dict) else None
            if not isinstance(ids, list) or not all(isinstance(record_id, str) for record_id in ids):
                raise HumanScoreError("expected an object whose record_ids is a list of text. Copy it again.")
            if listed.get("split", path.stem) != path.stem:
                raise HumanScoreError(f"its split is {listed['split']!r}. Rename the file, or correct that.")
            side = "test" if path.stem == "test" else NOT_TEST
            if both := [record_id for record_id in ids if sides.setdefault(record_id, side) != side]:
                raise HumanScoreError(
                    f"record {both[0]} is in both the train and the test list. Keep it in one."
                )
    return sides


def _lines(path: Path, incoming: Incoming) -> Iterator[tuple[str, str]]:
    if path.suffix == ".parquet":
        if "annotation_json" not in parquet_columns(path):
            raise HumanScoreError(f"{path}: it has no annotation_json column, so it is not a label shard.")
        for number, (cell,) in enumerate(parquet_rows(path, ["annotation_json"]), 1):
            limits.check_size(path, len(str(cell)), limits.MAX_LINE, "characters a record")
            yield f"row {number}", str(cell)
        return
    for number, line in enumerate(limits.text_lines(path), 1):
        if "pending" in path.name and line.strip() and not line.endswith("\n") and not _is_whole(line):
            incoming.warnings.append(
                f"{path}, line {number}: cut off, as by a crash while saving. It was not read."
            )
        elif line.strip():
            yield f"line {number}", line


def _is_whole(line: str) -> bool:
    with suppress(BadRow):
        return limits.json_object(line) is not None
    return False


def _pair(place: str, fields: dict[str, Any], order: Any = (0, 1)) -> Record:
    candidates = _get(fields, "candidates", list)
    sides = {_get(candidate, "candidate_idx", int): _side(candidate) for candidate in candidates}
    if len(candidates) != 2 or sorted(sides) != [0, 1] or list(order) not in ([0, 1], [1, 0]):
        raise BadRow("it needs candidates 0 and 1, and a display_order of those two.")
    left, right = (sides[index] for index in order)
    if left.end - left.start != right.end - right.start or left.source_start != right.source_start:
        raise BadRow("its two candidates are of different windows.")
    pair_id, motion, family = (_get(fields, key, str) for key in ("pair_id", "motion_id", "category"))
    return Record(place, pair_id, motion, family, (left, right), {})


def _side(candidate: dict[str, Any]) -> Side:
    extra = _get(candidate, "extra", dict, needed=False) or candidate
    if extra.get("fps", FPS) != FPS:
        raise BadRow(f"its frames are at {extra['fps']!r} fps. Only {FPS} is read.")
    local = "local_" if "start_frame" not in candidate and "local_start_frame" in candidate else ""
    return Side(
        _get(candidate, "tracker", str, needed=False),
        _get(candidate, "traj_path", str),
        _get(candidate, f"{local}start_frame", int),
        _get(candidate, f"{local}end_frame", int),
        _get(extra, "source_start_frame", int, needed=False),
        _get(candidate, "source_rollout_path", str, needed=False),
        _get(extra, "content_id", str, needed=False),
    )


def _label(place: str, fields: dict[str, Any]) -> Record:
    meta, preference = _get(fields, "meta", dict), _get(fields, "preference", dict)
    comparison, flags = (_get(fields, key, dict, needed=False) or {} for key in ("comparison", "flags"))
    order = _get(comparison, "display_order", list, needed=False) or [0, 1]
    pair = _pair(place, fields, order)
    choice_type = "bad_traj" if flags.get("invalid") is True else _get(preference, "choice_type", str)
    if choice_type == "preference":
        if (preferred := _get(preference, "preferred_candidate_idx", int)) > 1:
            raise BadRow(f"preferred_candidate_idx is {preferred}, not 0 or 1.")
        choice = "left" if order[0] == preferred else "right"
    elif not (choice := _TIES.get(choice_type, "")):
        raise BadRow(f"choice_type {choice_type!r} is not one of preference, {', '.join(_TIES)}.")
    if (origin := _get(meta, "origin", str, needed=False)) not in _ORIGINS:
        raise BadRow(f"origin {origin!r} is not one of {', '.join(ORIGINS)}.")
    record_id = _get(fields, "record_id", str)
    rests_on = tuple(text(one) or "" for one in _get(meta, "label_ids", list, needed=False) or ())
    # Their ids hold the annotator's name, beside enough random digits that a digest hides it.
    digest = hashlib.sha256(record_id.encode()).hexdigest()[:32]
    label = {
        "choice": choice,
        "annotator": _get(meta, "annotator_id", str),
        "label_id": record_id if rests_on or is_opaque(record_id) else digest,
        "origin": _ORIGINS[origin],
        "note": _get(fields, "notes", str, needed=False),
    }
    with suppress(ValueError):
        moment = datetime.strptime(str(meta.get("timestamp")), TIME_FORMAT)
        label["created_at"] = moment.replace(tzinfo=UTC).timestamp()
    if rests_on and rests_on != (record_id,):
        label |= {"annotator": CONSENSUS, "note": consensus_note(rests_on)}
    return pair._replace(label=label, record_id=record_id, rests_on=rests_on)


def _get(fields: Any, key: str, kind: type, needed: bool = True) -> Any:
    value = fields.get(key) if isinstance(fields, dict) else None
    if kind is str and not isinstance(value, list | dict | bool):
        try:
            value = text(value)
        except BadRow as error:
            raise BadRow(f"{key} {error}") from error
    if value is None and not needed:
        return None
    if type(value) is not kind or (isinstance(value, int) and not 0 <= value < 2**31):
        wanted = {str: "text", int: "a whole number from 0", list: "a list", dict: "an object"}[kind]
        raise BadRow(f"{key} must be {wanted}, but is {'missing' if value is None else repr(value)[:80]}.")
    return value
