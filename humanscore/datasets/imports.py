"""Taking labels into a study: all of a file's, or none."""

import gc
import secrets
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path

from sqlalchemy import Connection

from db.counts import count_pairs
from db.history import labelled_pairs
from db.labels import NewLabel, add_labels, ensure_annotators
from db.pairs import NewPair, ensure_pairs
from db.verdicts import ORIGINS, verdict_of
from db.workspace import Workspace
from humanscore.datasets.humantracker.records import withdraw_doubled
from humanscore.datasets.imported_split import stated_splits, store_splits
from humanscore.datasets.incoming import Incoming, read_as
from humanscore.datasets.label_index import Entry, LabelIndex, People
from humanscore.datasets.pair_lookup import Named, PairLookup, stored_rollouts
from humanscore.datasets.pseudonyms import also_as_exported
from humanscore.datasets.rows import BadRow
from humanscore.datasets.tables.reader import read_table
from humanscore.results.result import Result
from rollouts.robots import G1, Robot
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.limits import check_choice
from rollouts.utils.wording import counted, labels_by_origin, some

_BATCH = 20_000
_SKIPPED = {
    "known": "already there",
    "undone": "since undone or revised here, and left so",
    "repeated": "given twice in the file, and taken once",
}


@dataclass
class Imported(Result):
    """What an import did.

    `added` counts new labels by origin, and `annotators` gave them. `skipped` counts the other rows: `known`
    to the study, `undone` or revised in it, or `repeated` in the file. `pairs` and `rollouts` count new ones.
    """

    added: Counter[str] = field(default_factory=Counter)
    skipped: Counter[str] = field(default_factory=Counter)
    pairs: int = 0
    rollouts: int = 0
    annotators: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def sections(self) -> Iterator[str]:
        skipped = "".join(
            f"; {self.skipped[key]:,} {why}" for key, why in _SKIPPED.items() if self.skipped[key]
        )
        people = f" by {some(self.annotators)}" if self.annotators else ""
        yield f"Imported {labels_by_origin(self.added)}{people}{skipped}."
        if self.rollouts or self.pairs:
            new = ((self.rollouts, "rollout"), (self.pairs, "pair"))
            yield f"Added {' and '.join(counted(count, noun) for count, noun in new if count)}."


@dataclass
class _Plan:
    new: list[Entry]
    pairs: list[NewPair]
    skipped: Counter[str]
    splits: dict[int, str]
    newest_label: int


def import_labels(workspace: Workspace, path: Path, origin: str = "human") -> Imported:
    """Take in a label table, an `hf` export or a HumanTracker study. A stated origin beats `origin`."""
    check_choice("--origin", origin, ORIGINS)
    if not path.exists():
        raise HumanScoreError(f"{path}: no such file or folder.")
    if path.is_dir():
        incoming = _read_folder(workspace, path)
    else:
        with _gc_paused():
            incoming = read_table(path)
    _check_robot(incoming, incoming.options.robot or workspace.robot)
    result = Imported(warnings=incoming.warnings)
    if incoming.files:
        _add_files(workspace, incoming, result)
    with _gc_paused(), workspace.read() as connection:
        plan = _plan(connection, incoming, stored_rollouts(connection))
    result.skipped = plan.skipped + incoming.skipped
    with _gc_paused(), workspace.write() as connection:
        # Annotators may have voted while the file was checked.
        latest = LabelIndex(connection, incoming.problems, after=plan.newest_label)
        if latest.newest != plan.newest_label:
            plan.new = _new_entries(plan.new, latest, result.skipped)
            incoming.problems.check()
        before = count_pairs(connection)
        _store(connection, plan, origin)
        result.pairs = count_pairs(connection) - before
        result.warnings += store_splits(connection, plan.splits)
        if doubled := withdraw_doubled(connection):
            result.warnings.append(
                f"Withdrew {counted(doubled, 'consensus label')}, because the votes themselves are now here."
            )
    result.annotators = sorted({entry.annotator for entry in plan.new})
    result.added.update(entry.row.origin or origin for entry in plan.new)
    return result


