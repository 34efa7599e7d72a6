"""Votes in Chromium, checked against the database."""

from types import SimpleNamespace

import pytest

from annotate import people
from tests.annotate.browsing import button, candidates_shown, press
from tests.annotate.desk_support import change, list_skips, standing
from tests.labelling import all_pairs
from tests.serving import PLAYER, label_in_browser, signed_in_page, wait_for, wait_until

pytestmark = pytest.mark.xdist_group("voting")


@pytest.fixture
def line(browser, server, name):
    """A page whose writes are lost on the way there or back, when `lose` is "request" or "reply"."""

    def carry(route):
        if line.lose == "reply":
            route.fetch()
        (route.abort if line.lose else route.continue_)()

    with signed_in_page(browser, "about:blank") as page:
        line = SimpleNamespace(page=page, lose=None)
        page.context.route("**/desk/sync", carry)
        page.goto(server.link(name))
        yield line
        page.context.unroute_all(behavior="ignoreErrors")


def answers(server, name):
    return [(label.task, label.verdict) for label in standing(server.workspace, name)]


def test_twenty_pairs_by_keyboard_over_plain_http_with_nothing_given_away(browser, server, name):
    requests, received, expected = [], [], []
    with signed_in_page(browser, "about:blank") as page:
        page.on("request", lambda request: requests.append(request.url))
        page.on("requestfinished", lambda request: "/desk/" in request.url and received.append(request))
        frames = []
        page.on("websocket", lambda stream: stream.on("framereceived", lambda frame: frames.append(frame)))
        page.goto(server.link(name).replace("127.0.0.1", "desk.test"))
        assert not page.evaluate("isSecureContext")
        for number in range(20):
            wait_until(page, state="ready")
            if number == 3:
                page.locator(".pane").first.click()
                wait_until(page, playing="false")
            if number == 5:
                press(page, "n")
                page.keyboard.type("1 or 2, r u sure? c 34")
                press(page, "Enter")
            verdicts = [*candidates_shown(page), "both_good", "both_bad"]
            expected.append((label_in_browser(page, str(number % 4 + 1)), verdicts[number % 4]))
        texts = [
            f"{r.response().all_headers()}{r.response().text()}" for r in received if "/video/" not in r.url
        ]
        seen = f"{requests}{frames}{texts}{page.locator(PLAYER).inner_html()}"
        assert page.evaluate("document.cookie").count("humanscore") == 0
    assert answers(server, name) == expected
    notes = [label.note for label in standing(server.workspace, name)]
    assert notes == [None] * 5 + ["1 or 2, r u sure? c 34"] + [None] * 14
    for pair in all_pairs(server.workspace):
        secrets = (pair.key, pair.content_a, pair.motion, "wobbly", "shaky")
        assert not any(secret in seen for secret in secrets)
    assert server.workspace.root.name not in seen
    assert all(url.removeprefix("blob:").startswith(f"http://desk.test:{server.port}/") for url in requests)


def test_while_saving_is_slow_a_burst_gives_one_label_on_the_pair_shown(page, server, name):
    def double_click():
        page.mouse.dblclick(box["x"] + 20, box["y"] + 20)

    def left_then_right():
        page.evaluate(
            "['1', '2'].forEach((key) => document.body.dispatchEvent(new KeyboardEvent('keydown', { key })))"
        )

    def held_key():
        page.keyboard.down("1")
        wait_until(page, state="ready")
        page.keyboard.down("1")
        page.keyboard.up("1")

    expected = []
    for burst in (double_click, left_then_right, held_key):
        task = wait_until(page, state="ready", unsent=0)
        expected.append((task, candidates_shown(page)[0]))
        box = button(page, "Left").bounding_box()
        with server.workspace.write():  # Saving waits for as long as another writer has its turn.
            burst()
            page.get_by_text("Still saving 1 answer").wait_for()
            assert wait_until(page, state="ready", unsent=1) != task
    wait_until(page, unsent=0)
    assert answers(server, name) == expected


