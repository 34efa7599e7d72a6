"""Finding, under one folder, the files that HumanTracker's records name by paths of another computer."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from humanscore.datasets.humantracker.records import Candidate, Record
from humanscore.datasets.rows import BadRow, clip_name
from rollouts.readers.fields import text
from rollouts.readers.input_files import about, read_meta
from rollouts.readers.names import clean_name, family_name


class _Meta(NamedTuple):
    """What a file's .meta.json says. `offset` is the frame of the motion that is its first row."""

    tracker: str
    is_clip: bool
    offset: int
    rollout_path: str


class Located(NamedTuple):
    """A pair's two files, and the row of them at which its window starts."""

    paths: tuple[Path, Path]
    start: int


class StudyFiles:
    """The NPZ files of a study. A recorded path is only ever matched against these, and never opened."""

    def __init__(self, files: Sequence[Path], pairs: Iterable[Record]) -> None:
        self._meta = {path: _read_meta(path) for path in files}
        self._named: dict[str, list[Path]] = defaultdict(list)
        for path in files:
            self._named[clean_name(path.name)].append(path)
        self._cut_from = {
            candidate.path: candidate.rollout_path for pair in pairs for candidate in pair.shown
        }

    def whole_rollouts(self) -> list[Path]:
        """The files that say that they are rollouts, and not clips."""
        return [path for path, meta in self._meta.items() if meta.tracker and not meta.is_clip]

    def locate(self, record: Record) -> Located | None:
        """The record's window in whole rollouts where the study has both, or else in the files it names."""
        named = [self._find(candidate.path, candidate.tracker) for candidate in record.shown]
        whole = [
            self._in_rollout(candidate, clip) for candidate, clip in zip(record.shown, named, strict=True)
        ]
        if whole[0] and whole[1] and whole[0][1] == whole[1][1]:
            return Located((whole[0][0], whole[1][0]), whole[0][1])
        if named[0] is None or named[1] is None:
            return None
        if record.shown[0].start != record.shown[1].start:
            raise BadRow("its candidates start at different rows of their files. Add the whole rollouts.")
        return Located((named[0], named[1]), record.shown[0].start)

    def names_from(self, record: Record, candidate: Candidate, path: Path) -> dict[str, str]:
        """The names that the record gives a file with no .meta.json. Clips of a motion share its `source`."""
        if self._meta[path].tracker:
            return {}
        first = candidate.start if candidate.source_start is None else candidate.source_start
        is_clip = "clip" in path.stem or first != candidate.start
        motion = clip_name(record.motion, first, first + record.frames) if is_clip else record.motion
        names = {
            "motion": clean_name(motion),
            "family": family_name(record.family),
            "source": clean_name(record.motion.removeprefix(f"{record.family}_")),
        }
        return names | ({"tracker": clean_name(candidate.tracker)} if candidate.tracker else {})

    def _in_rollout(self, candidate: Candidate, clip: Path | None) -> tuple[Path, int] | None:
        meta = self._meta[clip] if clip else _Meta("", True, 0, "")
        if clip and meta.tracker and not meta.is_clip:
            return clip, candidate.start
        first = meta.offset + candidate.start if meta.tracker else candidate.source_start
        for recorded in (
            meta.rollout_path,
            self._cut_from.get(candidate.path),
            re.sub(r"_clip_\d+_\d+", "", candidate.path),
        ):
            found = self._find(recorded, candidate.tracker or meta.tracker) if recorded else None
            if found and first is not None and self._meta[found].tracker and not self._meta[found].is_clip:
                return (
                    (found, first - self._meta[found].offset) if first >= self._meta[found].offset else None
                )
        return None

    def _find(self, recorded: str, tracker: str | None) -> Path | None:
        """The file of this name and tracker whose folders match the most of the recorded path's end."""
        parts = [clean_name(part) for part in reversed(PureWindowsPath(recorded).parts)]
        fits = defaultdict(list)
        for path in self._named.get(parts[0], ()) if parts else ():
            own = [clean_name(part) for part in reversed(path.parts)]
            shared = next(
                (i for i, both in enumerate(zip(parts, own, strict=False)) if len(set(both)) > 1), len(parts)
            )
            made_by = self._meta[path].tracker
            # Every tracker's clip of a window has the same file name, so the name alone proves nothing.
            if made_by == clean_name(tracker) if made_by and tracker else shared >= min(3, len(parts)):
                fits[shared].append(path)
        best = fits[max(fits)] if fits else [None]
        if len(best) > 1 and len({path.read_bytes() for path in best if path}) > 1:
            raise BadRow(f"{recorded} could be {best[0]} or {best[1]}. Move one out of the folder.")
        return best[0]


def _read_meta(path: Path) -> _Meta:
    with about(path.parent):
        meta = read_meta(path.with_suffix(".meta.json"))
        offset = meta.get("source_start_frame")
        return _Meta(
            clean_name(text(meta, "tracker")),
            "clip_id" in meta,
            offset if isinstance(offset, int) else 0,
            text(meta, "source_rollout_path"),
        )
