"""What each tracker has to show for each motion of a leaderboard.

The motions are all that any of its trackers ran, each at its greatest length. Whatever a tracker lacks counts
as a failure. So it gains nothing by leaving out or cutting a motion, and the others' figures do not move.
"""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np

from humanscore.study.leaderboard.copies import Alike, lone_repeats, stand_ins
from humanscore.study.leaderboard.ranking import leagues
from rollouts.g1 import FPS, SPARE_FRAMES
from rollouts.robots.rotations import Array
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.wording import some


class Lack(IntEnum):
    """Why a tracker has no whole rollout of a motion."""

    NOTHING, CUT_SHORT, NOT_RUN, OTHER_REFERENCE, RETIRED = range(5)


@dataclass(frozen=True)
class Entries:
    """`motions` are rows of `motion_table`, in order of source group. Other arrays are trackers x motions.

    `rollouts` holds rows of `rollout_table`, which mean something only where the tracker `ran` the motion.
    `length` is the number of frames that it is judged over, and `survived` how many came before a failure.
    """

    trackers: list[str]
    left_out_trackers: list[str]
    left_out_motions: list[str]
    motions: Array
    rollouts: Array
    lack: Array
    length: Array
    success: Array
    survived: Array

    @cached_property
    def ran(self) -> Array:
        return self.lack <= Lack.CUT_SHORT

    @cached_property
    def lowest_fps(self) -> Array:
        """For each tracker, the lowest rate at which a rollout was recorded, up to 50."""
        return self.rollouts["fps"].min(axis=1, initial=FPS, where=self.ran)

    def lacks(self, tracker: int) -> dict[str, list[str]]:
        """The motions of which a tracker has no whole rollout, by reason."""
        found = {kind.name.lower(): self.motions["name"][self.lack[tracker] == kind] for kind in Lack if kind}
        return {kind: sorted(names) for kind, names in found.items() if len(names)}


def enter(motions: Array, rollouts: Array, asked: Collection[str], shared: bool, alike: Alike) -> Entries:
    """Lay out the `asked` trackers' current rollouts, by default those of all that can be compared.

    With `shared`, only the motions that none lacks are kept.
    """
    everyone = sorted(set(rollouts["tracker"][~rollouts["retired"]]))
    if unknown := sorted(set(asked) - set(everyone)):
        raise HumanScoreError(f"No rollouts of {some(unknown)} here. The trackers are {some(everyone, 20)}.")
    trackers = sorted(set(asked) or everyone)
    tracker = numbered(rollouts["tracker"], trackers)
    rollouts, tracker = rollouts[tracker >= 0], tracker[tracker >= 0]
    own = np.searchsorted(motions["id"], rollouts["motion_id"])
    motion, fits = stand_ins(motions, rollouts, own, tracker, alike)
    lack = np.full((len(trackers), len(motions)), Lack.NOT_RUN, dtype=np.int8)
    lack[tracker, motion] = np.select([rollouts["retired"], ~fits], [Lack.RETIRED, Lack.OTHER_REFERENCE])
    row = np.zeros(lack.shape, dtype=int)
    row[tracker, motion] = np.arange(len(rollouts))

    kept = _comparable(lack != Lack.NOT_RUN)
    if asked and not kept.all():
        raise HumanScoreError(f"{some(trackers)} share no motion. Run them on the same references.")
    trackers, row, lack = [trackers[index] for index in np.flatnonzero(kept)], row[kept], lack[kept]
    run = np.flatnonzero((lack == Lack.NOTHING).any(axis=0))
    run = run[np.argsort(motions["source_group"][run], kind="stable")]
    motions, rollouts, lack = motions[run], rollouts[row[:, run]], lack[:, run]

    lack, *outcomes = _judge(rollouts, lack)
    if shared:
        used = ~lack.any(axis=0)
    else:
        used = ~lone_repeats(rollouts, lack != Lack.NOT_RUN, motions["source_group"], alike)
    if not used.any():
        raise HumanScoreError(f"{some(trackers)} share no motion that each ran whole.")
    kept_motions = slice(None) if used.all() else used
    return Entries(
        trackers,
        sorted(set(everyone) - set(trackers)),
        sorted(motions["name"][~used]),
        *(array[..., kept_motions] for array in (motions, rollouts, lack, *outcomes)),
    )


def numbered(names: Array, known: list[str]) -> Array:
    """Each name's place among the `known` ones, or -1."""
    places = defaultdict(lambda: -1, {name: place for place, name in enumerate(known)})
    return np.fromiter(map(places.__getitem__, names), int, len(names))


def _comparable(ran: Array) -> Array:
    """The trackers that shared motions link to the most rollouts. Any two outweigh one that is alone."""
    league = leagues(ran.astype(np.float32) @ ran.T)
    return league == np.argmax(np.bincount(league, ran.sum(axis=1)) + ran.size * (np.bincount(league) > 1))


def _whole_lengths(rollouts: Array, ran: Array) -> Array:
    """Each motion's greatest length, without a held last pose, and unmoved by a newcomer's few more frames.

    An older length holds against one that is a frame or two greater. It holds against up to a second more
    if two trackers had it before.
    """
    ids, doubtful = rollouts["id"], rollouts["about_to_fail"]
    moving = np.where(ran, rollouts["frames"] - rollouts["held_frames"], -FPS - 1)
    short = moving.max(axis=0) - moving
    earlier = (short <= FPS) & (ids < ids.min(axis=0, where=short == 0, initial=ids.max()))
    agreed = earlier & (moving >= moving.max(axis=0, where=earlier, initial=0) - SPARE_FRAMES)
    holds = np.where(agreed.sum(axis=0) > 1, agreed, short <= SPARE_FRAMES)
    return np.take_along_axis(moving, np.lexsort((ids, doubtful, ~holds), axis=0)[:1], axis=0)


def _judge(rollouts: Array, lack: Array) -> tuple[Array, Array, Array, Array]:
    """`lack` with the cuts marked, then `length`, `success` and `survived`."""
    ran, frames, recorded = lack == Lack.NOTHING, rollouts["frames"], rollouts["recorded"]
    whole = _whole_lengths(rollouts, ran)
    # The last frame or two may be missing, unless they are the ones in which it would have failed.
    spare = ((SPARE_FRAMES + 1) * FPS / np.minimum(rollouts["fps"], FPS)).astype(int) - 1
    spare[rollouts["about_to_fail"]] = 0
    length = np.where(ran & (frames + spare >= whole), frames, whole)
    # A logger that never saves its last state or two has not stopped early, as one that diverged has.
    habit = ~(ran & (recorded == frames)).any(axis=1, keepdims=True) & (ran.sum(axis=1, keepdims=True) > 1)
    failed = ~rollouts["success"] & (rollouts["frames_executed"] <= recorded)
    success = ran & ~failed & (length == frames) & (recorded + habit * spare >= frames)
    survived = ran * np.where(failed, rollouts["frames_executed"] - 1, recorded)
    return np.where(ran & ~failed & ~success, Lack.CUT_SHORT, lack), length, success, survived