def test_a_vote_whose_reply_was_lost_says_so_survives_a_reload_and_counts_once(line, server, name):
    page = line.page
    first = wait_until(page, state="ready")
    line.lose = "reply"
    press(page, "3")
    page.get_by_text("1 answer not saved yet").wait_for()
    second = wait_until(page, state="ready")
    press(page, "4")
    page.get_by_text("2 answers not saved yet").wait_for()
    page.on("dialog", lambda warning: warning.accept())
    page.reload()
    wait_until(page, state="offline", unsent=2)
    assert answers(server, name) == [(first, "both_good")]
    line.lose = None
    wait_until(page, state="ready", unsent=0)
    assert answers(server, name) == [(first, "both_good"), (second, "both_bad")]
    page.get_by_text("2 labels", exact=True).wait_for()


def test_two_tabs_never_give_two_labels_for_a_pair(line, server, name):
    page = line.page
    task = wait_until(page, state="ready")
    other = page.context.new_page()
    other.goto(server.url)
    assert wait_until(other, state="ready") == task
    assert label_in_browser(page, "3") == task
    line.lose = "request"
    press(other, "4")
    wait_until(other, unsent=1, connection="failing")
    line.lose = None
    assert wait_until(other, state="ready", unsent=0) == wait_until(page, state="ready") != task
    assert answers(server, name) == [(task, "both_bad")]


def test_undo_history_and_skip(page, server, name):
    one, two, three = (label_in_browser(page, "3") for _ in range(3))
    press(page, "u", "Control+z")
    wait_until(page, task=two, unsent=0)
    assert answers(server, name) == [(one, "both_good")]
    assert label_in_browser(page, "4") == two

    press(page, "s", "n")
    page.keyboard.type("<i>2</i> dark")
    press(page, "Enter", "2")
    page.locator(f'{PLAYER}[data-unsent="0"]:not([data-task="{three}"])').wait_for()
    skips = [(row.reason, row.note) for row in change(server.workspace, list_skips) if row.annotator == name]
    assert skips == [("view", "<i>2</i> dark")]

    four = wait_until(page, state="ready")
    page.get_by_label("Note", exact=True).fill("half a thought")
    press(page, "Enter", "h")
    page.get_by_text("<i>2</i> dark").wait_for()
    page.locator(".past button").last.click()
    assert label_in_browser(page, "4") == one
    wait_until(page, task=four)
    assert answers(server, name) == [(two, "both_bad"), (one, "both_bad")]
    press(page, "u")
    wait_until(page, task=one, unsent=0)
    assert answers(server, name) == [(two, "both_bad"), (one, "both_good")]
    press(page, "PageUp")
    wait_until(page, task=two)
    press(page, "Escape")
    wait_until(page, task=four)
    assert page.get_by_label("Note", exact=True).input_value() == "half a thought"
    page.locator(".past button").first.click()
    assert label_in_browser(page, "3") == three

    press(page, "s", "4")
    five = label_in_browser(page, "3")
    page.locator(".past [data-state=skipped]").click()
    assert label_in_browser(page, "4") == four
    press(page, "u")
    wait_until(page, task=four, unsent=0)
    assert [task for task, _ in answers(server, name)] == [two, one, three, five]


def test_a_vote_made_as_a_link_is_revoked_waits_for_the_next_link(page, server, name):
    task = wait_until(page, state="ready")
    change(server.workspace, people.revoke_link, change(server.workspace, people.list_links)[0].id)
    press(page, "3")
    wait_until(page, state="signed-out", unsent=1)
    page.on("dialog", lambda warning: warning.accept())
    page.reload()
    page.get_by_text("Sign in with your link").wait_for()
    assert answers(server, name) == []
    page.goto(server.link(name))
    assert wait_for(lambda: answers(server, name)) == [(task, "both_good")]
