"""The policies in a folder, and the training step of each."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from rollouts.simulation.policy import TORCHSCRIPT
from rollouts.simulation.tracker import TrackerSource
from rollouts.simulation.trackers.sonic import ENCODER, Sonic
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.wording import some

_NUMBER = re.compile(r"(\d+(?:\.\d+)?)([kKM](?![a-zA-Z]))?")
_AFTER_A_WORD = re.compile(r"(?:step|iter)[a-z]*[\W_]*" + _NUMBER.pattern)
_FACTORS = {"": 1, "k": 1000, "K": 1000, "M": 1_000_000}
_NO_WEIGHTS = (".yaml", ".yml", ".json", ".md", ".log", ".data", ".py", ".pyc", ".mp4", ".png")


class Checkpoints(NamedTuple):
    """A tracker for each training step, in order. One policy alone has the step None."""

    trackers: dict[int | None, TrackerSource]
    warnings: tuple[str, ...] = ()


def find_checkpoints(tracker: TrackerSource) -> Checkpoints:
    """The tracker with each policy that its `policy` stands for, which may be a file or a folder."""
    folder = tracker.policy
    if not folder or not folder.is_dir():
        return Checkpoints({None: tracker})
    files = _policies_in(folder, tracker)
    if not files:
        raise HumanScoreError(f"{folder}: holds no policy for {tracker.name}. Name its file with --policy.")
    if len(files) == 1:
        return Checkpoints({None: replace(tracker, policy=files[0])})
    names = {file: str(file.relative_to(folder).with_suffix("")) for file in files}
    numbered = [file for file in files if _NUMBER.search(names[file])]
    steps = _steps([names[file] for file in numbered])
    if not steps or len(steps) < 2:
        raise HumanScoreError(
            f"{folder}: holds several policies, and their names do not give each a training step, as "
            f"model_500 and model_1000 would: {some(list(names.values()))}. Rename them, or name one file."
        )
    trackers: dict[int | None, TrackerSource] = {
        step: replace(tracker, policy=file) for step, file in sorted(zip(steps, numbered, strict=True))
    }
    left_out = [file for file in files if file not in numbered]
    return Checkpoints(
        trackers, tuple(f"{file}: left out, as its name has no training step." for file in left_out)
    )


def _policies_in(folder: Path, tracker: TrackerSource) -> list[Path]:
    if tracker.given is Sonic:  # Its authors keep the newer version in a folder inside the older one's.
        return list(folder.glob(ENCODER)) or sorted(folder.rglob(ENCODER))
    found = (file for file in sorted(folder.rglob("*")) if file.is_file() and file.suffix not in _NO_WEIGHTS)
    files = [file for file in found if not any(p.startswith(".") for p in file.relative_to(folder).parts)]
    counts = Counter(file.suffix for file in files)
    # Beside its exports a trainer keeps checkpoints of its own, which no built-in tracker can run.
    kinds = [kind for kind in (".onnx", *TORCHSCRIPT) if counts[kind]] if tracker.is_built_in else []
    kinds += [] if tracker.is_built_in else [kind for kind, _ in counts.most_common(1)]
    return [file for file in files if file.suffix in kinds[:1]]


def _steps(names: list[str]) -> list[int] | None:
    """The number after `step` or `iter`, or else the last whole number that tells the names apart."""
    for pattern in (_AFTER_A_WORD, _NUMBER):
        numbers = [
            [round(float(digits) * _FACTORS[unit]) for digits, unit in found if unit or "." not in digits]
            for found in map(pattern.findall, names)
        ]
        for steps in zip(*map(reversed, numbers), strict=False):
            if len(set(steps)) == len(names):
                return list(steps)
    return None
