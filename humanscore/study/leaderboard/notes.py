"""What must be said beside a leaderboard's figures."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from humanscore.study.leaderboard.entries import Entries, Lack
from rollouts.flag_kinds import KINDS, Flag, describe_flags
from rollouts.g1 import FULL_FPS, SLOWEST_FPS
from rollouts.robots.rotations import Array
from rollouts.utils.wording import counted, some

FAR_DRIFT = 1.0
_LACKS = {
    Lack.NOT_RUN: "did not run {}",
    Lack.CUT_SHORT: "stops short in {}",
    Lack.OTHER_REFERENCE: "has another reference for {}",
    Lack.RETIRED: "has its rollout retired for {}",
}


@dataclass(frozen=True)
class Flagged:
    """A rollout that floats, sinks, jumps or does not move, and the frames in which it does."""

    tracker: str
    family: str
    motion: str
    flags: list[Flag]


def entry_notes(entries: Entries, asked: bool) -> Iterator[str]:
    """Who lacks what, who was recorded slowly, and what was left out."""
    for index, tracker in enumerate(entries.trackers):
        for kind, names in entries.lacks(index).items():
            what = _LACKS[Lack[kind.upper()]].format(counted(len(names), "motion"))
            yield f"{tracker} {what}: {some(names)}."
        if (rate := entries.lowest_fps[index]) < FULL_FPS:
            effect = (
                "it comes last, with no HumanScore" if rate < SLOWEST_FPS else "its HumanScore is lowered"
            )
            yield f"{tracker} was recorded at {rate:.3g} fps, which flatters its errors, so {effect}."
    if entries.lack.any():
        yield (
            "What a tracker lacks counts as failed, with the lowest HumanScore, and is missing from its "
            "errors and rating. Add the whole rollouts, or choose the shared motions to drop those."
        )
    if names := entries.left_out_motions:
        yield (
            f"Left out {counted(len(names), 'motion')} that some tracker lacks, which flatters one that "
            f"would fail them: {some(names)}."
        )
    if (names := entries.left_out_trackers) and not asked:
        yield f"Left out for sharing no motion with these: {some(names)}. Name trackers to rank others."


def drift_notes(entries: Entries, scale: float) -> Iterator[str]:
    """Success takes no account of where the robot is on the floor, so say when it is far off."""
    far = (entries.success & (entries.rollouts["root_drift"] > FAR_DRIFT * scale)).sum(axis=1)
    if counts := [
        f"{count:,} of {tracker}" for tracker, count in zip(entries.trackers, far, strict=True) if count
    ]:
        yield (
            f"Some successes stray over {FAR_DRIFT * scale:.2g} m from their reference: {some(counts)}. "
            "The column root_drift shows how far."
        )


def remarks(entries: Entries, rows: Sequence[Any], joints: int) -> tuple[list[Flagged], list[str]]:
    """The flagged rollouts, and notes on those of `remarkable_rollouts` that are in the table."""
    by_id, flagged, motions, fewer = {row.id: row for row in rows}, [], defaultdict(set), {}
    entered: Array = entries.ran & np.isin(entries.rollouts["id"], list(by_id))
    trackers, about = np.nonzero(entered)[0], entries.motions[np.nonzero(entered)[1]]
    for index, motion, family, rollout in zip(
        trackers, about["name"], about["family"], entries.rollouts["id"][entered].tolist(), strict=True
    ):
        row, tracker = by_id[rollout], entries.trackers[index]
        if row.flags:
            flagged.append(Flagged(tracker, family, motion, [Flag(*flag) for flag in row.flags]))
        if row.glitch:
            motions["The reference has an impossible jump in {}."].add(motion)
        if row.floor_shift:
            motions["Under the paper protocol, the reference was levelled to the floor in {}."].add(motion)
        if row.joints is None:
            motions["A stored rollout is damaged, so figures are old or missing for {}. Add it again."].add(
                motion
            )
        elif row.joints < joints:
            fewer[tracker] = f"{tracker} ({row.joints})"
    notes = [*_flag_notes(flagged), *(note.format(some(sorted(names))) for note, names in motions.items())]
    if fewer:
        notes.append(f"Joint errors are means over fewer than {joints} joints for {some([*fewer.values()])}.")
    return flagged, notes


def flagged_frames(flagged: Flagged) -> int:
    """How much of a rollout is flagged."""
    return sum(flag.end - flag.start for flag in flagged.flags)


def _flag_notes(flagged: list[Flagged]) -> Iterator[str]:
    by_tracker = defaultdict(list)
    for each in flagged:
        by_tracker[each.tracker].append(each)
    for tracker, own in by_tracker.items():
        kinds = Counter(kind for each in own for kind in sorted({flag.kind for flag in each.flags}))
        counts = ", ".join(
            f"{KINDS[kind]} in {counted(count, 'motion')}" for kind, count in kinds.most_common()
        )
        worst = max(own, key=flagged_frames)
        yield f"{tracker} {counts}. In {worst.motion} it {describe_flags(worst.flags)}."
