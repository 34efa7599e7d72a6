"""The pages on which a researcher runs a study, used in Chromium."""

import csv
import json
import zipfile
from contextlib import closing

import pytest
from playwright.sync_api import expect

from annotate.people import list_links, list_people
from annotate.settings import get_guide, get_rates
from db.label_tables import labels, pairs
from db.overlap import get_overlap
from db.tables import rollouts
from db.workspace import Workspace
from humanscore import Study
from humanscore.study.videos import video_path
from humanscore.web.pages import PAGES
from tests.annotate.browsing import READ_PANES
from tests.humanscore.web.using import (
    IDLE,
    MARKUP,
    SHAKY,
    assert_sound,
    choose,
    click,
    download,
    press_again,
    read,
    runs,
    see,
    see_video,
    visit,
)
from tests.labelling import all_pairs, table_rows
from tests.serving import Client, serving_eagerly, signed_in_page, vote, wait_for
from tests.support import make_rollouts

pytestmark = pytest.mark.xdist_group("pages")

# A single click on the next Delete, at the moment when it is first held.
CLICK_ON_ARRIVAL = """() => void (window.outcome = new Promise((resolve) =>
  new MutationObserver(([{ target }]) => {
    const click = new MouseEvent("click", { bubbles: true, cancelable: true, detail: 1 });
    if (target.ariaDisabled === "true") resolve(target.dispatchEvent(click) ? "clicked" : "held");
}).observe(document.body, { subtree: true, attributeFilter: ["aria-disabled"] })))"""
CUT_OFF = "getComputedStyle(document.querySelector('.hs-heading'), '::after').content.includes('Nothing')"


def test_a_study_starts_without_a_terminal(browser, tmp_path):
    words = [
        "Add rollouts",
        "no pairs yet",
        "Nobody has voted",
        "no pair in this list",
        "Training needs labels",
    ]
    words += ["No rollouts to rank", "no labels to export", "(you)", "Save guide"]
    workspace, folder = (
        Workspace(tmp_path / "empty", create=True),
        make_rollouts(tmp_path / "mine", motions=1),
    )
    (folder / "steady" / "Daily" / "torn.npz").write_bytes(b"torn")
    with (
        closing(workspace),
        serving_eagerly(workspace) as empty,
        signed_in_page(browser, empty.owner_link) as page,
    ):
        for each, expected in zip(PAGES, words, strict=True):
            visit(page, each.title)
            see(page, expected)
            assert_sound(page)
        visit(page, "Rollouts")
        click(page, "A folder", "radio")
        page.locator("input[webkitdirectory]").set_input_files(folder)
        see(page, "4 files chosen")
        click(page, "Add rollouts")
        see(page, "Added 3 rollouts; 0 already there, 1 refused")
        assert page.get_by_role("alert").text_content().startswith("mine/steady/Daily/torn.npz: ")
        assert {row.tracker for row in table_rows(workspace, rollouts)} == {"steady", "wobbly", "shaky"}
        assert not list((workspace.root / "uploads").iterdir())
        visit(page, "Progress")
        see(page, "The study has 3 rollouts of 3 trackers")
        click(page, "Add pairs")
        see(page, "0 pairs, 3 to go")


def test_annotators_reach_no_researcher_page(server):
    annotator = Client(server.link("amy"))
    assert {annotator.http.get(f"/{each.url_path}").status_code for each in PAGES} == {403}


def test_progress_and_adding_pairs(page, server):
    visit(page, "Progress")
    see(page, "4 pairs, 29 to go")
    see(page, "from 1 scripted judge")
    click(page, "Add pairs")
    see(page, "4 pairs, 32 to go")


def test_quality_keeps_origins_apart_and_shows_an_exclusion(page):
    visit(page, "Quality")
    row = page.get_by_role("row").filter(has_text=MARKUP)
    assert row.get_by_role("cell").nth(3).text_content() == "50%of 4"
    assert "script" not in page.get_by_role("table").text_content()
    click(page, "Scripted labels", "radio")
    see(page, "These are scripted labels")
    row.wait_for(state="detached")
    click(page, "Human labels", "radio")
    row.wait_for()
    visit(page, "People")
    click(page, MARKUP)
    page.locator("[data-person]", has_text=MARKUP).wait_for()
    click(page, "Exclude their labels")
    see(page, "Count their labels again")
    press_again(page)
    visit(page, "Progress")
    see(page, "with 4 labels excluded")
    visit(page, "Quality")
    see(page, "0 shared pairs")
    visit(page, "People")
    click(page, "Count their labels again")
    see(page, "Exclude their labels")


