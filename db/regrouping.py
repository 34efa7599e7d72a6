"""Finding which of a study's motions come from one recording."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from sqlalchemy import Connection

from db.benchmark import apply_benchmark
from db.catalogue import stored_motions
from db.groups import join_groups
from rollouts.clips import stored_path, stored_reference
from rollouts.duplicates import LANDMARK_WIDTH, frames_overlap, likely_overlaps, source_key
from rollouts.robots import Robot
from rollouts.robots.rotations import Array
from rollouts.utils.errors import HumanScoreError


@dataclass
class Motion:
    """A row of the `motions` table with its landmarks, while rollouts are being taken in."""

    id: int
    name: str
    family: str
    source: str
    frames: int
    reference: str
    source_group: int
    landmarks: Array


def groups_to_join(
    motions: Sequence[Motion], changed: set[int], folder: Path, robot: Robot
) -> dict[int, int]:
    """Map each source group that must join another to the oldest group of its kin.

    Motions are kin when they share a name or source name, or frames of their references. Only the motions
    whose ids are in `changed` are searched for; `folder` holds the stored rollouts.
    """
    from scipy.cluster.hierarchy import DisjointSet

    kin = DisjointSet(motion.source_group for motion in motions)
    named: dict[str, int] = {}
    for motion in motions:
        for name in (motion.name, motion.source):
            kin.merge(named.setdefault(source_key(name), motion.source_group), motion.source_group)

    @lru_cache(maxsize=64)
    def reference(index: int) -> Array:
        return stored_reference(stored_path(folder, motions[index].reference))

    searched = [index for index, motion in enumerate(motions) if motion.id in changed]
    for first, second, frame, other_frame in likely_overlaps(
        [motion.landmarks for motion in motions], searched
    ):
        groups = motions[first].source_group, motions[second].source_group
        with suppress(HumanScoreError):  # A lost file must not keep the study from opening or growing.
            if not kin.connected(*groups) and frames_overlap(
                reference(first), reference(second), frame, other_frame, robot
            ):
                kin.merge(*groups)
    oldest = {group: first for members in kin.subsets() for first in [min(members)] for group in members}
    return {group: first for group, first in oldest.items() if group != first}


def read_motions(connection: Connection) -> list[Motion]:
    """Every motion, oldest first."""
    return [
        Motion(
            *(row.id, row.name, row.family, row.source, row.frames, row.reference, row.source_group),
            np.frombuffer(row.points, "<f4").reshape(-1, LANDMARK_WIDTH),
        )
        for row in stored_motions(connection, with_landmarks=True)
    ]


def regroup(connection: Connection, folder: Path, robot: Robot) -> None:
    """Search all motions again, for the copies that an older version could not recognise."""
    if motions := read_motions(connection):
        join_groups(connection, groups_to_join(motions, {motion.id for motion in motions}, folder, robot))
        apply_benchmark(connection)
