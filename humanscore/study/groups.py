"""Source groups: which motions come from one recording, and their sides of the split."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from sqlalchemy import Connection

from db.groups import set_sides, source_groups
from rm.training.split import SplitGroup, assign_sides
from rollouts.clips import stored_path, stored_reference
from rollouts.duplicates import frames_overlap, likely_overlaps, source_key
from rollouts.robots.rotations import Array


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


def groups_to_join(motions: Sequence[Motion], changed: set[int], folder: Path) -> dict[int, int]:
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
    for first, second, *frames in likely_overlaps([motion.landmarks for motion in motions], searched):
        groups = motions[first].source_group, motions[second].source_group
        if not kin.connected(*groups) and frames_overlap(reference(first), reference(second), *frames):
            kin.merge(*groups)
    oldest = {group: first for members in kin.subsets() for first in [min(members)] for group in members}
    return {group: first for group, first in oldest.items() if group != first}


def ensure_sides(connection: Connection, wanted: Collection[int], never_test: Collection[int] = ()) -> None:
    """Give each of the `wanted` source groups a side for good, inside a write transaction.

    Groups are placed only when labels need it, so that the quotas count groups that have labels, and so
    that an imported split can still be taken. Benchmark groups get no side.
    """
    wanted = set(wanted)
    placed = {
        key: SplitGroup(min(group.motions), group.family, group.side)
        for key, group in source_groups(connection).items()
        if not group.benchmark and (group.side or key in wanted)
    }
    set_sides(connection, assign_sides(placed, set(never_test)))
