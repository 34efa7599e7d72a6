"""Using the researcher pages in Chromium."""

from pathlib import Path

from humanscore.jobs.runs import recent_runs

MARKUP = "*a* <img src=x> ![b](x) :red[c] $d$ :material/home:"
SHAKY = f"shaky {MARKUP}"
IDLE = '[data-testid="stApp"][data-test-script-state="notRunning"]'


def assert_sound(page):
    page.locator(IDLE).wait_for()
    unwanted = '[data-testid="stException"], [data-testid="stMain"] :is(img, em, .katex)'
    assert not page.locator(unwanted).count()


def visit(page, title):
    page.get_by_test_id("stTopNavLink").filter(has_text=title).first.click()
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
    return recent_runs(server.workspace, command)


def press_again(page):
    """Click where the pointer is, as the late second half of a double click does."""
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
