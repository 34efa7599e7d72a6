"""Votes in Chromium, checked against the database."""

from types import SimpleNamespace

import pytest

from annotate import people
from annotate.answers import find_task
from annotate.settings import set_guide
from humanscore import Study
from tests.annotate.browsing import button, candidates_shown, press
from tests.annotate.desk_support import change, list_skips, standing
from tests.labelling import all_pairs
from tests.serving import PLAYER, label_in_browser, signed_in_page, wait_for, wait_until
from tests.support import SOAK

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


def news(page):
    return page.locator(".news").inner_text()


@pytest.mark.soak
def test_pairs_by_keyboard_over_plain_http_with_nothing_given_away(browser, server, name):
    count, requests, received, expected = 20 if SOAK else 8, [], [], []
    with signed_in_page(browser, "about:blank") as page:
        page.on("request", lambda request: requests.append(request.url))
        page.on("requestfinished", lambda request: "/desk/" in request.url and received.append(request))
        frames = []
        page.on("websocket", lambda stream: stream.on("framereceived", lambda frame: frames.append(frame)))
        page.goto(server.link(name).replace("127.0.0.1", "desk.test"))
        assert not page.evaluate("isSecureContext")
        for number in range(count):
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
    assert notes == [None] * 5 + ["1 or 2, r u sure? c 34"] + [None] * (count - 6)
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


def test_a_second_browser_replaces_nothing_unseen_and_each_reports_what_the_server_did(
    line, browser, server, name
):
    page = line.page
    task = wait_until(page, state="ready")
    with signed_in_page(browser, server.link(name)) as other:
        assert wait_until(other, state="ready") == task
        line.lose = "request"
        assert label_in_browser(other, "3") == task
        press(page, "4")
        wait_until(page, unsent=1, connection="failing")
        assert news(page) == ""
        line.lose = None
        page.get_by_text("Pair 1 was not saved. You answered it in another window").wait_for()
        assert answers(server, name) == [(task, "both_good")]

        line.lose = "request"
        press(other, "u")
        other.get_by_text("Undone: pair 1").wait_for()
        press(page, "u")
        line.lose = None
        page.get_by_text("Pair 1 stays as it is").wait_for()
        assert label_in_browser(page, "4") == task
    assert answers(server, name) == [(task, "both_bad")]


def test_undo_takes_back_the_last_action_in_time_also_after_a_reload(page, server, name):
    one, two = (label_in_browser(page, "3") for _ in range(2))
    skipped = wait_until(page, state="ready")
    press(page, "s", "1")
    four = label_in_browser(page, "3")
    press(page, "h")
    page.locator(".past button").last.click()
    assert label_in_browser(page, "4") == one
    page.reload()
    wait_until(page, state="ready")
    press(page, "u")
    page.get_by_text("Undone: pair 1, back to Both good").wait_for()
    assert wait_until(page, state="ready") == one
    assert answers(server, name) == [(task, "both_good") for task in (one, two, four)]

    press(page, "h")
    page.locator(".past [data-state=skipped]").click()
    wait_until(page, task=skipped, state="ready", unsent=0)
    assert [row.annotator for row in change(server.workspace, list_skips)].count(name) == 1
    press(page, "u")
    page.get_by_text("Undone: pair 4").wait_for()
    assert wait_until(page, state="ready") == four
    assert [task for task, _ in answers(server, name)] == [one, two]


