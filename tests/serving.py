"""Running the real app on loopback, and being its user over HTTP or in Chromium."""

import re
import secrets
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import psutil

from annotate import addresses, people
from tests.support import command, kill_tree

PATIENCE = 90
"""Seconds to wait for any state. Only a failing test waits that long."""
PLAYER = '[data-testid="player"]'


def wait_for(condition, what="the condition"):
    """Poll until `condition()` is true, and return its value."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return value


class Server:
    """A process that prints the owner's link, as `serve`, `demo` and `streamlit run app.py` do."""

    def __init__(self, workspace, arguments, **process_options):
        self.workspace, self._arguments, self._options = workspace, arguments, process_options
        self._folder = tempfile.TemporaryDirectory()
        self._log = Path(self._folder.name) / "log"
        self.start()

    def start(self, *more_arguments):
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [*self._arguments, *more_arguments],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                **self._options,
            )
        try:
            self.owner_link, self.url = wait_for(self._printed_link, "the owner's link").group(0, 1)
        except BaseException:
            self.kill()
            raise
        self.port = int(self.url.rpartition(":")[2])

    def _printed_link(self):
        assert self.process.poll() is None, self.output
        return re.search(r"^(http://\S+)/signin/\w+(?=\n)", self.output, re.MULTILINE)

    @property
    def output(self):
        return self._log.read_text()

    def kill(self):
        """End it and its children at once, as a power cut would."""
        if self.process.poll() is None:
            kill_tree(psutil.Process(self.process.pid))
        self.process.wait()

    def restart(self):
        """Kill it if it runs, and start it again on the same port."""
        self.kill()
        self.start("--port", str(self.port))

    def link(self, name, role=None):
        """A new sign-in link."""
        with self.workspace.write() as connection:
            return addresses.sign_in_link(self.url, people.invite(connection, name, role))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        self._folder.cleanup()


def serving(workspace, *options, render=False, min_watch=0):
    """`with serving(workspace) as server:` runs `humanscore serve` on a free port."""
    options += ("--render" if render else "--no-render",)
    options += () if min_watch is None else ("--min-watch", min_watch)
    return Server(workspace, command("serve", "-w", workspace.root, "--port", 0, *options))


def serving_eagerly(workspace):
    """As `serving`, with background work at the usual priority, so that a busy machine cannot starve it."""
    start = "import humanscore.jobs.runs as r; r.LONG_WORK = r.SHORT_WORK = 0; import humanscore.__main__"
    options = "-w", str(workspace.root), "--port", "0", "--no-render", "--min-watch", "0"
    return Server(workspace, [sys.executable, "-P", "-c", start, "serve", *options])


class Client:
    """A signed-in person who talks to the routes as the player does. `http` makes any other request."""

    def __init__(self, link, http=None):
        self.http = http or httpx.Client(
            base_url=link.partition(addresses.SIGN_IN)[0], timeout=PATIENCE, trust_env=False, verify=False
        )
        assert self.http.get(link, follow_redirects=False).status_code == 303
        self.seat = self.http.get("/desk/progress").json()["seat"]

    def post(self, answer=None, **options):
        return self.http.post("/desk/sync", json={"seat": self.seat, "answer": answer}, **options)

    def sync(self, answer=None):
        """Send an answer, or none, and return the open tasks."""
        self.view = self.post(answer).raise_for_status().json()
        return [task for task in self.view["tasks"] if task["state"] == "open"]


def vote(task, choice="left", **fields):
    """A new vote on a task, to hand to `Client.sync`."""
    fixed = {"do": "vote", "task": task["id"], "label": secrets.token_hex(16), "choice": choice}
    return fixed | {"replaces": task.get("label"), "seconds": 1.0, "watched": 1.0} | fields


@contextmanager
def signed_in_page(browser, link, **context_options):
    """A page in a fresh browser profile that has followed the link. Any script error fails the test."""
    context = browser.new_context(**{"viewport": {"width": 1366, "height": 768}} | context_options)
    context.set_default_timeout(PATIENCE * 1000)
    errors = []
    context.on("weberror", lambda event: errors.append(event.error))
    try:
        page = context.new_page()
        page.goto(link)
        yield page
        assert not errors, errors
    finally:
        context.close()


def wait_until(page, **data):
    """Wait until the player's data attributes have these values, and return its task's id."""
    selector = PLAYER + "".join(f'[data-{name}="{value}"]' for name, value in data.items())
    try:
        return page.locator(selector).get_attribute("data-task")
    except Exception as error:
        error.add_note(
            f"It has {page.locator(PLAYER).evaluate_all('all => all.map((p) => ({...p.dataset}))')}"
        )
        raise


def label_in_browser(page, key="1"):
    """Wait until a vote would count, press its key, and wait until it is saved. Return the task's id."""
    task = wait_until(page, state="ready")
    page.keyboard.press(key)
    page.locator(f'{PLAYER}[data-unsent="0"]:not([data-task="{task}"])').wait_for()
    return task
