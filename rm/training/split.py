"""The 8:2 split of source groups, stratified by family, with a validation part taken from the 8."""

import hashlib
from collections import Counter
from collections.abc import Collection, Mapping
from typing import NamedTuple

SPLITS = ("train", "validation", "test")
TEST_SHARE = 0.2
VALIDATION_SHARE = 0.15
"""Of the groups that are not test."""


class SplitGroup(NamedTuple):
    """A source group: a name that is the same in any workspace, its family, and its split if it has one."""

    name: str
    family: str
    split: str | None = None


def assign_splits(groups: Mapping[int, SplitGroup], never_test: Collection[int] = ()) -> dict[int, str]:
    """A split for each group that has none, filling the whole study's quota evenly over the families.

    No group changes split. The order comes from a digest of the names, so neither labels nor a training seed
    can steer it.
    """
    splits = {key: group.split for key, group in groups.items() if group.split}
    waiting = sorted(groups.keys() - splits.keys(), key=lambda key: (_digest(groups[key].name), key))
    for split, share in (("test", TEST_SHARE), ("validation", VALIDATION_SHARE)):
        eligible = [key for key in groups if split == "test" or splits.get(key) != "test"]
        size = Counter(groups[key].family for key in eligible)
        held = Counter(groups[key].family for key in eligible if splits.get(key) == split)
        fewest = len(groups) >= len(SPLITS) and len(eligible) > 1
        places = max(round(share * len(eligible)), fewest) - held.total()
        shortfall = {}  # How far each group's family is below its quota when that group's turn comes.
        for key in waiting:
            if key not in splits and not (split == "test" and key in never_test):
                family = groups[key].family
                shortfall[key] = round(share * size[family] - held[family], 6)
                held[family] += 1
        for turn, key in enumerate(sorted(shortfall, key=lambda key: -shortfall[key])):
            wanted = shortfall[key] > 0 or split not in splits.values()
            if shortfall[key] >= 1 or (turn < places and wanted):
                splits[key] = split
    return {key: splits.get(key, "train") for key in waiting}


def _digest(name: str) -> bytes:
    return hashlib.sha256(name.encode()).digest()
