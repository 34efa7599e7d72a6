"""Writing a folder that HumanTracker's trainer takes: label shards, train and test lists, and clips."""

import hashlib
import json
import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from sqlalchemy import Row

from db.judgments import Judgment
from db.verdicts import origin_of
from db.workspace import Workspace
from humanscore.datasets.humantracker.records import CONSENSUS, TIME_FORMAT
from humanscore.datasets.rows import clip_name
from humanscore.datasets.selection import Selection, folder_split, why_left_out
from humanscore.datasets.tables.writer import write_table
from rollouts.g1 import FPS, JOINTS
from rollouts.released import released_arrays
from rollouts.robots import G1
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.progress import progress

_RECORDS_A_SHARD = 2000
_CHOICE_TYPES = {"a": "preference", "b": "preference", "both_good": "similar", "similar": "similar"}
_CANDIDATE = pa.struct(
    [("candidate_idx", pa.int8())]
    + [(name, pa.string()) for name in ("candidate_uid", "tracker", "npz_name", "traj_path")]
    + [(name, pa.int32()) for name in ("start_frame", "end_frame")]
)
_SCHEMA = pa.schema(
    {
        "record_idx": pa.int64(),
        "record_id": pa.string(),
        "pair_idx": pa.int64(),
        **dict.fromkeys(("pair_id", "annotator_id", "timestamp", "choice_type"), pa.string()),
        "preferred_candidate_idx": pa.int8(),
        "invalid": pa.bool_(),
        "candidate_indices": pa.list_(pa.int8(), 2),
        "candidate_trackers": pa.list_(pa.string(), 2),
        "candidates": pa.list_(_CANDIDATE, 2),
        "annotation_json": pa.string(),
        "origin": pa.string(),
    }
)
_README = """# Preferences in HumanTracker's layout

{count:,} pairs, one consensus label each, exported by humanscore. Label origin: {origin}.
Both good is written as `similar`, and Both bad as `bad_traj`. {paths}

The robot is the Unitree G1. `meta.motion` is each record's motion. About a tenth of the train records have
a `motion_id` of their own, so that the trainer can make its evaluation set exactly that size.
"""


def write_humantracker(
    workspace: Workspace, selection: Selection, folder: Path, final: Path
) -> list[Judgment]:
    """Write into `folder`, which will be renamed `final`. Return the pairs written."""
    G1.require(selection.robot, "HumanTracker's layout", "This study")
    lengths = {row.content_id: row for row in selection.labels.rollouts()}
    judged = _writable(selection, lengths)
    relative = selection.options.relative_paths
    root = Path() if relative else final
    _write_clips(workspace, judged, lengths, folder, root)
    given = defaultdict(list)
    for label in selection.labels.rows("vote", "ruling"):
        given[label.pair_id].append(label)
    motion_ids = _motion_ids(judged)
    lists: dict[str, list[str]] = {"train": [], "test": []}
    for first in range(0, len(judged), _RECORDS_A_SHARD):
        part = judged[first : first + _RECORDS_A_SHARD]
        records = [
            _record(selection, i, j, motion_ids[i], given[j.pair.pair_id], root)
            for i, j in enumerate(part, first)
        ]
        shard = pa.Table.from_pylist([_shard_row(record) for record in records], _SCHEMA)
        write_table(
            folder / f"hf_records_idx_{first:06}-{first + len(part) - 1:06}.parquet", "parquet", [shard]
        )
        for judgment, record in zip(part, records, strict=True):
            lists[folder_split(judgment)].append(record["record_id"])
    for split, record_ids in lists.items():
        (folder / f"{split}.json").write_text(
            json.dumps({"split": split, "record_ids": record_ids}, indent=1)
        )
    paths = (
        "Start the trainer in this folder."
        if relative
        else "Clip paths are absolute: do not move this folder."
    )
    origin = origin_of(origin for judgment in judged for origin in judgment.origins)
    (folder / "README.md").write_text(_README.format(count=len(judged), origin=origin, paths=paths))
    return judged


