"""Reading and writing rollout files."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rollouts.atomic import atomic_path
from rollouts.errors import HumanScoreError
from rollouts.g1 import FPS
from rollouts.rollout import Rollout


@dataclass(frozen=True)
class ReadOptions:
    """What the user states about files that do not say it themselves."""

    tracker: str | None = None
    family: str | None = None
    fps: float | None = None
    quat: str | None = None


AS_FOUND = ReadOptions()


def find_rollouts(paths: Iterable[Path]) -> list[Path]:
    """The files named, and the rollout files under the folders named, each once."""
    found: list[Path] = []
    for path in paths:
        if not path.exists():
            raise HumanScoreError(f"{path}: no such file or folder.")
        found += sorted(path.rglob("[!.]*.npz")) if path.is_dir() else [path]
    return list(dict.fromkeys(found))


def read_rollout(path: Path, options: ReadOptions = AS_FOUND) -> Rollout:
    """Read and check a plain or HumanTracker rollout."""
    with np.load(path) as file:
        arrays = {name: file[name] for name in file}
    names = {
        "tracker": path.absolute().parent.parent.name,
        "family": path.absolute().parent.name,
        "motion": path.stem,
    }
    names["source"] = str(arrays.pop("source", path.stem))
    arrays.pop("fps", None)
    if "imu_pose" in arrays:
        meta = json.loads(path.with_suffix(".meta.json").read_text())
        names = {
            "tracker": meta["tracker"],
            "family": meta["category"],
            "motion": meta.get("clip_id", meta["motion_id"]),
            "source": Path(meta["source_motion_path"]).stem,
        }
        arrays["qpos"] = np.hstack([arrays.pop("imu_pose"), arrays.pop("joint_pos")])
        arrays["ref_qpos"] = np.hstack([arrays.pop("ref_pose"), arrays.pop("ref_joint_pos")])
        arrays["foot_contact"] = arrays["foot_contact"] > 0.5
    names["tracker"] = options.tracker or names["tracker"]
    names["family"] = options.family or names["family"]
    arrays = {name: values.astype(np.float32) for name, values in arrays.items()}
    return Rollout(arrays.pop("qpos"), arrays.pop("ref_qpos"), arrays, warnings=(), **names)


def write_rollout(rollout: Rollout, path: Path) -> None:
    """Write a plain rollout file."""
    content: dict[str, Any] = {**rollout.arrays, "fps": FPS, "source": rollout.source or rollout.motion}
    with atomic_path(path) as partial:
        np.savez_compressed(partial, **content)
