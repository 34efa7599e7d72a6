"""How long each page of a study takes in Chromium, for scale.py."""

import time
from statistics import median

from humanscore.web.pages import PAGES
from tests.browser import chromium
from tests.labelling import all_pairs, label_pairs
from tests.serving import PATIENCE, PLAYER, serving, signed_in_page

VISITS = 3
_IDLE = '[data-testid="stApp"][data-test-script-state="notRunning"]'


def time_pages(study):
    """Seconds from a click on each page's link until it is drawn: at first, and the median afterwards.

    A new label arrives before every visit.
    """
    drawn = {page.title: f'{_IDLE} .hs-heading h1:text-is("{page.title}")' for page in PAGES}
    drawn["Label"] = f'{PLAYER}[data-state="ready"]'
    seconds = {title: [] for title in drawn}
    arriving = iter([pair.pair_id for pair in all_pairs(study)[-len(drawn) * (VISITS + 1) :]])
    with chromium() as browser, serving(study) as server, signed_in_page(browser, server.owner_link) as page:
        page.locator(drawn["Label"]).wait_for()
        for _ in range(VISITS + 1):
            for title, selector in drawn.items():
                label_pairs(study, {next(arriving): "a"}, annotator=f"script-{time.time()}")
                began = time.perf_counter()
                page.get_by_role("link", name=title).first.dispatch_event("click")
                while not page.locator(selector).count():  # Playwright's own waiting looks ever less often.
                    assert time.perf_counter() - began < PATIENCE, title
                    time.sleep(0.02)
                seconds[title].append(time.perf_counter() - began)
    return {title: (first, median(warm)) for title, (first, *warm) in seconds.items()}
