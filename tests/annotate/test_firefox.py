"""Labelling in Firefox, under the whole play-through rule."""

import pytest

from tests.annotate.browsing import FRAMES, READ_PANES, numbered_study
from tests.annotate.desk_support import standing
from tests.firefox import firefox
from tests.serving import PLAYER, serving, wait_for

FIND = f"""[...document.querySelectorAll("*")].map((host) => host.shadowRoot?.querySelector('{PLAYER}'))
    .find(Boolean)"""
ENTER, RIGHT, LEFT = "\ue007", "\ue014", "\ue012"


@pytest.mark.soak_only
def test_voting_notes_steps_and_undo_in_firefox(tmp_path):
    def until(**wanted):
        def reached():
            data = tab.evaluate(f"({{ ...{FIND}?.dataset }})")
            return wanted.items() <= data.items() and data["task"]

        return wait_for(reached, wanted)

    def panes():
        return tab.evaluate(f"({READ_PANES})({FIND})")

    study, expected = numbered_study(tmp_path, motions=2), []
    with serving(study, min_watch=None) as server, firefox(tmp_path / "profile") as tab:
        tab.goto(server.link("ann"))
        for number, keys in enumerate(("1", f"na 2 note{ENTER}2", "3")):
            task = until(state="ready", unsent="0")
            expected.append((task, [*(candidate for _, candidate in panes()), "both_good"][number]))
            tab.press(keys)
        until(state="ready", unsent="0")
        assert [(label.task, label.verdict) for label in standing(study)] == expected
        assert [(label.note, label.watched) for label in standing(study)] == [
            (note, 1) for note in (None, "a 2 note", None)
        ]
        for keys, frame in ((" b" + RIGHT, 1), ("lll", FRAMES - 1), (LEFT, FRAMES - 2)):
            tab.press(keys)
            until(frame=str(frame), playing="false")
            wait_for(lambda frame=frame: [shown for shown, _ in panes()] == [frame] * 2, f"frame {frame}")
        tab.goto(server.url)
        until(state="ready")
        tab.press("u")
        until(task=expected[-1][0], unsent="0")
        assert len(standing(study)) == 2
