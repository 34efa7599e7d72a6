"""Reading a whole HumanTracker study: rollouts or clips, pairs, labels and split."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import Any

from sqlalchemy import Connection, Row

from db.label_tables import labels, pairs
from db.pairs import pair_details
from humanscore.datasets.humantracker.files import Located, StudyFiles
from humanscore.datasets.humantracker.records import Record, read_lists, read_records
from humanscore.datasets.incoming import Incoming
from humanscore.datasets.pair_lookup import Named
from humanscore.datasets.pseudonyms import Pseudonyms
from humanscore.datasets.rows import BadRow, LabelRow, Problems
from rollouts.readers.input_files import find_files
from rollouts.readers.motion_lists import LIST_NAMES
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.wording import counted, some

_SHARD = re.compile(r"hf_records_idx_(\d+)-(\d+)\.parquet")
_JOURNAL = "hf_records.pending.jsonl"


def stored_labels(connection: Connection) -> dict[str, Row[Any]]:
    """The pair of every label, undone ones too, by its id and by the id that exports give it."""
    query = pair_details().add_columns(labels.c.label_id).join(labels, labels.c.pair_id == pairs.c.id)
    found = {row.label_id: row for row in connection.execute(query)}
    if pseudonyms := Pseudonyms.stored(connection):
        found |= {pseudonyms.label_id(label_id): row for label_id, row in found.items()}
    return found


def read_study(folder: Path, stored: list[Named], labelled: dict[str, Row[Any]]) -> Incoming:
    """All that the study under `folder` holds. `stored` and `labelled` are what the workspace has."""
    incoming = Incoming(Problems(folder))
    folder = folder.absolute()
    files = find_files([folder], (".npz", ".parquet", ".jsonl", *LIST_NAMES), "HumanTracker")
    records = _labels(folder, files, incoming)
    pool = read_records([path for path in files if path.name == "pairs.jsonl"], folder, incoming)
    incoming.problems.check()
    if not records and not pool:
        raise HumanScoreError(
            f"{incoming.problems.path}: no HumanTracker labels or pairs here (hf_records_idx_*.parquet, "
            f"{_JOURNAL}, pairs.jsonl), and no hf export. Name a label table itself; for rollouts, use `add`."
        )
    study = _Study(StudyFiles([path for path in files if path.suffix == ".npz"], pool), stored, incoming)
    fresh = [record for record in records if not any(label in labelled for label in record.rests_on)]
    incoming.skipped["known"] += len(records) - len(fresh)
    with_labels = {record.pair_id for record in records}
    study.read(fresh, [pair for pair in pool if pair.pair_id not in with_labels], labelled)
    return incoming


def _labels(folder: Path, files: Sequence[Path], incoming: Incoming) -> list[Record]:
    """The label records, each with its side of the split."""
    shards = [path for path in files if _SHARD.fullmatch(path.name)]
    _check_shards(shards, incoming)
    sources = shards + [path for path in files if path.name == _JOURNAL]
    records = read_records(sources, folder, incoming)
    beside = {folder, *(path.parent for path in sources)}
    lists = [path for path in files if path.name in LIST_NAMES and path.parent in beside]
    sides = read_lists(lists, incoming)
    if absent := sorted(sides.keys() - {record.record_id for record in records}):
        incoming.warnings.append(f"The train and test lists name records that are not here: {some(absent)}.")
    first: dict[str, Record] = {}
    for record in records:
        if side := sides.get(record.record_id):
            record.label["split"] = side
            if (other := first.setdefault(record.motion, record)).label["split"] != side:
                incoming.problems.add(
                    record.place,
                    f"motion {record.motion!r} is in both the train and the test list (see also "
                    f"{other.place}), so the test would not be held out. Correct the lists, or remove them "
                    "to get a new split.",
                )
    return records


def _check_shards(shards: Sequence[Path], incoming: Incoming) -> None:
    following: dict[Path, int] = {}
    for path in shards:
        first, last = map(int, re.findall(r"\d+", path.name))
        if first > following.get(path.parent, 0):
            incoming.warnings.append(f"{path}: the shard before it is missing, and so are its labels.")
        following[path.parent] = last + 1


class _Study:
    """Turns records into rows, by way of the files that they name."""

    def __init__(self, files: StudyFiles, stored: list[Named], incoming: Incoming) -> None:
        self.files, self.incoming = files, incoming
        self.known = {named.identity for named in stored}
        self.known |= {(motion, tracker, None) for motion, tracker, _ in self.known}

    def read(self, records: list[Record], pool: list[Record], labelled: dict[str, Row[Any]]) -> None:
        """Fill in the rows, pairs and files of `incoming`."""
        found: list[tuple[Record, Located | LabelRow]] = []
        for record in records:
            try:
                found.append((record, _as_stored(record, labelled) or self._place(record)))
            except BadRow as error:
                self.incoming.problems.add(record.place, error)
        self.incoming.problems.check()
        for record in pool:
            with suppress(BadRow):
                found.append((record, self._place(record)))
        if lost := len(records) + len(pool) - len(found):
            self.incoming.warnings.append(
                f"Left out {counted(lost, 'unlabelled pair')} whose files are not here."
            )
        needed = [path for _, place in found if isinstance(place, Located) for path in place.paths]
        surveyed = self.incoming.survey([*self.files.whole_rollouts(), *needed])
        self.incoming.files = {
            path: named for path, named in surveyed.items() if named.identity not in self.known
        }
        for record, place in found:
            if isinstance(place, Located):
                left, right = (surveyed[path] for path in place.paths)
                place = _row(record, left.motion, place.start, left.identity[1:], right.identity[1:])
            (self.incoming.rows if record.label else self.incoming.pairs).append(place)

    def _place(self, record: Record) -> Located | LabelRow:
        """The record's files, or its row if it is about rollouts that the workspace has."""
        added = self._already_added(record)
        if added and record.sides[0].content_id:
            return added
        if located := self.files.locate(record):
            for side, path in zip(record.sides, located.paths, strict=True):
                if names := self.files.names_from(record, side, path):
                    self.incoming.names.setdefault(path, names)
            return located
        if added:
            return added
        raise BadRow(
            f"its clips ({PureWindowsPath(record.sides[0].path).name}, by "
            f"{' and '.join(side.tracker or side.path for side in record.sides)}) are not both here, nor "
            "their rollouts. Import a folder that holds them too, or `humanscore add` the rollouts."
        )

    def _already_added(self, record: Record) -> LabelRow | None:
        start = record.sides[0].source_start
        left, right = ((side.tracker or "", side.content_id) for side in record.sides)
        if start is None or not {(record.motion, *left), (record.motion, *right)} <= self.known:
            return None
        return _row(record, record.motion, start, left, right)


def _as_stored(record: Record, labelled: dict[str, Row[Any]]) -> LabelRow | None:
    """The row of a record that was imported before, perhaps from clips where there are now whole rollouts."""
    pair = labelled.get(record.label["label_id"])
    if pair is None or pair.end_frame - pair.start_frame != record.sides[0].end - record.sides[0].start:
        return None
    content = {pair.tracker_a: pair.content_a, pair.tracker_b: pair.content_b}
    left, right = (side.tracker or "" for side in record.sides)
    if left == right or {left, right} != content.keys() or not pair.motion.startswith(record.motion):
        return None
    return _row(record, pair.motion, pair.start_frame, (left, content[left]), (right, content[right]))


def _row(
    record: Record, motion: str, start: int, left: tuple[str, str | None], right: tuple[str, str | None]
) -> LabelRow:
    label: dict[str, Any] = {"choice": "", "annotator": ""} | record.label
    return LabelRow(
        record.place,
        motion,
        start,
        left[0],
        right[0],
        end_frame=start + record.sides[0].end - record.sides[0].start,
        left_content_id=left[1],
        right_content_id=right[1],
        **label,
    )
