"""Finding which motions come from one recording."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from rollouts.clips import stored_path, stored_reference
from rollouts.geometry import Array
from rollouts.sameness import frames_overlap, likely_overlaps, source_key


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
