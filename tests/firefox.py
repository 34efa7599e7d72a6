"""Headless Firefox, driven over WebDriver BiDi. It looks up no host name, so it reaches loopback alone."""

import json
import re
import shutil
import subprocess
from contextlib import contextmanager
from itertools import count

import psutil
from websockets.sync.client import connect

from tests.serving import PATIENCE, wait_for
from tests.support import kill_tree, unavailable


class Firefox:
    """One tab."""

    def __init__(self, socket):
        self._socket, self._ids = socket, count()
        self._call("session.new", capabilities={})
        self._tab = self._call("browsingContext.getTree")["contexts"][0]["context"]

    def goto(self, url):
        self._call("browsingContext.navigate", context=self._tab, url=url, wait="complete")

    def evaluate(self, expression):
        """The value of an expression, through JSON."""
        target, text = {"context": self._tab}, f"JSON.stringify(({expression}) ?? null)"
        result = self._call("script.evaluate", expression=text, target=target, awaitPromise=False)
        assert result["type"] == "success", result
        return json.loads(result["result"]["value"])

    def press(self, keys):
        """Type each character as a real key press."""
        actions = [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")]
        keyboard = {"type": "key", "id": "keyboard", "actions": actions}
        self._call("input.performActions", context=self._tab, actions=[keyboard])

    def _call(self, method, **params):
        self._socket.send(json.dumps({"id": next(self._ids), "method": method, "params": params}))
        reply = json.loads(self._socket.recv(PATIENCE))
        assert reply["type"] == "success", reply
        return reply["result"]


@contextmanager
def firefox(folder):
    """Firefox with a new profile in `folder`."""
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if not program:
        unavailable("no Firefox on PATH")
    folder.mkdir()
    (folder / "user.js").write_text('user_pref("network.dns.disabled", true);')
    log = folder / "log"
    with log.open("w") as out:
        arguments = [program, "--headless", "--profile", folder, "--remote-debugging-port", "0"]
        process = subprocess.Popen(arguments, stdout=out, stderr=out, env={"HOME": str(folder)})
    try:
        address = wait_for(lambda: re.search(r"ws://127\.0\.0\.1:\d+(?=\s)", log.read_text()), "Firefox")[0]
        with connect(f"{address}/session", proxy=None) as socket:
            yield Firefox(socket)
    finally:
        kill_tree(psutil.Process(process.pid))
        process.wait()
