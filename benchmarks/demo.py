"""From `humanscore demo` until the first pair plays in Chromium: with nothing cached, and then again."""

import os
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from humanscore.jobs.runs import command
from tests.browser import chromium
from tests.serving import Server, signed_in_page, wait_until

TARGETS = {"first run": 90, "second run": 10}

with TemporaryDirectory() as folder, chromium() as browser:
    caches = {name: str(Path(folder, name)) for name in ("XDG_CACHE_HOME", "NUMBA_CACHE_DIR")}
    demo = command("demo", "--no-open", "--port", 0, "--min-watch", 0.02)
    for name, target in TARGETS.items():
        began = time.perf_counter()
        with (
            Server(None, demo, cwd=folder, env=os.environ | caches) as server,
            signed_in_page(browser, server.owner_link) as page,
        ):
            wait_until(page, state="ready")  # With so short a wait, this is once a frame has played.
            print(f"{name}: {time.perf_counter() - began:.1f} s, target {target} s")
