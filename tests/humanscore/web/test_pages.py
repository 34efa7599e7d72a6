"""The researcher pages, used in Chromium on one server."""

import csv
import json
import zipfile
from contextlib import closing
from pathlib import Path

import psutil
import pytest
from sqlalchemy import update

from annotate.people import list_links, list_people
from annotate.settings import get_guide, get_rates
from db.label_tables import labels, pairs
from db.models import list_models, report_path
from db.overlap import get_overlap
from db.tables import motions, rollouts
from db.workspace import Workspace
from humanscore.jobs.runs import recent_runs
from humanscore.study.reports import load_report, write_json
from humanscore.study.videos import video_path
from humanscore.web.pages import PAGES
from tests.annotate.desk_support import add_numbered_videos
from tests.labelling import all_pairs, label_pairs, prefer, table_rows
from tests.serving import Client, serving, signed_in_page, wait_for
from tests.support import make_study

pytestmark = pytest.mark.xdist_group("pages")

MARKUP = "*a* <img src=x> ![b](x) :red[c] $d$ :material/home:"
SHAKY = f"shaky {MARKUP}"
IDLE = '[data-testid="stApp"][data-test-script-state="notRunning"]'


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Scripted labels, a tiny model that has scored nothing, two disputes, and markup in names."""
    from humanscore.study.training import train_model
    from rollouts.utils.parallel import THIS_PROCESS

    workspace = make_study(tmp_path_factory.mktemp("pages"), pairs=33, motions=12, families=["Daily"])
    with workspace.write() as connection:
        connection.execute(update(rollouts).where(rollouts.c.tracker == "shaky").values(tracker=SHAKY))
        connection.execute(update(motions).values(family=MARKUP, name=motions.c.name + MARKUP))
    add_numbered_videos(workspace)
    prefer(workspace, ["steady", "wobbly", SHAKY], annotator="script")
    tiny = {"members": 1, "epochs": 2, "min_steps": 2}
    train_model(workspace, labels="scripted", overrides=tiny, workers=THIS_PROCESS)
    label_pairs(workspace, {1: "a", 2: "a", 3: "a", 4: "b"}, "amy", "human")
    label_pairs(workspace, {1: "b", 2: "both_bad", 3: "a", 4: "b"}, MARKUP, "human")
    with closing(workspace), serving(workspace) as running:
        yield running
        assert "Traceback" not in running.output
        assert not any("libtorch" in part.path for part in psutil.Process(running.process.pid).memory_maps())


@pytest.fixture(scope="module")
def tab(browser, server):
    with signed_in_page(browser, server.owner_link) as page:
        asked = []
        page.on("request", lambda request: asked.append(request.url))
        yield page
        assert [url for url in asked if not url.startswith((server.url, "blob:", "data:"))] == []


@pytest.fixture
def page(tab):
    yield tab
    assert_sound(tab)


def assert_sound(page):
    page.locator(IDLE).wait_for()
    unwanted = '[data-testid="stException"], [data-testid="stMain"] :is(img, em, .katex)'
    assert not page.locator(unwanted).count()


def visit(page, title):
    page.get_by_role("link", name=title).click()
    page.locator(f'{IDLE} .hs-heading h1:text-is("{title}")').wait_for()


def see(page, text):
    page.get_by_text(text).first.wait_for()


def click(page, name, role="button"):
    page.get_by_role(role, name=name).first.click()


def choose(page, label, option):
    page.get_by_role("combobox", name=label).click()
    click(page, option, "option")


def see_video(page):
    page.wait_for_function("document.querySelector('video')?.currentTime > 0")


def download(page, name, role):
    with page.expect_download() as started:
        click(page, name, role)
    return Path(started.value.path())


def read(server, query):
    with server.workspace.read() as connection:
        return query(connection)


def runs(server, command):
    return [run for run in recent_runs(server.workspace) if run.arguments[0] == command]


def test_every_page_is_graceful_in_an_empty_study(browser, tmp_path):
    words = ["no pairs yet", "Nobody has voted", "no pair in this list", "Training needs labels"]
    words += ["No rollouts to rank", "no labels to export", "(you)", "Save guide"]
    workspace = Workspace(tmp_path / "empty", create=True)
    with closing(workspace), serving(workspace) as empty, signed_in_page(browser, empty.owner_link) as page:
        for each, expected in zip(PAGES, words, strict=True):
            visit(page, each.title)
            see(page, expected)
            assert_sound(page)
        visit(page, "Progress")
        click(page, "Add pairs")
        see(page, "Nothing to pair")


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
    assert page.locator("figcaption span").all_text_contents() == ["Left", "Right"]
    click(page, "Right", "radio")
    page.get_by_role("textbox", name="Note").fill(MARKUP)
    page.get_by_text("Gold", exact=True).click()
    page.get_by_role("button", name="Settle").dblclick()
    page.locator('[data-pair="2"]').wait_for()
    assert rulings() == [(1, "b", MARKUP)]
    assert [pair.id for pair in table_rows(server.workspace, pairs) if pair.gold] == [1]
    choose(page, "List", "Notes")
    page.get_by_role("row").filter(has_text="Human ruling").filter(has_text=MARKUP).wait_for()
    click(page, "Withdraw")
    see(page, "no pair in this list")
    assert rulings() == []


def test_a_skip_is_shown_with_its_reason(page, server):
    annotator = Client(server.link("skipper"))
    annotator.sync({"do": "skip", "task": annotator.sync()[0]["id"], "reason": "view", "note": "too dark"})
    visit(page, "Review")
    choose(page, "List", "Skipped")
    page.get_by_role("row").filter(has_text="cannot see enough").filter(has_text="too dark").wait_for()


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
    invite("Owner")
    see(page, "owner is a researcher here")
    assert len(read(server, list_links)) == links, "an annotator of the same name gets no researcher's link"
    page.get_by_role("combobox", name="Role").click()
    page.get_by_role("option", name="Researcher").click()
    invite("OWNER")
    see(page, "Send this link to owner")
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
    assert read(server, get_overlap) == (3, 0.2)


def test_reports_mistakes_and_ablations(page, server, cli):
    report, pair = load_report(server.workspace), all_pairs(server.workspace)[0]
    fields = ("pair_id", "key", "motion", "family", "start_frame", "end_frame", "tracker_a", "tracker_b")
    mistake = {name: getattr(pair, name) for name in fields} | {"label": "b", "confidence": 0.9}
    write_json(report_path(server.workspace, report.model), report.to_json() | {"mistakes": [mistake]})
    visit(page, "Training")
    for text in (report.verdict, *report.notes, "Calibration", f"{SHAKY} / steady"):
        see(page, text)
    click(page, "Mistakes", "tab")
    see(page, f"{pair.tracker_b}: preferred by the scripted labels")
    see_video(page)
    arguments = ["ablate", f"--model={report['model']}", "--no-retrain"]
    click(page, "Ablations", "tab")
    page.get_by_text("Also train with").click()
    click(page, "Run ablations")
    click(page, "Stop")
    assert runs(server, "ablate")[0].arguments == arguments
    cli(*arguments, "-w", server.workspace.root)
    see(page, "was stopped")
    click(page, "Compare", "tab")
    page.get_by_role("row").filter(has_text=report["model"]).filter(has_text="scripted").wait_for()
    click(page, "Ablations", "tab")
    see(page, "Signals zeroed after training")
    see(page, "signals: no contact")


def test_a_run_outlives_its_page_and_can_be_stopped(page, server):
    visit(page, "Training")
    click(page, "Train", "tab")
    choose(page, "Labels", "Scripted labels")
    page.get_by_text("More options").click()
    page.get_by_role("textbox", name="Settings").fill("min_steps=100000 max_steps=0 patience=0")
    click(page, "Start training")
    see(page, "Training has run for")
    page.reload()
    see(page, "--labels=scripted")
    click(page, "Stop")
    see(page, "Training was stopped")
    assert [run.state for run in runs(server, "train")] == ["interrupted"]
    assert len(list_models(server.workspace)) == 1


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


def test_exports_download(page):
    visit(page, "Export")
    choose(page, "Annotators", "amy")
    page.keyboard.press("Escape")
    click(page, "Export")
    with download(page, "Download", "link").open(encoding="utf-8-sig") as file:
        assert [(row["annotator"], row["origin"]) for row in csv.DictReader(file)] == [("amy", "human")] * 4
    click(page, "Delete")
    see(page, "Exports appear here")
    choose(page, "Format", "Hugging Face")
    see(page, "Each pair's video")
    click(page, "Export")
    see(page, "-hf.zip")
    with zipfile.ZipFile(download(page, "Download", "link")) as archive:
        assert any(name.endswith("/README.md") for name in archive.namelist())