def test_settling_a_dispute_and_making_it_gold(page, server):
    def rulings():
        rows = table_rows(server.workspace, labels)
        return [(r.pair_id, r.verdict, r.note) for r in rows if r.kind == "ruling" and not r.retracted_at]

    visit(page, "Review")
    see_video(page)
    assert (
        page.locator('[data-pick="1"]').text_content()
        == f"1: {all_pairs(server.workspace)[0].motion}Left 1, Right 1"
    )
    assert page.locator("figcaption span").all_text_contents() == ["Left", "Right"]
    click(page, "Right", "radio")
    page.get_by_role("textbox", name="Note").fill(MARKUP)
    page.get_by_text("Gold", exact=True).click()
    page.get_by_role("button", name="Settle").dblclick()
    page.locator('[data-pair="2"]').wait_for()
    assert rulings() == [(1, "b", MARKUP)]
    assert [pair.id for pair in table_rows(server.workspace, pairs) if pair.gold] == [1]
    visit(page, "Progress")
    for name, count in (("Human labels", "8"), ("Rulings", "1")):
        assert page.locator(".hs-tiles div", has_text=name).first.locator("b").text_content() == count
    visit(page, "Review")
    choose(page, "List", "Notes")
    page.get_by_role("row").filter(has_text="Human ruling").filter(has_text=MARKUP).wait_for()
    click(page, "Withdraw")
    see(page, "no pair in this list")
    assert rulings() == []


def test_reviews_video_steps_by_frames_and_zooms(page):
    visit(page, "Review")
    choose(page, "List", "Agreed")
    see_video(page)
    page.get_by_role("slider", name="Frame").fill("20")
    for name in ("Next frame", "Next frame", "Frame back", "Zoom in"):
        click(page, name)
    figure = page.locator('.hs-video[data-frame="21"][data-zoom="1.5"]')
    wait_for(lambda: figure.evaluate(READ_PANES) == [[21, "a"], [21, "b"]])


def test_a_skip_is_listed_with_its_note_until_it_is_handled(page, server):
    annotator = Client(server.link("skipper"))
    annotator.sync({"do": "skip", "task": annotator.sync()[0]["id"], "reason": "view", "note": "too dark"})
    visit(page, "Review")
    for name in ("Skipped", "Notes"):
        choose(page, "List", name)
        page.wait_for_url(f"**list={name}*")
        page.locator(".hs-choices button", has_text="cannot see enough").filter(
            has_text="too dark"
        ).wait_for()
    click(page, "Mark as handled")
    see(page, "no pair in this list")
    choose(page, "List", "Handled")
    click(page, "Mark as not handled")
    wait_for(lambda: Study(server.workspace).review("notes").pairs)


def test_retiring_and_bringing_back(page, server):
    study = Study(server.workspace)
    page.goto(f"{server.url}/review?list=Any+pair&pair=3")
    click(page, "Retire")
    page.get_by_label("Reason").fill(MARKUP)
    click(page, "Retire this pair")
    see(page, f"This pair is retired: {MARKUP}")
    page.get_by_test_id("stPopoverBody").wait_for(state="hidden")
    page.get_by_role("button", name="Settle").wait_for(state="detached")
    visit(page, "Rollouts")
    page.get_by_label("Find").fill("WOBBLY motion_00")
    page.keyboard.press("Enter")
    click(page, "Retire")
    expect(page.get_by_role("button", name="Bring back")).to_have_count(2, timeout=0)
    press_again(page)
    assert [item.kind for item in study.retired().items] == ["rollout", "pair"]
    click(page, "Bring back")
    expect(page.get_by_role("button", name="Bring back")).to_have_count(1, timeout=0)
    click(page, "Bring back")
    wait_for(lambda: not study.retired().pairs)