def test_no_note_is_lost_and_a_click_gives_the_keys_back(page, server, name):
    def notes():
        wait_until(page, unsent=0)
        return [label.note for label in standing(server.workspace, name)]

    field = page.get_by_label("Note", exact=True)
    one = label_in_browser(page, "3")
    field.fill("a draft")
    page.reload()
    two = wait_until(page, state="ready")
    assert field.input_value() == "a draft"
    field.click()
    button(page, "Pause").click()
    assert label_in_browser(page, "1") == two

    press(page, "PageDown", "PageDown")
    wait_until(page, task=one)
    field.fill("a limp")
    page.get_by_text("Note not saved yet").wait_for()
    button(page, "Keep it").click()
    page.get_by_text("Pair 1: note saved").wait_for()
    assert notes() == ["a draft", "a limp"]
    press(page, "PageDown")
    field.fill("typed as the page closed")
    page.reload()
    wait_until(page, state="ready")
    assert notes() == ["a limp", "typed as the page closed"]


def test_keys_do_what_they_type_on_any_keyboard(page, server, name):
    def strike(key, code, **modifiers):
        event = {"key": key, "code": code, **modifiers}
        page.evaluate("(event) => document.body.dispatchEvent(new KeyboardEvent('keydown', event))", event)

    first = wait_until(page, state="ready")
    for code, shift in (("Digit1", True), ("Digit1", False), ("Digit3", True), ("Digit4", True)):
        strike("+", code, shiftKey=shift)  # Swiss, Czech, Hungarian and Turkish.
    assert (page.locator(".zoom").inner_text(), wait_until(page, unsent=0)) == ("400%", first)
    for key, code, shift in (('"', "Digit3", False), ("4", "Digit4", True)):  # French.
        wait_until(page, state="ready")
        strike(key, code, shiftKey=shift)
    wait_until(page, unsent=0)
    assert [verdict for _, verdict in answers(server, name)] == ["both_good", "both_bad"]
    strike("\N{CYRILLIC SMALL LETTER GHE}", "KeyU")
    strike("\N{CYRILLIC SMALL LETTER YA}", "KeyZ", ctrlKey=True)
    wait_until(page, task=first, unsent=0)
    assert answers(server, name) == []


def test_the_page_follows_the_researcher_and_signs_out(page, server, name):
    def sync():
        page.evaluate("dispatchEvent(new Event('online'))")

    study, task = Study(server.workspace), wait_until(page, state="ready")
    page.get_by_text("Does the motion.").wait_for()
    with server.workspace.read() as connection:
        person = people.find_person(connection, name)
        pair = find_task(connection, person.id, task).pair_id
    study.retire(pair=pair)
    change(server.workspace, set_guide, "Watch the knees.")
    sync()
    page.locator(f'{PLAYER}:not([data-task="{task}"])').wait_for()
    button(page, "The guide has changed. Read it").click()
    page.get_by_text("Watch the knees.").wait_for()
    page.locator(".notice").wait_for(state="hidden")
    study.retire(pair=pair, undo=True)
    change(server.workspace, set_guide, "")

    study.exclude(name)
    sync()
    page.get_by_text("Your part in this study has ended").wait_for()
    study.exclude(name, undo=True)
    sync()
    wait_until(page, state="ready")

    cookies = page.context.cookies()
    button(page, "Sign out").click()
    page.get_by_text("Sign in with your link").wait_for()
    page.context.add_cookies(cookies)
    assert page.reload().status == 401
    page.goto(server.link(name))
    wait_until(page, state="ready")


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
    assert answers(server, name) == [(one, "both_good"), (two, "both_bad")]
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
    page.get_by_text("back to Skipped").wait_for()
    assert [task for task, _ in answers(server, name)] == [one, two, three, five]


def test_a_vote_made_as_a_link_is_revoked_waits_for_the_next_link(page, server, name):
    task = wait_until(page, state="ready")
    change(server.workspace, people.revoke_link, change(server.workspace, people.list_links)[0].id)
    press(page, "3")
    wait_until(page, state="signed-out", unsent=1)
    assert news(page) == ""
    page.on("dialog", lambda warning: warning.accept())
    page.reload()
    page.get_by_text("Sign in with your link").wait_for()
    assert answers(server, name) == []
    page.goto(server.link(name))
    assert wait_for(lambda: answers(server, name)) == [(task, "both_good")]
