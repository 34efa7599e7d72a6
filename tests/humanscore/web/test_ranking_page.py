"""The leaderboard's choices, and what it does without its model, in Chromium."""

from urllib.parse import parse_qs, urlsplit

import pytest

from db.models import latest_model
from tests.humanscore.web.using import IDLE, choose, click, see, visit

pytestmark = pytest.mark.xdist_group("pages")


def test_choices_survive_a_reload_and_a_change_of_page(page, server):
    visit(page, "Leaderboard")
    usual = page.url
    click(page, "Options")
    choose(page, "Protocol", "released")
    see(page, "released protocol")
    choose(page, "Motions", "Motions that the model never saw")
    see(page, "unseen motion")
    page.keyboard.press("Escape")
    page.get_by_title("steady, all families, Succ").click()
    page.locator(".hs-choices button").nth(1).click()
    page.wait_for_url("*/**clip=1**")
    wanted = {"protocol": "released", "motions": "unseen", "tracker": "steady", "metric": "succ"}
    query = {name: values[0] for name, values in parse_qs(urlsplit(page.url).query).items()}
    assert query.items() >= (wanted | {"model": latest_model(server.workspace).stem}).items()
    for leave in (page.reload, lambda: (visit(page, "Progress"), visit(page, "Leaderboard"))):
        leave()
        see(page, "Worst clips of steady in all families, by Succ")
        see(page, "The released protocol, robot g1")
        see(page, "unseen motion")
        assert page.locator(".hs-choices button").nth(1).get_attribute("aria-current") == "true"
    click(page, "Back to the table")
    page.locator(f"{IDLE} .hs-board").wait_for()
    click(page, "Options")
    assert page.get_by_role("combobox", name="Protocol").input_value() == "released"
    choose(page, "Protocol", "paper")
    see(page, "paper protocol")
    choose(page, "Motions", "All motions")
    see(page, "all 12 motions")
    page.keyboard.press("Escape")
    assert urlsplit(page.url).path == urlsplit(usual).path


def test_a_missing_model_file_leaves_the_rest_of_the_table(page, server):
    model = latest_model(server.workspace)
    hidden = model.rename(model.with_suffix(".away"))
    try:
        visit(page, "Progress")
        visit(page, "Leaderboard")
        see(page, f"HumanScore is missing, since {model.name} is")
        assert page.get_by_title("steady, all families, Succ").text_content().startswith("100.0")
    finally:
        hidden.rename(model)