@contextmanager
def _gc_paused() -> Iterator[None]:
    """Rows hold no reference cycles, and searching them again and again would take a third of the time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _check_robot(incoming: Incoming, robot: Robot) -> None:
    for other in {row.robot for row in incoming.rows}:
        if other and other.casefold() != robot.name.casefold():
            raise HumanScoreError(
                f"{incoming.problems.path}: its labels are of the robot {other[:80]}, and this study is of "
                f"{robot.name}. Import them into a study of that robot. Nothing was imported."
            )


def _read_folder(workspace: Workspace, folder: Path) -> Incoming:
    from humanscore.datasets.hf.reader import LABELS_FILE, ROLLOUTS_FILE, read_hf
    from humanscore.datasets.humantracker.reader import read_study

    with workspace.read() as connection:
        stored = stored_rollouts(connection)
        if (folder / LABELS_FILE).exists() and (folder / ROLLOUTS_FILE).exists():
            return read_hf(folder, stored, workspace.robot if stored else None)
        labelled = also_as_exported(connection, {row.label_id: row for row in labelled_pairs(connection)})
    if stored:
        workspace.robot.require(G1, "this study", f"{folder}: HumanTracker's layout")
    return read_study(folder, stored, labelled)


def _add_files(workspace: Workspace, incoming: Incoming, result: Imported) -> None:
    """Add the rollouts, after a rehearsal of the whole import has shown that no label will be refused."""
    from humanscore.study.additions import add_rollouts

    with workspace.read() as connection:
        known = {named.identity: named for named in stored_rollouts(connection)}
        for number, named in enumerate(incoming.files.values(), 1):
            known.setdefault(named.identity, named._replace(rollout=named.rollout._replace(id=-number)))
        # Which references agree is known only once they are stored, so the rehearsal goes by name.
        motion_ids = {motion: number for number, (motion, _, _) in enumerate(known)}
        by_name = [
            n._replace(rollout=n.rollout._replace(motion_id=motion_ids[n.motion])) for n in known.values()
        ]
        _plan(connection, incoming, by_name)
    read = partial(read_as, incoming.names)
    added = add_rollouts(workspace, list(incoming.files), incoming.options, read=read, replace=False)
    if added.refused:
        raise added.refused[0]
    result.rollouts = added.added
    result.warnings += added.warnings
    incoming.problems.outcome = "Its rollouts were added, but none of its labels."


def _plan(connection: Connection, incoming: Incoming, known: list[Named]) -> _Plan:
    problems, entries, unlabelled = incoming.problems, [], []
    lookup, people = PairLookup(connection, known), People(connection)
    index = LabelIndex(connection, problems)
    people.recognise(incoming.rows, index)
    for row in chain(incoming.rows, incoming.pairs):
        try:
            if row.choice:
                entries.append(Entry(row, lookup.pair(row), people.named(row)))
            else:
                unlabelled.append(lookup.pair(row))
        except BadRow as error:
            problems.add(row.place, error)
    skipped: Counter[str] = Counter()
    new, splits = _new_entries(entries, index, skipped), stated_splits(entries, problems)
    problems.check()
    return _Plan(new, unlabelled, skipped, splits, index.newest)


def _new_entries(entries: list[Entry], index: LabelIndex, skipped: Counter[str]) -> list[Entry]:
    new = []
    for entry in entries:
        try:
            status = index.classify(entry)
        except BadRow as error:
            index.problems.add(entry.row.place, error)
            continue
        if status == "new":
            new.append(entry)
        else:
            skipped[status] += 1
    return new


def _store(connection: Connection, plan: _Plan, origin: str) -> None:
    new = plan.new
    people = ensure_annotators(connection, (entry.annotator for entry in new))
    wanted = list(dict.fromkeys(chain((entry.pair for entry in new), plan.pairs)))
    stored = dict(zip(wanted, ensure_pairs(connection, wanted), strict=True)) if wanted else {}
    now = time.time()
    for start in range(0, len(new), _BATCH):
        batch = []
        for row, pair, annotator in new[start : start + _BATCH]:
            pair_id, swapped = stored[pair]
            label = NewLabel(
                pair_id=pair_id,
                annotator_id=people[annotator],
                verdict=verdict_of(row.choice, swapped),
                swapped=swapped,
                origin=row.origin or origin,
                kind=row.kind or "vote",
                seconds=row.seconds,
                watched=row.watched,
                render_settings=row.render_settings,
                note=row.note,
                label_id=row.label_id or secrets.token_hex(16),
                created_at=now if row.created_at is None else row.created_at,
            )
            batch.append(label)
        add_labels(connection, batch)