def _writable(selection: Selection, lengths: dict[str, Row[Any]]) -> list[Judgment]:
    """The pairs that this layout can hold as they were judged. Cutting or padding a clip would change it."""
    kept = []
    for judgment in selection.labels.judgments():
        pair = judgment.pair
        if judgment.consensus is None:
            selection.left_out["pairs whose votes are drawn (settle them in the app)"] += 1
        elif min(lengths[pair.content_a].recorded, lengths[pair.content_b].recorded) < pair.end_frame:
            selection.left_out["pairs in which a rollout ended early (this layout needs equal lengths)"] += 1
        else:
            kept.append(judgment)
    if not kept:
        reasons = why_left_out(selection.left_out)
        raise HumanScoreError(
            f"There are no labelled pairs to make a dataset of.{reasons} Label some, or drop a filter."
        )
    return kept


def _motion_ids(judged: Sequence[Judgment]) -> list[str]:
    """Each record's `motion_id`, which lies in one family and in one of the two lists.

    The trainer sets exactly a tenth of each family's usable train records aside, a whole `motion_id` at a
    time, and stops if none fits. So that many records get an id of their own. They come from as few motions
    as can be, our validation motions first.
    """
    pairs = [judgment.pair for judgment in judged]
    families = Counter(name for name, _ in {(pair.motion, pair.family) for pair in pairs})
    ids = [pair.motion + f"#motion{pair.motion_id}" * (families[pair.motion] > 1) for pair in pairs]
    for verdicts in (("a", "b"), tuple(_CHOICE_TYPES)):  # With ties left out, and with them.
        usable = [i for i, j in enumerate(judged) if j.pair.split != "test" and j.consensus in verdicts]
        sizes = Counter(ids[index] for index in usable)
        usable.sort(key=lambda i: (sizes[ids[i]] > 1, pairs[i].split != "validation", pairs[i].motion_id))
        part = math.ceil(len(usable) / 10) / max(len(usable), 1)
        in_family = Counter(pairs[index].family for index in usable)
        missing = {family: math.ceil(part * size) for family, size in in_family.items()}
        for index in usable:
            pair = pairs[index]
            if missing[pair.family] > 0 and sizes[ids[index]] > 1:
                ids[index] = f"{pair.motion}#pair{pair.pair_id}"
            missing[pair.family] -= 1
    return ids


def _record(
    selection: Selection, index: int, judgment: Judgment, motion_id: str, given: list[Row[Any]], root: Path
) -> dict[str, Any]:
    pair, verdict, alone = judgment.pair, judgment.consensus or "", len(given) == 1
    label_ids, annotator = [label.label_id for label in given], given[0].annotator
    if selection.pseudonyms:
        label_ids = list(map(selection.pseudonyms.label_id, label_ids))
        annotator = selection.pseudonyms.annotator(annotator)
    # Only a vote that the layout holds as it was given keeps its own id.
    as_given = alone and given[0].kind == "vote" and verdict not in ("both_good", "both_bad")
    digest = hashlib.sha256(json.dumps(sorted(label_ids)).encode()).hexdigest()[:32]
    record_id = label_ids[0] if as_given else digest
    pair_id = f"pair_{pair.key[:20]}_{pair.pair_id}"  # Copies of a rollout under two names share a key.
    choice_type, frames = _CHOICE_TYPES.get(verdict, "bad_traj"), pair.end_frame - pair.start_frame
    candidates = [
        {
            "candidate_idx": candidate,
            "candidate_uid": f"{pair_id}::candidate_{candidate}",
            "tracker": tracker,
            "traj_path": (root / file).as_posix(),
            "npz_name": file.name,
            "start_frame": 0,
            "end_frame": frames,
            "extra": {
                "pair_id": pair_id,
                "motion_id": motion_id,
                "content_id": content_id,
                **_source_window(pair),
            },
        }
        for candidate, (tracker, content_id) in enumerate(_rivals(pair))
        for file in [_clip_file(pair, tracker, content_id)]
    ]
    given_at = datetime.fromtimestamp(max(label.created_at for label in given), UTC)
    return {
        "record_id": record_id,
        "pair_idx": index,
        "pair_id": pair_id,
        "motion_idx": pair.motion_id,
        "motion_id": motion_id,
        "category": pair.family,
        "tracker_pair_key": "|".join(sorted((pair.tracker_a, pair.tracker_b))),
        "meta": {
            "record_id": record_id,
            "annotator_id": annotator if alone else CONSENSUS,
            "timestamp": given_at.strftime(TIME_FORMAT),
            "tool": "humanscore",
            "fps": FPS,
            "origin": origin_of(judgment.origins),
            "label_ids": label_ids,
            "motion": pair.motion,
            "robot": G1.name,
        },
        "candidates": candidates,
        "preference": {"choice_type": choice_type, "preferred_candidate_idx": {"a": 0, "b": 1}.get(verdict)},
        "flags": {"invalid": choice_type == "bad_traj"},
        "comparison": {
            "type": "pairwise",
            "length_frames": frames,
            "display_order": [1, 0] if alone and given[0].swapped else [0, 1],
        },
        "notes": None,
    }


