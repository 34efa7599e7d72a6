"""Writing a self-contained folder that `datasets.load_dataset` opens."""

import json
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sqlalchemy import Connection

from db.judgments import Judgment
from db.pairs import pairs_by_id
from db.workspace import Workspace
from humanscore.datasets.hf.card import dataset_card
from humanscore.datasets.hf.reader import LABELS_FILE, NAMES, ROBOT_FOLDER, ROLLOUTS_FILE
from humanscore.datasets.selection import Selection, folder_split
from humanscore.datasets.tables.writer import label_tables, pair_table, write_table
from rollouts.clips import Clip
from rollouts.files import write_rollout
from rollouts.robots.kept import keep_robot
from rollouts.robots.loading import BUILT_IN
from rollouts.robots.rotations import Array
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.parallel import EVERY_CORE, parallel_map
from rollouts.utils.progress import progress

_PAIRS_A_FILE, _PAIRS_A_GROUP = 4096, 128  # At most about 440 MB and 14 MB.


def write_hf(workspace: Workspace, selection: Selection, folder: Path) -> list[Judgment]:
    """Write one row a pair for training, and every label and rollout for import. Return the pairs written."""
    judged = selection.labels.judgments()
    usable = [judgment for judgment in judged if judgment.consensus != "cannot_compare"]
    unusable = len(judged) - len(usable)
    selection.left_out["pairs that nobody could compare (their labels are in the folder)"] = unusable
    if not usable:
        raise HumanScoreError(
            "There are no labelled pairs to make a dataset of. Label some, or drop a filter."
        )
    if selection.options.videos:
        _copy_videos(workspace, selection.labels.connection, usable, folder / "videos")
    (folder / "data").mkdir()
    for split in ("train", "test"):
        own = [judgment for judgment in usable if folder_split(judgment) == split]
        table = _preferences(selection, own)
        for first in progress(range(0, len(own), _PAIRS_A_FILE), f"Writing {split}"):
            path = folder / "data" / f"{split}-{first // _PAIRS_A_FILE:05}.parquet"
            part = slice(first, first + _PAIRS_A_FILE)
            _write_shard(path, _with_poses(workspace, table[part], own[part]))
    write_table(folder / LABELS_FILE, "parquet", label_tables(selection))
    _write_rollouts(workspace, selection, folder)
    if workspace.robot.name not in BUILT_IN:
        keep_robot(workspace.robot, folder / ROBOT_FOLDER)
    (folder / "README.md").write_text(dataset_card(selection, usable), encoding="utf-8")
    return usable


def _preferences(selection: Selection, judged: Sequence[Judgment]) -> pa.Table:
    """The pair table with the winner first. In a tie that is candidate a, which a coin toss picked."""
    table = pair_table(selection, judged)
    turned = pc.equal(table["consensus"], "right")
    strict = pc.is_valid(table["winner"])
    columns = {"tie": pc.invert(strict), "consensus": pc.if_else(strict, "preference", table["consensus"])}
    for name, left, right in (
        ("{}_tracker", "left", "right"),
        ("votes_{}", "votes_left", "votes_right"),
        ("{}_content_id", "left_content_id", "right_content_id"),
    ):
        columns[name.format("chosen")] = pc.if_else(turned, table[right], table[left])
        columns[name.format("rejected")] = pc.if_else(turned, table[left], table[right])
        table = table.drop_columns([left, right])
    if selection.options.videos:
        columns["video"] = pc.binary_join_element_wise("videos/", table["pair"], ".mp4", "")
        columns["chosen_pane"] = pc.if_else(turned, "right", "left")
    rest = table.drop_columns(["consensus", "winner"])
    return pa.table(columns | {name: rest[name] for name in rest.column_names})


def _with_poses(workspace: Workspace, table: pa.Table, judged: Sequence[Judgment]) -> Iterator[pa.Table]:
    """The poses are those that annotators saw: both at the lower of the two frame rates."""
    for first in range(0, len(table), _PAIRS_A_GROUP):
        part = table.slice(first, _PAIRS_A_GROUP)
        poses: dict[str, list[Array]] = {"chosen": [], "rejected": [], "reference": []}
        for index, winner in enumerate(part["chosen_content_id"].to_pylist(), first):
            pair = judged[index].pair
            a, b = (clip.load() for clip in workspace.clips(pair))
            chosen, rejected = (a, b) if winner == pair.content_a else (b, a)
            poses["chosen"].append(chosen.qpos)
            poses["rejected"].append(rejected.qpos)
            # A file that stops at a fall may stop its reference there too.
            poses["reference"].append((rejected if rejected.recorded > chosen.recorded else chosen).ref_qpos)
        for index, (name, clips) in enumerate(poses.items()):
            frames = pa.FixedSizeListArray.from_arrays(
                np.concatenate(clips).ravel(), workspace.robot.qpos_width
            )
            offsets = np.cumsum([0, *map(len, clips)], dtype=np.int32)
            part = part.add_column(index, name, pa.ListArray.from_arrays(offsets, frames))
        yield part


def _write_shard(path: Path, tables: Iterator[pa.Table]) -> None:
    # Poses neither repeat nor compress, so trying only costs time.
    write_table(path, "parquet", tables, use_dictionary=False, compression="none", write_statistics=False)


def _write_rollouts(workspace: Workspace, selection: Selection, folder: Path) -> None:
    copies = []
    with (folder / ROLLOUTS_FILE).open("w", encoding="utf-8") as listing:
        # On import, the first version of a rollout becomes the current one.
        for index, row in enumerate(selection.labels.rollouts()):
            names, file = {name: getattr(row, name) for name in NAMES}, f"rollouts/{index:06}.npz"
            print(json.dumps({"file": file, **names, "content_id": row.content_id}), file=listing)
            clip = workspace.clip(row.content_id, 0, row.frames)
            copies.append((clip, names | {"glitch": row.glitch, "fps": row.fps}, folder.absolute() / file))
    for _, error in progress(
        parallel_map(_copy_rollout, copies, quick=True), "Writing rollouts", len(copies)
    ):
        if error:
            raise error


def _copy_rollout(copy: tuple[Clip, dict[str, Any], Path]) -> None:
    clip, fields, path = copy
    write_rollout(replace(clip.load(), **fields), path, durable=False)  # The folder is flushed as a whole.


def _copy_videos(
    workspace: Workspace, connection: Connection, judged: Sequence[Judgment], folder: Path
) -> None:
    from humanscore.study import renders
    from humanscore.study.videos import video_path

    ids = [judgment.pair.pair_id for judgment in judged]
    for first in range(0, len(ids), _PAIRS_A_FILE):
        jobs = renders.missing_jobs(workspace, pairs_by_id(connection, ids[first : first + _PAIRS_A_FILE]))
        if refused := renders.render_all(jobs, EVERY_CORE).refused:
            raise HumanScoreError(f"A video could not be rendered: {refused[0]}")
    folder.mkdir()
    for judgment in judged:
        shutil.copyfile(video_path(workspace, judgment.pair.key), folder / f"{judgment.pair.key}.mp4")
