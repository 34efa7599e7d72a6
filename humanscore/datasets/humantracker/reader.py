"""Reading a whole HumanTracker study: rollouts or clips, pairs, labels and split."""

import re
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from typing import Any

from sqlalchemy import Row

from humanscore.datasets.humantracker.files import Located, StudyFiles
from humanscore.datasets.humantracker.records import Label, Record, read_records
from humanscore.datasets.imported_split import NOT_TEST
from humanscore.datasets.incoming import Incoming
from humanscore.datasets.pair_lookup import Named
from humanscore.datasets.rows import BadRow, LabelRow, Problems
from rollouts.readers.input_files import about, find_files, read_json
from rollouts.readers.motion_lists import LIST_NAMES
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.wording import counted, some

_SHARD = re.compile(r"hf_records_idx_(\d+)-(\d+)\.parquet")
_JOURNAL = "hf_records.pending.jsonl"

_Window = tuple[str, int, tuple[str, str | None], tuple[str, str | None]]
"""A motion, a first frame, and the tracker and content id on the left and on the right."""


def read_study(folder: Path, stored: list[Named], labelled: dict[str, Row[Any]]) -> Incoming:
    """All that the study under `folder` holds.

    `stored` lists the workspace's rollouts, and `labelled` the pair of each of its labels, by label id.
    """
    incoming = Incoming(Problems(folder))
    files = find_files([folder.absolute()], (".npz", ".parquet", ".jsonl", *LIST_NAMES), "HumanTracker")
    shards = [path for path in files if _SHARD.fullmatch(path.name)]
    _check_shards(shards, incoming)
    sources = shards + [path for path in files if path.name == _JOURNAL]
    labels = read_records(Label, sources, incoming)
    beside = {folder.absolute(), *(path.parent for path in sources)}
    splits = _read_splits([p for p in files if p.name in LIST_NAMES and p.parent in beside], labels, incoming)
    pool = read_records(Record, [path for path in files if path.name == "pairs.jsonl"], incoming)
    incoming.problems.check()
    if not labels and not pool:
        raise HumanScoreError(
            f"{folder}: no HumanTracker labels or pairs here (hf_records_idx_*.parquet, {_JOURNAL}, "
            "pairs.jsonl), and no hf export. Name a label table itself; for rollouts, use `add`."
        )
    fresh = {label: place for label, place in labels.items() if not labelled.keys() & label.rests_on}
    incoming.skipped["known"] += len(labels) - len(fresh)
    with_labels = {label.pair_id for label in labels}
    places = fresh | {pair: place for pair, place in pool.items() if pair.pair_id not in with_labels}
    study = _Study(StudyFiles([path for path in files if path.suffix == ".npz"], pool), stored, incoming)
    for record, (motion, start, left, right) in study.windows(places, labelled).items():
        row = LabelRow(
            places[record],
            motion,
            start,
            left[0],
            right[0],
            end_frame=start + record.frames,
            left_content_id=left[1],
            right_content_id=right[1],
            split=splits.get(record.record_id) if isinstance(record, Label) else None,
            **record.label_fields(),
        )
        (incoming.rows if row.choice else incoming.pairs).append(row)
    return incoming


def _check_shards(shards: Sequence[Path], incoming: Incoming) -> None:
    following: dict[Path, int] = {}
    for path in shards:
        first, last = map(int, re.findall(r"\d+", path.name))
        if first > following.get(path.parent, 0):
            incoming.warnings.append(f"{path}: the shard before it is missing, and so are its labels.")
        following[path.parent] = last + 1


