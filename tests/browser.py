"""Headless Chromium that can reach loopback alone."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.support import unavailable

HEADLESS_SHELL = "chromium-headless-shell"
"""The same engine with no window around it, which opens a profile for a fraction of the work."""
_PROGRAMS = ("chromium", "chromium-browser", "google-chrome", HEADLESS_SHELL)


@contextmanager
def chromium(*preferred):
    program = next(filter(None, map(shutil.which, (*preferred, *_PROGRAMS))), None)
    if not program:
        unavailable("no Chromium on PATH")
    quiet = [
        "--disable-gpu",
        "--disable-quic",
        "--disable-background-networking",
        "--disable-component-update",
    ]
    only_loopback = (
        "--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
    )
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=[*quiet, only_loopback])
