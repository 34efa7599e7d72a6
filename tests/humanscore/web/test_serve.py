"""The two ways to start the app."""

import os
import signal
import subprocess
import sys
import tomllib
from pathlib import Path

import psutil
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

from db.location import DEFAULT_HOST
from humanscore.web.assembly import STREAMLIT_OPTIONS
from humanscore.web.pages import PAGES
from tests.annotate.browsing import numbered_study, press
from tests.annotate.desk_support import standing
from tests.serving import PLAYER, Server, label_in_browser, serving, signed_in_page, wait_until

REPOSITORY = Path(__file__).parents[3]
# Runs in the server, where it reports and stops any outgoing connection, and any import of torch.
TRIPWIRE = """
import sys

def watch(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo") or (event == "import" and arguments[0] == "torch"):
        print("TRIPPED", event, arguments[:2], flush=True)
        raise OSError("not allowed")

sys.addaudithook(watch)
from streamlit.web.cli import main
main(prog_name="streamlit")
"""


def clean_environment(home, **more):
    kept = {name: value for name, value in os.environ.items() if not name.startswith("STREAMLIT_")}
    return kept | {"HOME": str(home)} | more


def test_streamlit_run_is_as_safe_from_any_folder(browser, tmp_path):
    study, frames = numbered_study(tmp_path, motions=1), []
    arguments = [sys.executable, "-c", TRIPWIRE, "run", REPOSITORY / "app.py", "--server.port", "0"]
    environment = clean_environment(tmp_path, HUMANSCORE_WORKSPACE=str(study.root))
    with (
        Server(study, arguments, cwd=tmp_path, env=environment) as server,
        signed_in_page(browser, "about:blank") as page,
    ):
        page.on("websocket", lambda stream: stream.on("framereceived", lambda frame: frames.append(frame)))
        page.goto(server.owner_link)
        label_in_browser(page)
        sockets = psutil.Process(server.process.pid).net_connections()
        assert [found.laddr.ip for found in sockets if found.status == "LISTEN"] == ["127.0.0.1"]
        assert len(server.output.splitlines()) < 10
        assert not any(
            word in server.output for word in ("TRIPPED", "Email", "usage statistics", "Traceback")
        )
    sessions = [message for message in map(ForwardMsg.FromString, frames) if message.HasField("new_session")]
    assert {message.new_session.config.gather_usage_stats for message in sessions} == {False}
    assert [label.name for label in standing(study)] == ["owner"]


def test_the_config_file_agrees_with_the_options_that_serve_sets():
    sections = tomllib.loads((REPOSITORY / ".streamlit/config.toml").read_text())
    stated = {
        f"{section}.{name}": value for section, values in sections.items() for name, value in values.items()
    }
    assert stated["server.address"] == DEFAULT_HOST
    assert stated["client.showErrorDetails"] == "none"
    assert stated | STREAMLIT_OPTIONS == STREAMLIT_OPTIONS | stated


def test_app_py_away_from_its_config_file_refuses_to_start(tmp_path):
    arguments = [sys.executable, "-c", (REPOSITORY / "app.py").read_text()]
    result = subprocess.run(
        arguments, cwd=tmp_path, env=clean_environment(tmp_path), capture_output=True, text=True
    )
    assert result.returncode == 1 and "Traceback" not in result.stderr
    assert "would listen on every interface" in result.stderr


def test_two_studies_on_one_host_keep_their_own_people_and_pages(browser, tmp_path, cli):
    one, two = numbered_study(tmp_path / "one", motions=1), numbered_study(tmp_path / "two", motions=1)
    with serving(one) as first, serving(two) as second, signed_in_page(browser, first.owner_link) as page:
        wait_until(page, state="ready")
        page.goto(cli("invite", "ann", "-w", two.root).stdout.splitlines()[-1])
        label_in_browser(page)
        assert page.get_by_test_id("stTopNavLink").count() == 0
        for researchers_page in PAGES:
            assert page.request.get(f"{second.url}/{researchers_page.url_path}").status == 403

        page.goto(first.url)
        wait_until(page, state="ready")
        assert page.locator(".name").inner_text() == "owner"
        page.get_by_role("link", name=PAGES[0].title).click()
        page.locator(PLAYER).wait_for(state="detached")
        press(page, "3")
        page.get_by_test_id("stTopNavLink").first.click()
        label_in_browser(page, "4")
        assert [(label.name, label.verdict) for label in standing(one)] == [("owner", "both_bad")]
        assert [label.name for label in standing(two)] == ["ann"]

        first.process.send_signal(signal.SIGINT)
        assert first.process.wait() == 0
        assert "Traceback" not in first.output
