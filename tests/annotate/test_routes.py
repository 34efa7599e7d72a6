"""The guard and the routes of a real server, over HTTP."""

import socket

import httpx
import psutil
import pytest
from streamlit.proto.BackMsg_pb2 import BackMsg
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from annotate import people, queue
from annotate.assets import PLAYER
from annotate.settings import set_guide
from humanscore import Study
from humanscore.study.videos import render_settings, video_path
from humanscore.web.files import exports_folder, file_url
from tests.annotate.desk_support import change, standing
from tests.labelling import all_pairs
from tests.serving import PATIENCE, Client, vote

pytestmark = pytest.mark.xdist_group("routes")
NEIGHBOUR = "http://localhost:1"
"""Another site on the same computer, which Streamlit alone would let in."""


@pytest.fixture
def ann(server, name):
    return Client(server.link(name))


@pytest.fixture
def stranger(server):
    with httpx.Client(base_url=server.url, trust_env=False, timeout=PATIENCE) as client:
        yield client


def stream(server, client, origin=None):
    cookie = "; ".join(f"{name}={value}" for name, value in client.cookies.items())
    address = f"ws://127.0.0.1:{server.port}/_stcore/stream"
    headers = {"Cookie": cookie, "Origin": origin or server.url}
    return connect(address, additional_headers=headers, proxy=None, open_timeout=PATIENCE)


def test_the_server_listens_on_loopback_alone(server):
    sockets = psutil.Process(server.process.pid).net_connections()
    assert [found.laddr.ip for found in sockets if found.status == "LISTEN"] == ["127.0.0.1"]


def test_nothing_but_the_health_check_answers_a_stranger(server, ann, stranger):
    paths = ["/", "/label", "/desk/guide", "/desk/history", "/desk/player/player.js", "/_stcore/metrics"]
    for path in [*paths, f"/desk/video/{ann.sync()[0]['id']}", "/files/videos/x", "/signin/", "/signin/0"]:
        assert stranger.get(path).status_code == 401, path
    assert stranger.post("/desk/sync", json={"seat": ann.seat}).status_code == 401
    assert "Sign in with your link" in stranger.get("/", headers={"Accept": "text/html"}).text
    assert stranger.get("/_stcore/health").status_code == 200
    with pytest.raises(InvalidStatus):
        stream(server, stranger)


def test_the_players_files_come_whole_until_a_link_is_revoked(server):
    reader, path = Client(server.link("reader")).http, "/desk/player/player.js"
    for encoding in ("gzip", "identity"):
        response = reader.get(path, headers={"Accept-Encoding": encoding})
        assert response.content == (PLAYER / "player.js").read_bytes()
        assert response.headers.get("content-encoding", "identity") == encoding
    Study(server.workspace).revoke("reader")
    assert [reader.get(each).status_code for each in ("/desk/guide", path)] == [401, 401]


def test_a_preview_does_not_use_up_a_link_and_its_cookie_is_out_of_scripts_reach(server, stranger):
    link = server.link("previewed")
    stranger.head(link)
    cookie = stranger.get(link).headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie and "Secure" not in cookie
    assert link.rpartition("/")[2] not in cookie
    assert "Secure" in stranger.get(link, headers={"X-Forwarded-Proto": "https"}).headers["set-cookie"]
    assert Client(link).sync()


def test_other_sites_can_neither_write_nor_open_the_stream(server, ann):
    answer = vote(ann.sync()[0])
    for origin in (NEIGHBOUR, "null"):
        assert ann.post(answer, headers={"Origin": origin}).status_code == 403
    assert ann.post(answer, headers={"Content-Type": "text/plain"}).status_code == 415
    with pytest.raises(InvalidStatus):
        stream(server, ann.http, NEIGHBOUR)
    assert ann.sync()[0]["id"] == answer["task"]
    assert ann.post(answer, headers={"Origin": server.url}).json()["labelled"] == 1
    assert standing(server.workspace)[-1].render_settings == render_settings(server.workspace)
    assert ann.http.get("/").headers["x-frame-options"] == "SAMEORIGIN"


def test_a_proxy_that_passes_the_host_on_is_the_same_site(server, stranger):
    front = {"Host": "labels.test", "X-Forwarded-Proto": "https"}
    cookie = stranger.get(server.link("remote"), headers=front).headers["set-cookie"].partition(";")[0]
    front |= {"Cookie": cookie, "Origin": "https://labels.test"}
    seat = stranger.get("/desk/progress", headers=front).json()["seat"]
    assert len(stranger.post("/desk/sync", json={"seat": seat}, headers=front).json()["tasks"]) == 3