def test_inviting_promoting_and_revoking(page, server):
    def roles():
        return {person.name: person.role for person in read(server, list_people)}

    def invite(name):
        page.get_by_role("textbox", name="Name").fill(name)
        click(page, "Invite")

    visit(page, "People")
    invite(" ")
    see(page, "is not a name")
    invite("Bo")
    see(page, "Send this link to Bo")
    guest = Client(page.locator("code").text_content())
    click(page, "Make researcher")
    see(page, "Make annotator")
    assert guest.http.get("/people").status_code == 200
    click(page, "Revoke")
    see(page, "No working link")
    assert guest.http.get("/people").status_code == 401
    links = len(read(server, list_links))
    for name, known in (("Owner", "owner"), ("bo", "Bo"), ("amy", "amy")):
        invite(name)
        see(page, f"{known} is in this study already")
    assert len(read(server, list_links)) == links, "a newcomer never gets someone else's account"
    click(page, "New link")
    see(page, "Send this link to Bo (researcher)")
    click(page, "owner")
    page.get_by_role("button", name="Make annotator", disabled=True).first.wait_for()
    page.get_by_role("button", name="Revoke", disabled=True).first.wait_for()
    assert roles()["owner"] == "researcher"


def test_settings_are_saved(page, server):
    visit(page, "Settings")
    page.get_by_label("Votes a pair").fill("3")
    page.get_by_label("On this share").fill("20")
    click(page, "Save overlap")
    see(page, "The overlap is saved")
    page.get_by_label("Gold pairs").fill("12.5")
    click(page, "Save checks")
    wait_for(lambda: read(server, get_rates) == (0.125, 0.03))
    page.get_by_label("Guide, in Markdown").fill("Watch the feet.")
    click(page, "Save guide")
    wait_for(lambda: read(server, get_guide) == "Watch the feet.")
    assert read(server, get_overlap)[:2] == (3, 0.2)


def test_two_researchers_at_once_lose_nothing_unseen(page, browser, server):
    study = Study(server.workspace)
    with signed_in_page(browser, server.link("second", "researcher")) as other:
        for each, side in ((page, "Left"), (other, "Right")):
            each.goto(f"{server.url}/review?labels=human&list=Disputed&pair=2")
            click(each, side, "radio")
            each.get_by_role("textbox", name="Note").fill(f"{side} is steadier")
        click(page, "Settle")
        see(page, "Pair 2 is settled")
        click(other, "Settle")
        see(other, "owner has settled pair 2 already: Left, with the note 'Left is steadier'")
        assert study.review_pair(2).ruling.name == "owner"
        click(other, "Replace their ruling")
        wait_for(lambda: study.review_pair(2).ruling.note == "Right is steadier")

        for each, text in ((page, "Mine."), (other, "Theirs.")):
            visit(each, "Settings")
            each.get_by_label("Guide, in Markdown").fill(text)
        click(page, "Save guide")
        see(page, "The guide is saved")
        click(other, "Save guide")
        see(other, "Someone else changed the guide")
        assert study.settings().guide == "Mine."
        click(other, "Save guide")
        wait_for(lambda: study.settings().guide == "Theirs.")

        see(other, "The guide is saved")
        other.locator(IDLE).wait_for()
        other.get_by_label("Guide, in Markdown").fill("Too late.")
        assert not other.evaluate(CUT_OFF)
        study.revoke("second")
        other.get_by_role("button", name="Save guide").dispatch_event("click")
        other.wait_for_function(CUT_OFF)
        assert study.settings().guide == "Theirs."
    study.unsettle(2)


def test_the_leaderboard_scores_once_and_a_cell_leads_to_its_worst_clips(page, server, cli):
    visit(page, "Leaderboard")
    see(page, "rests on scripted labels")
    page.get_by_text("No HumanScore for").wait_for(state="detached")
    assert [run.state for run in runs(server, "leaderboard")] == ["done"]
    board = json.loads(cli("leaderboard", "--json", "-w", server.workspace.root).stdout)
    for row in board["trackers"]:
        cell = page.get_by_title(f"{row['tracker']}, all families, HumanScore")
        assert cell.text_content().startswith(f"{row['overall']['humanscore']['value']:.1f}")
    click(page, "Download")
    assert json.loads(download(page, "JSON", "button").read_text()) == board
    assert "\\begin{tabular}" in download(page, "LaTeX", "button").read_text()
    page.keyboard.press("Escape")

    page.get_by_title(f"{SHAKY}, {MARKUP}, MPJPE").click()
    worst = max(table_rows(server.workspace, rollouts), key=lambda rollout: rollout.mpjpe)
    see(page, f"MPJPE {worst.mpjpe:.3f} rad")
    see(page, "Watch a costly moment")
    see_video(page)
    assert worst.content_id in page.locator("video").get_attribute("src")
    moment = page.get_by_role("radio").first
    second = float(moment.text_content().split()[0])
    moment.click()
    page.locator(f'video[src$="#t={second:g}"]').wait_for()
    click(page, "Back to the table")
    page.locator(".hs-board").wait_for()


