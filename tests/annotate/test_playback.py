"""The video in Chromium. Its pixels say which frame and which candidate each pane shows."""

import psutil
import pytest
from playwright.sync_api import expect

from tests.annotate.browsing import FRAMES, READ_PANES, button, frames_shown, press
from tests.serving import PLAYER, label_in_browser, signed_in_page, wait_for, wait_until
from tests.support import SOAK

pytestmark = pytest.mark.xdist_group("playback")
WATCH_PANES = f"""(player) => {{
    window.drawn = [];
    const note = () => drawn.push(({READ_PANES})(player).map(([frame]) => frame));
    new MutationObserver(note).observe(player, {{ attributeFilter: ["data-frame"] }});
}}"""
HIDE = """(hidden) => {
    Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
}"""
COUNT_FILES = """window.files = new Set();
const { createObjectURL, revokeObjectURL } = URL;
URL.createObjectURL = (file) => {
    const url = createObjectURL(file);
    if (file.type === "video/mp4") files.add(url);
    return url;
};
URL.revokeObjectURL = (url) => (files.delete(url), revokeObjectURL(url));"""
DROP_LAST_FRAMES = """{
    const video = HTMLVideoElement.prototype, ask = video.requestVideoFrameCallback;
    video.requestVideoFrameCallback = function (then) {
        const early = (now, shown) => (shown.mediaTime < 1 ? then(now, shown) : ask.call(this, early));
        return ask.call(this, early);
    };
}"""


def comes_to(page, frame):
    wait_until(page, frame=frame, playing="false")
    wait_for(lambda: frames_shown(page) == [frame, frame], f"frame {frame} in both panes")


def test_both_panes_show_the_frame_asked_for_after_loops_seeks_and_steps(page):
    wait_until(page, state="ready")
    page.locator(PLAYER).evaluate(WATCH_PANES)
    press(page, "ArrowUp", "ArrowUp", "ArrowUp")
    assert page.locator(".speed").inner_text() == "2\N{MULTIPLICATION SIGN}"
    page.wait_for_function("drawn.filter(([frame], i) => i && frame < drawn[i - 1][0]).length >= 2")
    press(page, *["ArrowDown"] * 5, "b", "l")
    assert (
        page.evaluate("player => player.querySelector('video').playbackRate", page.query_selector(PLAYER))
        == 0.25
    )
    page.wait_for_function("drawn.at(-1)[0] > 27")
    press(page, "Space")
    comes_to(page, int(page.locator(PLAYER).get_attribute("data-frame")))
    press(page, "b")
    for frame in range(1, FRAMES):
        press(page, "ArrowRight")
        if frame % 7 == 1 or frame in (29, 57, 58):  # Times 0.58 and 1.14 are just short of their frames.
            comes_to(page, frame)
    press(page, "ArrowRight", "j")
    comes_to(page, FRAMES - 26)
    picture = page.locator(".panes").screenshot()
    press(page, "ArrowRight")
    comes_to(page, FRAMES - 25)
    press(page, "ArrowLeft")
    comes_to(page, FRAMES - 26)
    assert page.locator(".panes").screenshot() == picture
    page.get_by_role("slider").click(position={"x": 1, "y": 17})
    comes_to(page, 0)
    assert page.evaluate("drawn.length > 10 && drawn.every(([left, right]) => left === right)")
    press(page, "o", *["ArrowUp"] * 4, "Space")
    comes_to(page, FRAMES - 1)


def test_a_clip_ends_on_its_last_frame_though_a_busy_browser_drops_it(browser, server, name):
    with signed_in_page(browser, "about:blank") as page:
        page.add_init_script(DROP_LAST_FRAMES)
        page.goto(server.link(name))
        wait_until(page, state="ready")
        press(page, "o")
        wait_until(page, playing="false", frame=FRAMES - 1)
        comes_to(page, FRAMES - 1)


def test_zoom_moves_both_panes_alike_and_ends_with_the_pair(page):
    def views():
        return page.locator(".pane").evaluate_all(
            """(panes) => panes.map((pane) => {
                const [outer, inner] = [pane, pane.firstChild].map((part) => part.getBoundingClientRect());
                return [inner.width / outer.width, inner.x - outer.x, inner.y - outer.y].map(Math.round);
            })"""
        )

    wait_until(page, state="ready")
    press(page, "+", "+")
    zoomed = views()
    assert zoomed[0] == zoomed[1] and zoomed[0][0] == 2
    press(page, *["Shift+ArrowLeft", "Shift+ArrowUp"] * 10)
    assert views() == [[2, 0, 0]] * 2
    page.locator(".pane").last.drag_to(page.locator(".pane").first)
    assert views()[0] == views()[1] and views()[0][1] < 0
    press(page, "f")
    page.wait_for_function("document.fullscreenElement")
    label_in_browser(page)
    assert views() == [[1, 0, 0]] * 2


