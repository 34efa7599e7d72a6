"""The app as docs/deployment.md sets it up: behind nginx with HTTPS, and as two servers on PostgreSQL."""

import re
import shutil
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import httpx
import pytest

from humanscore import HumanScoreError, Study
from tests.annotate.browsing import numbered_study
from tests.annotate.desk_support import standing, without_checks
from tests.humanscore.web.using import click, download, see, see_video, visit
from tests.serving import Client, Server, label_in_browser, serving, signed_in_page, vote, wait_for
from tests.support import SOAK, command, make_study, unavailable

GUIDE = (Path(__file__).parents[2] / "docs/deployment.md").read_text()


class ProxiedServer(Server):
    def _printed_link(self):
        assert self.process.poll() is None, self.output
        return re.search(r"^(https://\S+)/signin/\w+(?=\n)", self.output, re.MULTILINE)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def nginx(folder, port, upstream):
    """nginx with the guide's own `server` block, on loopback and with a certificate of its own."""
    if not (program := shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")):
        unavailable("no nginx on PATH")
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", "labels.test.key"]
    request = ["openssl", "req", "-x509", *key, "-subj", "/CN=labels.test", "-out", "labels.test.pem"]
    subprocess.run(request, cwd=folder, check=True, capture_output=True)
    block = re.search(r"```nginx\n(.*?)```", GUIDE, re.DOTALL)[1].replace("labels.example.org", "labels.test")
    block = re.sub(r"/etc/ssl(/private)?", str(folder), block)
    block = block.replace("listen 443", f"listen 127.0.0.1:{port}").replace(":8501", f":{upstream}")
    scratch = "".join(
        f"{kind}_temp_path {folder};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    settings = f"daemon off; master_process off; pid {folder}/pid; events {{}} http {{ {scratch} {block} }}"
    (folder / "nginx.conf").write_text(settings)
    with subprocess.Popen([program, "-c", folder / "nginx.conf", "-e", folder / "errors"]) as process:
        try:
            wait_for(lambda: (folder / "pid").exists() or process.poll() is not None)
            assert process.poll() is None, (folder / "errors").read_text()
            yield
        finally:
            process.kill()


def test_labelling_and_the_pages_work_through_nginx_with_https(browser, tmp_path):
    study, port, upstream = numbered_study(tmp_path, motions=1), free_port(), free_port()
    options = ("--port", upstream, "--url", f"https://labels.test:{port}", "--min-watch", 0, "--no-render")
    with (
        closing(study),
        nginx(tmp_path, port, upstream),
        ProxiedServer(study, command("serve", "-w", study.root, *options)) as server,
        signed_in_page(browser, server.owner_link, ignore_https_errors=True) as page,
    ):
        label_in_browser(page)
        assert [label.name for label in standing(study)] == ["owner"]
        assert {
            (c["secure"], c["httpOnly"]) for c in page.context.cookies() if "humanscore" in c["name"]
        } == {(True, True)}
        page.goto(f"{server.url}/review?list=Any+pair&pair=1")
        see_video(page)
        visit(page, "People")
        click(page, "New link")
        assert page.locator("code").text_content().startswith(f"{server.url}/signin/")
        visit(page, "Rollouts")
        large = {"name": "large.npz", "mimeType": "application/octet-stream", "buffer": bytes(3_000_000)}
        page.locator("input[type=file]").set_input_files(large)
        see(page, "1 file chosen")
        (study.root / "exports").mkdir()
        (study.root / "exports" / "preferences-x.csv").write_text("whole")
        visit(page, "Export")
        assert download(page, "Download", "link").read_text() == "whole"
        assert "Traceback" not in server.output


@pytest.mark.soak
def test_two_servers_share_a_study_on_postgresql(tmp_path, postgres_url):
    workspace = without_checks(make_study(tmp_path, url=postgres_url, motions=60 if SOAK else 4), overlap=2)
    study = Study(workspace)
    with closing(workspace), serving(workspace) as one, serving(workspace) as two:

        def work(number):
            """Each vote goes to one server, and is then sent again to the other, as after a lost reply."""
            link = one.link(f"person {number}")
            here, there = Client(link), Client(link.replace(one.url, two.url))
            while held := here.sync():
                here.sync(answer := vote(held[0]))
                there.sync(answer)
                here, there = there, here

        def settle(name, verdict):
            study.invite(name, role="researcher")
            try:
                study.settle(1, verdict, by=name)
            except HumanScoreError as error:
                return str(error)

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(work, range(4)))
            votes = standing(workspace)
            assert sorted(label.pair_id for label in votes) == sorted(
                [*range(1, study.status().pairs + 1)] * 2
            )
            refusals = list(filter(None, pool.map(settle, ["first", "second"], "ab")))
        assert len(refusals) == 1 and "has settled pair 1 already" in refusals[0]

        owners = Client(one.owner_link), Client(two.owner_link)
        assert Client(one.owner_link.replace(one.url, two.url)), "either server takes either link"
        old_link = one.owner_link
        one.restart()
        assert [owner.http.get("/people").status_code for owner in owners] == [200, 200]
        links = (old_link, one.owner_link, two.owner_link)
        assert [httpx.get(link, trust_env=False).status_code for link in links] == [401, 303, 303]
        study.revoke("owner")
        assert [owner.http.get("/people").status_code for owner in owners] == [401, 401]