def _read_splits(lists: Sequence[Path], labels: dict[Label, str], incoming: Incoming) -> dict[str, str]:
    """The split of each record id in these train.json and test.json files."""
    splits: dict[str, str] = {}
    for path in lists:
        with about(path):
            if isinstance(listed := read_json(path), list):
                incoming.warnings.append(f"{path}: it lists motions, not records, so it is not the split.")
                continue
            ids = listed.get("record_ids") if isinstance(listed, dict) else None
            if not isinstance(ids, list) or not all(isinstance(record_id, str) for record_id in ids):
                raise HumanScoreError("expected an object whose record_ids is a list of text. Copy it again.")
            if listed.get("split", path.stem) != path.stem:
                raise HumanScoreError(f"its split is {listed['split']!r}. Rename the file, or correct that.")
            split = "test" if path.stem == "test" else NOT_TEST
            if both := [record_id for record_id in ids if splits.setdefault(record_id, split) != split]:
                raise HumanScoreError(f"record {both[0]} is in both lists. Keep it in train or in test.")
    if absent := sorted(splits.keys() - {label.record_id for label in labels}):
        incoming.warnings.append(f"The train and test lists name records that are not here: {some(absent)}.")
    first: dict[str, Label] = {}
    for label in (label for label in labels if label.record_id in splits):
        if splits[(other := first.setdefault(label.motion, label)).record_id] != splits[label.record_id]:
            incoming.problems.add(
                labels[label],
                f"motion {label.motion!r} is in both the train and the test list (see also {labels[other]}), "
                "so the test would not be held out. Correct the lists, or remove them to get a new split.",
            )
    return splits


class _Study:
    """Finds the rollouts that records are about, in the folder or in the workspace."""

    def __init__(self, files: StudyFiles, stored: list[Named], incoming: Incoming) -> None:
        self.files, self.incoming = files, incoming
        self.known = {named.identity for named in stored}
        self.known |= {(motion, tracker, None) for motion, tracker, _ in self.known}

    def windows(self, places: dict[Record, str], labelled: dict[str, Row[Any]]) -> dict[Record, _Window]:
        """Each record's window. The files that they need go into `incoming`."""
        found: dict[Record, Located | _Window] = {}
        for record, place in places.items():
            try:
                found[record] = _as_stored(record, labelled) or self._locate(record)
            except BadRow as error:
                if isinstance(record, Label):
                    self.incoming.problems.add(place, error)
        self.incoming.problems.check()
        if lost := len(places) - len(found):
            note = f"Left out {counted(lost, 'unlabelled pair')} whose files are not here."
            self.incoming.warnings.append(note)
        needed = [path for where in found.values() if isinstance(where, Located) for path in where.paths]
        surveyed = self.incoming.survey([*self.files.whole_rollouts(), *needed])
        self.incoming.files = {p: named for p, named in surveyed.items() if named.identity not in self.known}

        def window(located: Located) -> _Window:
            left, right = (surveyed[path] for path in located.paths)
            return left.motion, located.start, left.identity[1:], right.identity[1:]

        return {r: window(where) if isinstance(where, Located) else where for r, where in found.items()}

    def _locate(self, record: Record) -> Located | _Window:
        shown, added = record.shown, None
        left, right = ((candidate.tracker or "", candidate.content_id) for candidate in shown)
        start = shown[0].source_start
        if start is not None and {(record.motion, *left), (record.motion, *right)} <= self.known:
            added = record.motion, start, left, right
        if not (added and shown[0].content_id) and (located := self.files.locate(record)):
            for candidate, path in zip(shown, located.paths, strict=True):
                if names := self.files.names_from(record, candidate, path):
                    self.incoming.names.setdefault(path, names)
            return located
        if added:
            return added
        raise BadRow(
            f"its clips ({PureWindowsPath(shown[0].path).name}, by "
            f"{' and '.join(each.tracker or each.path for each in shown)}) are not both here, nor "
            "their rollouts. Import a folder that holds them too, or `humanscore add` the rollouts."
        )


def _as_stored(record: Record, labelled: dict[str, Row[Any]]) -> _Window | None:
    """The window of a record that was imported before, perhaps from clips where there are now rollouts."""
    pair = labelled.get(record.label_fields().get("label_id", ""))
    if pair is None or pair.end_frame - pair.start_frame != record.frames:
        return None
    content = {pair.tracker_a: pair.content_a, pair.tracker_b: pair.content_b}
    left, right = (candidate.tracker or "" for candidate in record.shown)
    if left == right or {left, right} != content.keys() or not pair.motion.startswith(record.motion):
        return None
    return pair.motion, pair.start_frame, (left, content[left]), (right, content[right])