def _shard_row(record: dict[str, Any]) -> dict[str, Any]:
    """The record's fields in one flat dict. The schema picks its columns from them."""
    flat = record | record["meta"] | record["preference"] | record["flags"]
    return flat | {
        "record_idx": record["pair_idx"],
        "candidate_indices": [0, 1],
        "candidate_trackers": [candidate["tracker"] for candidate in record["candidates"]],
        "annotation_json": json.dumps(record),
    }


def _rivals(pair: Row[Any]) -> tuple[tuple[str, str], tuple[str, str]]:
    """The tracker and content id of candidates a and b."""
    return (pair.tracker_a, pair.content_a), (pair.tracker_b, pair.content_b)


def _clip_file(pair: Row[Any], tracker: str, content_id: str) -> Path:
    """Short and safe on any file system, whatever the names. The digest keeps it unique."""
    digest = hashlib.sha256(f"{pair.motion_id}/{tracker}/{content_id}".encode()).hexdigest()[:16]
    folder, stem = (re.sub(r"[^\w-]", "_", name, flags=re.ASCII)[:60] for name in (tracker, pair.motion))
    return Path(
        "clips", folder, "traj_csv", f"{stem}_{digest}_clip_{pair.start_frame:06}_{pair.end_frame:06}.npz"
    )


def _write_clips(
    workspace: Workspace, judged: Sequence[Judgment], lengths: dict[str, Row[Any]], folder: Path, root: Path
) -> None:
    """Write each clip once under `folder`. `root` is the folder's name in the paths that are recorded."""
    clips: dict[str, dict[Path, tuple[Row[Any], str]]] = defaultdict(dict)
    for judgment in judged:
        for tracker, content_id in _rivals(judgment.pair):
            clips[content_id][_clip_file(judgment.pair, tracker, content_id)] = (judgment.pair, tracker)
    for content_id, files in progress(clips.items(), "Writing clips", len(clips)):
        pair, tracker = next(iter(files.values()))
        rollout = workspace.clip(content_id, 0, lengths[content_id].frames).load()
        arrays = released_arrays(replace(rollout, tracker=tracker, motion=pair.motion))
        arrays |= {name: values for name, values in rollout.arrays.items() if name in ("qpos", "qvel")}
        for file, (pair, tracker) in files.items():
            start, end = pair.start_frame, pair.end_frame
            meta = {
                "clip_id": clip_name(pair.motion, start, end),
                "motion_id": pair.motion,
                "tracker": tracker,
                "category": pair.family,
                "traj_path": (root / file).as_posix(),
                "source_motion_path": f"{pair.source}.npz",
                "num_frames": end - start,
                "robot": G1.name,
                "joint_names": JOINTS,
            }
            window: dict[str, Any] = {name: values[start:end] for name, values in arrays.items()}
            if lengths[content_id].fps != FPS:
                window["recorded_fps"] = lengths[content_id].fps
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            np.savez(folder / file, **window)
            (folder / file).with_suffix(".meta.json").write_text(json.dumps(meta | _source_window(pair)))


def _source_window(pair: Row[Any]) -> dict[str, int]:
    """The pair's window, in HumanTracker's words."""
    return {"source_start_frame": pair.start_frame, "source_end_frame": pair.end_frame, "fps": FPS}
