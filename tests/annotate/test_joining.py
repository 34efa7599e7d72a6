"""Recruits in Chromium and over HTTP, arriving from a stand-in for a platform."""

import httpx
import pytest
from playwright.sync_api import expect

from humanscore import Study
from tests.annotate.browsing import button, numbered_study
from tests.annotate.desk_support import add_numbered_videos, better_side, standing
from tests.serving import (
    PATIENCE,
    PLAYER,
    Client,
    label_in_browser,
    serving,
    signed_in_page,
    vote,
    wait_for,
    wait_until,
)

pytestmark = pytest.mark.xdist_group("joining")
PLATFORM = "http://platform.test/"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(numbered_study(tmp_path_factory.mktemp("joining")), min_watch=0.3) as running:
        yield running
        assert "Traceback" not in running.output


def open_link(server, places, quota, **options):
    link = Study(server.workspace).recruit(places, quota, render=False, **options)
    add_numbered_videos(server.workspace)
    return link.link


def stranger():
    return httpx.Client(trust_env=False, timeout=PATIENCE, headers={"Accept": "text/html"})


def test_a_recruit_on_a_phone_goes_from_the_platform_and_back(browser, server):
    link = open_link(server, 1, 2, attention=2, code="C0DE", return_url=PLATFORM + "done?cc={code}")
    phone = {"viewport": {"width": 390, "height": 664}, "has_touch": True, "is_mobile": True}
    with signed_in_page(browser, "about:blank", **phone) as page:
        start = f'<a href="{link}?PROLIFIC_PID=5fa1&amp;STUDY_ID=9">Start</a>'
        page.route(PLATFORM + "**", lambda route: route.fulfill(content_type="text/html", body=start))
        page.goto(PLATFORM)
        page.get_by_text("Start").tap()
        page.get_by_test_id("consent").tap()
        for number in range(9):
            task = wait_until(page, state="ready")
            side = better_side(server.workspace, task)
            button(page, side.capitalize() if number else "Both bad").tap()
            if number < 3:
                page.get_by_text(f"{'Correct' if number else 'Not quite'}: the {side} robot").wait_for()
                page.wait_for_timeout(450)  # A tap sooner than this is taken for the second of a double one.
                button(page, "Next").tap()
            page.locator(f'{PLAYER}[data-unsent="0"]:not([data-task="{task}"])').wait_for()
        label_in_browser(page)
        page.goto(PLATFORM)
        page.get_by_text("Start").tap()
        page.get_by_text("1 of 2").wait_for()
        assert "C0DE" not in page.locator(PLAYER).inner_html()
        label_in_browser(page)
        assert page.get_by_test_id("completion-code").inner_text() == "C0DE"
        page.get_by_test_id("return").tap()
        page.wait_for_url(PLATFORM + "done?cc=C0DE")
    assert len(standing(server.workspace, "5fa1")) == 1


def test_a_link_made_on_the_people_page_lets_a_volunteer_join_withdraw_and_be_erased(browser, server):
    study = Study(server.workspace)
    study.close_recruiting()
    with signed_in_page(browser, server.owner_link) as owner:
        owner.get_by_role("link", name="People").click()
        owner.get_by_text("New link for recruits").click()
        owner.get_by_label("Consent text").fill("Be **careful** <b>here</b>.")
        owner.get_by_label("One check in").fill("0")
        owner.get_by_text("Begin with practice").click()
        button(owner, "Make link").dblclick()
        link = owner.locator("code", has_text="/join/").inner_text()
        with signed_in_page(browser, link) as page:
            page.get_by_text("Be careful <b>here</b>.").wait_for()
            page.get_by_label("Your id").fill("Zoë 12")
            page.get_by_test_id("consent").dblclick()
            label_in_browser(page)
            assert [made.taken for made in study.recruit_links() if made.open] == [1]
            page.on("dialog", lambda question: question.accept())
            button(page, "Withdraw").click()
            page.get_by_text("You have withdrawn").wait_for()
        owner.reload()
        owner.get_by_role("row", name="Zoë 12 withdrawn").wait_for()
        with owner.expect_download() as download:
            button(owner, "Download as CSV").click()
        assert "Zoë 12" in download.value.path().read_text(encoding="utf-8-sig")
        owner.get_by_role("button", name="Zoë 12").click()
        owner.get_by_role("button", name="Erase").click()
        button(owner, "Erase for good").click()
        owner.get_by_text("Their id and notes are erased").wait_for()
        button(owner, "Close link").click()
        owner.get_by_text("Off. One link lets").wait_for()

        owner.get_by_text("Invite several annotators").click()
        owner.get_by_label("One a line").fill("di\ned")
        button(owner, "Make their links").click()
        owner.get_by_text("ed (new annotator): http").wait_for()
        owner.get_by_role("link", name="Export").click()
        expect(owner.get_by_label("names and notes")).not_to_be_checked(timeout=1000 * PATIENCE)
        owner.get_by_role("link", name="Settings").click()
        owner.get_by_text("Adaptive instead").click()
        button(owner, "Save overlap").click()
        wait_for(lambda: study.settings().adaptive)
        owner.get_by_role("link", name="Progress").click()
        owner.get_by_text(study.outlook().pace).wait_for()
    study.configure(adaptive=False)
    assert "Zoë 12" not in str(study.people())
    assert "This study is closed" in stranger().get(link).text


def test_a_preview_takes_no_place_and_an_id_takes_over_nothing(server):
    link, preview, first, second = open_link(server, 2, 5, practice=False), stranger(), stranger(), stranger()
    assert [preview.head(link).status_code, preview.get(link).status_code] == [200, 200]
    assert "needs cookies" in stranger().post(link).text
    assert stranger().get(link[:-1]).status_code == 404
    assert stranger().get(link, params={"PROLIFIC_PID": "{{%PROLIFIC_PID%}}"}).status_code == 400
    for client in (first, second):
        assert "A2B" in client.get(link, params={"workerId": "A2B"}).text
    assert first.post(link, params={"workerId": "A2B"}).status_code == 303
    joined, unknown = (preview.get(link, params={"workerId": name}).text for name in ("A2B", "C3D"))
    assert joined.replace("A2B", "C3D") == unknown
    assert "joined already" in second.post(link, params={"workerId": "A2B"}).text
    assert preview.post(link).status_code == 303
    assert "This study is full" in second.post(link, params={"workerId": "A2B"}).text
    assert first.get(f"{server.url}/desk/progress").json()["free"] == 0
    assert second.get(f"{server.url}/desk/history").status_code == 401
    assert first.get(link, params={"workerId": "A2B"}).headers["location"] == "/"
    assert first.get(f"{server.url}/people").status_code == 403

    moved = Client(Study(server.workspace).invite("A2B").link)
    answer = vote(moved.sync()[0])
    assert "never sent" in moved.post(answer).json()["refusal"] and moved.view["quota"] == 5
    headers = moved.http.get(f"/desk/video/{answer['task']}").headers
    assert not headers.get("last-modified") and not headers.get("etag")
    assert wait_for(lambda: moved.post(answer).json().get("labelled")) == 1