def test_a_failed_render_is_shown_and_not_started_again(page, server):
    last = all_pairs(server.workspace)[-1]
    video_path(server.workspace, last.key).unlink(missing_ok=True)
    stored = server.workspace.clips(last)[0].path
    hidden = stored.rename(stored.with_suffix(".away"))
    try:
        visit(page, "Review")
        choose(page, "List", "Any pair")
        page.get_by_label("Pair number").fill(str(last.pair_id))
        page.keyboard.press("Enter")
        see(page, "missing or damaged")
        page.get_by_text("Show trackers").click()
        see(page, "Try again")
        assert_sound(page)
        assert sum(f"--pair={last.pair_id}" in run.arguments for run in runs(server, "render")) == 1
    finally:
        hidden.rename(stored)


def test_export_keeps_its_choices_and_says_which_files_hold_names(page, server):
    def exported(count):
        click(page, "Export")
        expect(page.get_by_role("link", name="Download", exact=True)).to_have_count(count, timeout=0)
        with download(page, "Download", "link").open(encoding="utf-8-sig") as file:
            return [row["annotator"] for row in csv.DictReader(file)]

    visit(page, "Export")
    choose(page, "Annotators", "amy")
    page.keyboard.press("Escape")
    assert exported(1) == ["amy"] * 4
    page.get_by_text("Annotators' names").click()
    choose(page, "Format", "Hugging Face")
    page.wait_for_url("**format=hf*")
    visit(page, "Quality")
    page.reload()
    visit(page, "Export")
    see(page, "Each pair's video")
    choose(page, "Format", "CSV")
    page.wait_for_url("**format=csv*")
    page.reload()
    assert len(people := exported(2)) == 4 and "amy" not in people
    assert page.locator(".hs-row b").all_text_contents() == ["Pseudonyms only", "Holds names and notes"]
    assert "names" not in page.url

    click(page, "Delete")
    expect(page.get_by_role("button", name="Delete")).to_have_count(1, timeout=0)
    press_again(page)
    page.locator(IDLE).wait_for()
    assert ["-names-" in path.name for path in (server.workspace.root / "exports").glob("pref*")] == [True]


def test_a_button_that_arrives_under_the_pointer_is_held(page, server):
    files = [server.workspace.root / "exports" / f"preferences-{name}.csv" for name in ("old", "new")]
    for file in files:
        file.touch()
    page.goto(f"{server.url}/export")
    see(page, "May hold names")
    page.evaluate(CLICK_ON_ARRIVAL)
    click(page, "Delete")
    assert page.evaluate("window.outcome") == "held"
    assert sum(file.exists() for file in files) == 1


def test_an_export_that_is_stopped_or_matches_nothing_leaves_no_file(page, server):
    folder = server.workspace.root / "exports"
    page.goto(f"{server.url}/export?format=hf")
    page.get_by_test_id("stMultiSelect").filter(has_text="Annotators").get_by_role(
        "button", name="Clear"
    ).click()
    click(page, "Export")
    see(page, "-hf.zip")
    with zipfile.ZipFile(download(page, "Download", "link")) as archive:
        assert any(name.endswith("/README.md") for name in archive.namelist())
    before = set(folder.iterdir())
    (folder / ".partial-download-killed").mkdir()
    click(page, "Export")
    click(page, "Stop")
    see(page, "The export was stopped")
    choose(page, "Annotators", "skipper")
    page.keyboard.press("Escape")
    click(page, "Export")
    see(page, "The export failed")
    assert set(folder.iterdir()) == before


def test_careless_work_is_pointed_out(page, server):
    careless = Client(server.link("careless"))
    for _ in range(10):
        careless.sync(vote(careless.sync()[0], "both_good", seconds=0.3, watched=0.05))
    page.goto(f"{server.url}/quality?labels=human")
    page.get_by_role("row").filter(has_text="careless").filter(has_text="too fast, barely watches").wait_for()


def test_a_link_to_what_is_not_there_says_so(page, server):
    page.goto(f"{server.url}/review?list=Any+pair&pair={10**30}")
    see(page, "This link asks for a pair that is not here")