@pytest.mark.parametrize(
    ("role", "scheme", "touch", "sizes"),
    [
        ("researcher", "light", False, [(1366, 768), (1366, 620), (1920, 1080)]),
        ("annotator", "dark", True, [(768, 1024), (1024, 768), (390, 760)]),
    ],
)
def test_the_video_and_the_choices_fit_the_screen(browser, server, name, role, scheme, touch, sizes):
    link = server.link(name, role)
    with signed_in_page(browser, link, color_scheme=scheme, has_touch=touch, is_mobile=touch) as page:
        task = wait_until(page, state="ready")
        for width, height in sizes * 2:
            page.set_viewport_size({"width": width, "height": height})
            press(page, "g")
            for part in page.locator(".pane, .choice, .transport > button, footer button:visible").all():
                expect(part).to_be_in_viewport(ratio=0.99)
            assert page.locator(".pane").first.bounding_box()["width"] > 0.29 * width
        paper = page.locator(PLAYER).evaluate("(player) => getComputedStyle(player).backgroundColor")
        assert (int(paper[4:].split(",")[0]) < 100) == (scheme == "dark")
        (button(page, "Right").tap if touch else button(page, "Right").click)()
        page.get_by_text("1 label", exact=True).wait_for()
        assert wait_until(page, unsent=0) != task


def test_a_paused_video_stays_paused_on_its_last_frame_and_after_another_tab(page):
    wait_until(page, state="ready")
    press(page, "ArrowRight", "l", "l", "l", "ArrowLeft", "ArrowRight", "ArrowRight")
    comes_to(page, FRAMES - 1)
    for hidden in (True, False):
        page.evaluate(HIDE, hidden)
    page.wait_for_timeout(300)
    assert (page.locator(PLAYER).get_attribute("data-playing"), frames_shown(page)[0]) == (
        "false",
        FRAMES - 1,
    )
    press(page, "Space")
    for hidden in (True, False):
        page.evaluate(HIDE, hidden)
    wait_for(lambda: 10 < frames_shown(page)[0] < FRAMES - 1, "the video to play on")


def test_small_phones_show_the_video_the_panels_and_the_warning_whole(browser, server, name):
    with signed_in_page(browser, "about:blank", has_touch=True, is_mobile=True) as page:
        page.set_viewport_size({"width": 750, "height": 342})
        page.add_init_script("Object.defineProperty(document, 'fullscreenEnabled', { value: false })")
        page.goto(server.link(name))
        label_in_browser(page)
        assert not button(page, "Full screen").is_visible()
        wait_until(page, state="ready")
        page.route("**/desk/sync", lambda route: route.abort())
        button(page, "Left").tap()
        for width, height in ((750, 342), (568, 320), (375, 553), (320, 568)):
            page.set_viewport_size({"width": width, "height": height})
            wait_until(page, state="ready", connection="failing")
            for part in page.locator(".pane, .choice, .saving, :is(header, footer) button:visible").all():
                expect(part).to_be_in_viewport(ratio=0.99)
            assert width < height or page.locator(".pane").first.bounding_box()["height"] >= 180
            for panel in ("History", "Guide"):
                button(page, panel).tap()
                wait_until(page, state="hidden")
                assert page.locator(f"section.{panel.lower()}").bounding_box()["height"] > 300
                button(page, "Close the panel").tap()


@pytest.mark.soak
@pytest.mark.timeout(1200)
def test_memory_levels_off(browser, server, name):
    """Each pair's file and decoder are given back. A soak also weighs the server and the page."""

    def megabytes():
        session.send("HeapProfiler.collectGarbage")
        found = browser.new_browser_cdp_session().send("SystemInfo.getProcessInfo")["processInfo"]
        groups = [[server.process.pid], [process["id"] for process in found]]
        return [sum(psutil.Process(pid).memory_info().rss for pid in pids) / 1e6 for pids in groups]

    count, weights = 500 if SOAK else 6, []
    with signed_in_page(browser, "about:blank") as page:
        page.add_init_script(COUNT_FILES)
        page.goto(server.link(name))
        session = page.context.new_cdp_session(page)
        for done in range(1, count + 1):
            label_in_browser(page)
            press(page, "l", "j", "l", "b")
            assert page.locator("video").count() <= 4 and page.evaluate("files.size") <= 4
            if SOAK and done in (count // 2, count):
                weights.append(megabytes())
    if SOAK:
        assert all(end < 1.1 * middle + 10 for middle, end in zip(*weights, strict=True)), weights
