"""Writing the clips of an export for HumanTracker's trainer."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from sqlalchemy import Row

from db.judgments import Judgment
from db.workspace import Workspace
from humanscore.datasets.rows import clip_name
from rollouts.g1 import FPS, JOINTS
from rollouts.released import released_arrays
from rollouts.utils.progress import progress


def rivals(pair: Row[Any]) -> tuple[tuple[str, str], tuple[str, str]]:
    """The tracker and content id of candidates a and b."""
    return (pair.tracker_a, pair.content_a), (pair.tracker_b, pair.content_b)


def clip_file(pair: Row[Any], tracker: str, content_id: str) -> Path:
    """Short and safe on any file system, whatever the names. The digest keeps it unique."""
    digest = hashlib.sha256(f"{pair.motion_id}/{tracker}/{content_id}".encode()).hexdigest()[:16]
    folder, stem = (re.sub(r"[^\w-]", "_", name, flags=re.ASCII)[:60] for name in (tracker, pair.motion))
    return Path(
        "clips", folder, "traj_csv", f"{stem}_{digest}_clip_{pair.start_frame:06}_{pair.end_frame:06}.npz"
    )


def write_clips(
    workspace: Workspace, judged: Sequence[Judgment], lengths: dict[str, Row[Any]], folder: Path, root: Path
) -> None:
    """Write each clip once under `folder`. `root` is the folder's name in the paths that are recorded."""
    clips: dict[str, dict[Path, tuple[Row[Any], str]]] = defaultdict(dict)
    for judgment in judged:
        for tracker, content_id in rivals(judgment.pair):
            clips[content_id][clip_file(judgment.pair, tracker, content_id)] = (judgment.pair, tracker)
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
                "joint_names": JOINTS,
            }
            window: dict[str, Any] = {name: values[start:end] for name, values in arrays.items()}
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            np.savez(folder / file, **window)
            (folder / file).with_suffix(".meta.json").write_text(json.dumps(meta | source_window(pair)))


def source_window(pair: Row[Any]) -> dict[str, int]:
    """The pair's window, in HumanTracker's words."""
    return {"source_start_frame": pair.start_frame, "source_end_frame": pair.end_frame, "fps": FPS}
