"""Saying under which conditions trackers were simulated, so that unlike ones are not compared unawares."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from sqlalchemy import Connection

from db.catalogue import tracker_conditions
from rollouts.utils.wording import some


def setup_warnings(connection: Connection) -> list[str]:
    """A warning if the study's rollouts come from several setups of the simulator."""
    setups = _grouped((tracker, text.partition(",")[0]) for tracker, text in tracker_conditions(connection))
    if len(setups) < 2:
        return []
    return [
        f"The study mixes setups, whose physics differ: {'; '.join(setups)}. For a fair comparison, "
        "simulate all with one --setup."
    ]


def condition_notes(connection: Connection, trackers: Collection[str]) -> list[str]:
    """A note for a table of these trackers, unless all that is known of them is the plain default."""
    known = [(tracker, text) for tracker, text in tracker_conditions(connection) if tracker in trackers]
    if all(text == "default setup" for _, text in known):
        return []
    return [f"Simulated with: {'; '.join(_grouped(known))}."]


def _grouped(known: Iterable[tuple[str, str]]) -> list[str]:
    trackers = defaultdict(set)
    for tracker, text in known:
        trackers[text].add(tracker)
    return [f"{text} ({some(sorted(names))})" for text, names in sorted(trackers.items())]
