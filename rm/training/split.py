"""The 8:2 split of source groups, stratified by family, with a validation part taken from the 8."""

import hashlib
from collections import Counter
from collections.abc import Collection, Mapping
from typing import NamedTuple

SIDES = ("train", "validation", "test")
TEST_SHARE = 0.2
VALIDATION_SHARE = 0.15
"""Of the groups that are not test."""


class SplitGroup(NamedTuple):
    """A source group: a name that is the same in any workspace, its family, and its side if it has one."""

    name: str
    family: str
    side: str | None = None


def assign_sides(groups: Mapping[int, SplitGroup], never_test: Collection[int] = ()) -> dict[int, str]:
    """A side for each group that has none, filling the whole study's quota evenly over the families.

    No group changes side. The order comes from a digest of the names, so neither labels nor a training seed
    can steer it.
    """
    sides = {key: group.side for key, group in groups.items() if group.side}
    waiting = sorted(groups.keys() - sides.keys(), key=lambda key: (_digest(groups[key].name), key))
    for side, share in (("test", TEST_SHARE), ("validation", VALIDATION_SHARE)):
        eligible = [key for key in groups if side == "test" or sides.get(key) != "test"]
        size = Counter(groups[key].family for key in eligible)
        held = Counter(groups[key].family for key in eligible if sides.get(key) == side)
        fewest = len(groups) >= len(SIDES) and len(eligible) > 1
        places = max(round(share * len(eligible)), fewest) - held.total()
        shortfall = {}  # How far each group's family is below its quota when that group's turn comes.
        for key in waiting:
            if key not in sides and not (side == "test" and key in never_test):
                family = groups[key].family
                shortfall[key] = round(share * size[family] - held[family], 6)
                held[family] += 1
        for turn, key in enumerate(sorted(shortfall, key=lambda key: -shortfall[key])):
            if shortfall[key] >= 1 or (turn < places and (shortfall[key] > 0 or side not in sides.values())):
                sides[key] = side
    return {key: sides.get(key, "train") for key in waiting}


def _digest(name: str) -> bytes:
    return hashlib.sha256(name.encode()).digest()