def test_files_are_for_researchers_and_only_from_their_two_folders(server, ann):
    workspace, owner = server.workspace, Client(server.owner_link).http
    export = exports_folder(workspace) / "my labels #1.csv"
    export.parent.mkdir()
    export.write_text("a,b")
    video = video_path(workspace, all_pairs(workspace)[0].key)
    assert owner.get(file_url(workspace, video)).content == video.read_bytes()
    download = owner.get(file_url(workspace, export))
    assert download.text == "a,b" and download.headers["content-disposition"].startswith("attachment")
    for name in ("..%2Fhumanscore.db", f"{workspace.root}/humanscore.db", "%00", "", "x" * 5000):
        assert owner.get(f"/files/exports/{name}").status_code in (400, 404)
    for path in (file_url(workspace, video), file_url(workspace, export), "/_stcore/metrics", "/media/x"):
        assert ann.http.get(path).status_code == 403
    assert ann.http.get("/desk/player/..%2Fguard.py").status_code in (400, 404)


def test_a_video_has_an_address_for_each_task_and_answers_a_range(server, ann):
    task, other = ann.sync()[0], Client(server.link("other"))
    whole = ann.http.get(f"/desk/video/{task['id']}")
    part = ann.http.get(f"/desk/video/{task['id']}", headers={"Range": "bytes=4-99"})
    assert (part.status_code, part.content) == (206, whole.content[4:100])
    assert whole.headers["content-type"] == "video/mp4"
    assert other.sync()[0]["id"] != task["id"]
    assert other.http.get(f"/desk/video/{task['id']}").status_code == 404


def test_a_missing_video_of_an_old_answer_is_asked_of_the_renderer(server, ann):
    while held := ann.sync():
        ann.sync(vote(last := held[0]))
    pair = all_pairs(server.workspace)[-1]
    path = video_path(server.workspace, pair.key)
    whole = path.read_bytes()
    assert pair.pair_id not in change(server.workspace, queue.upcoming, 2)
    path.write_bytes(whole[:-1])
    assert ann.http.get(f"/desk/video/{last['id']}").status_code == 202
    assert pair.pair_id in change(server.workspace, queue.upcoming, 2)
    path.write_bytes(whole)


def test_bad_requests_are_refused_in_plain_words_and_store_nothing(ann):
    task = ann.sync()[0]
    wrong = [
        {"choice": "similar"},
        {"seconds": -1},
        {"seconds": 1e308},
        {"replaces": "x"},
        {"watched": 2},
        {"label": "x"},
        {"note": "x" * 1001},
        {"do": 1},
    ]
    for fields in wrong:
        assert ann.post(vote(task) | fields).json() == {
            "refusal": "The request is malformed. Reload the page."
        }
    as_json = {"Content-Type": "application/json"}
    assert ann.http.post("/desk/sync", content=b"\xff{", headers=as_json).status_code == 400
    assert ann.http.post("/desk/sync", content=b" " * 20_000, headers=as_json).status_code == 413
    assert ann.post(vote({"id": "0" * 32})).status_code == 404
    for path in ("/desk/history?before=x", f"/desk/history?before={10**30}", "/desk/video/%00"):
        assert ann.http.get(path).status_code == 400
    assert ann.sync()[0] == task


def test_a_page_left_open_cannot_vote_as_whoever_signed_in_since(server, ann):
    answer = vote(ann.sync()[0])
    ann.http.get(server.link("next to sit down"))
    assert ann.post(answer).status_code == 401


def test_a_new_role_or_a_revocation_takes_effect_at_once_on_open_sockets_too(server):
    boss = Client(server.link("boss", "researcher"))
    link = change(server.workspace, people.list_links)[0]
    for demotion, status in [
        ((people.set_role, link.annotator_id, "annotator"), 403),
        ((people.revoke_link, link.id), 401),
    ]:
        with stream(server, boss.http) as opened, pytest.raises(ConnectionClosed):
            change(server.workspace, *demotion)
            opened.send(BackMsg(rerun_script={"query_string": ""}).SerializeToString())
            opened.recv(PATIENCE)
        assert boss.http.get("/_stcore/metrics").status_code == status


def test_a_researchers_guide_is_markdown_and_never_html(server, ann):
    change(server.workspace, set_guide, "**Feet** <script>x</script> [a](javascript:x) ![b](/c.png)")
    html = ann.http.get("/desk/guide").json()["html"]
    assert "<strong>Feet</strong> &lt;script&gt;" in html
    assert "<img" not in html and 'href="javascript' not in html


def test_a_port_in_use_gets_a_message(server, cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert (
            "Choose another with --port"
            in cli("serve", "--port", port, "-w", server.workspace.root, ok=False).stderr
        )
