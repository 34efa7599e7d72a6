"""Reading the player's pixels and pressing its keys."""

from tests.annotate.desk_support import BAR, BITS, add_numbered_videos, without_checks
from tests.serving import PLAYER
from tests.support import make_study

FRAMES = 60
READ_PANES = f"""(player) => [...player.querySelectorAll("canvas")].map((canvas) => {{
    const lit = (x, y) => canvas.getContext("2d").getImageData(x, y, 1, 1).data[0] > 128;
    const bits = Array.from({{ length: {BITS} }}, (_, bit) => lit((bit + 0.5) * {BAR}, {2 * BAR}) << bit);
    return [bits.reduce((sum, bit) => sum + bit), lit({BAR}, {5 * BAR}) ? "b" : "a"];
}})"""


def numbered_study(folder, motions=4):
    """A study in which everyone gets every pair, so that each test can be a new person on one server."""
    workspace = without_checks(make_study(folder, motions=motions, frames=FRAMES), overlap=100)
    add_numbered_videos(workspace)
    return workspace


def frames_shown(page):
    return [frame for frame, _ in page.locator(PLAYER).evaluate(READ_PANES)]


def candidates_shown(page):
    return [candidate for _, candidate in page.locator(PLAYER).evaluate(READ_PANES)]


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def button(page, label):
    return page.get_by_role("button", name=label, exact=True)
