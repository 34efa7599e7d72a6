"""220 simulated recruits come in a minute for 200 places, on a server that this script starts on loopback.

    python benchmarks/recruits.py [PLACES] [--quick]

Each agrees, loads the files that Chromium did for the labelling page, opens its socket,
and goes through practice, qualification and a quota, with a vote every 4 to 8 s. Each fetches every video
ahead, as the player does. One file of a real video's size stands in for all of them.

That takes over two minutes. With --quick there is no practice, so every vote is a label or an attention
check, and everyone stops after a minute, when all are at work.
"""

import argparse
import gzip
import json
import math
import os
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path
from random import Random
from urllib.parse import urlsplit

import numpy as np
import psutil
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.sync.client import connect

from db.label_tables import answers, checks, tasks
from humanscore import Study
from humanscore.study.videos import video_path
from rollouts.g1 import WINDOW
from tests.annotate.desk_support import better_side
from tests.browser import chromium
from tests.labelling import all_pairs, table_rows
from tests.serving import PATIENCE, serving, signed_in_page, vote, wait_until
from tests.support import make_study

PLACES, QUOTA, ARRIVING_SECONDS, TARGET_MS = 200, 4, 55, 50
QUICK_SECONDS, QUICK_QUOTA = 60, 20
VIDEO_BYTES = 500_000


class Recruit:
    """One browser's cookies and connection."""

    def __init__(self, server, stop_at=math.inf):
        self.server, self.stop_at, self.cookies = server, stop_at, {}
        self.http = HTTPConnection("127.0.0.1", server.port, timeout=PATIENCE)
        self.waits, self.given, self.stage = [], [], None

    def request(self, method, path, body=None):
        headers = {"Cookie": "; ".join(self.cookies.values()), "Accept-Encoding": "gzip"}
        self.http.request(method, path, body, headers | {"Content-Type": "application/json"})
        response = self.http.getresponse()
        for cookie in response.headers.get_all("set-cookie", []):
            self.cookies[cookie.partition("=")[0]] = cookie.partition(";")[0]
        body = response.read()
        packed = response.headers["content-encoding"] and "json" in response.headers["content-type"]
        return response.status, gzip.decompress(body) if packed else body

    def take_part(self, link, files, start, rng):
        time.sleep(max(0, start - time.monotonic()))
        if self.request("GET", link)[0] == 409 or self.request("POST", link, "")[0] == 409:
            return self
        assert all(self.request("GET", path)[0] == 200 for path in files)
        address, cookie = (
            f"ws://127.0.0.1:{self.server.port}/_stcore/stream",
            "; ".join(self.cookies.values()),
        )
        with connect(address, additional_headers={"Cookie": cookie}, proxy=None) as stream:
            stream.send(BackMsg(rerun_script={"query_string": ""}).SerializeToString())
            while not ForwardMsg.FromString(stream.recv(PATIENCE)).HasField("script_finished"):
                pass
            self.label(json.loads(self.request("GET", "/desk/progress")[1])["seat"], rng)
        return self

    def label(self, seat, rng):
        answer, fetched = None, set()
        while True:
            began = time.perf_counter()
            status, body = self.request(
                "POST", "/desk/sync", json.dumps({"seat": seat, "answer": answer}).encode()
            )
            if answer:
                self.waits.append(1000 * (time.perf_counter() - began))
                self.given.append(answer["label"])
            view = json.loads(body)
            assert status == 200 and "refusal" not in view, view
            self.stage = view["stage"]
            if not (held := [task for task in view["tasks"] if task["state"] == "open"]):
                return
            for task in {task["id"] for task in held} - fetched:
                assert self.request("GET", f"/desk/video/{task}")[0] == 200
                fetched.add(task)
            side = better_side(self.server.workspace, held[0]["id"]) if "opening" in held[0] else "left"
            answer = vote(held[0], side)
            if time.monotonic() + (pause := rng.uniform(4, 8)) > self.stop_at:
                return
            time.sleep(pause)


def add_stand_in_videos(workspace):
    """The boxes of a whole MP4 around no picture. No browser plays it."""
    boxes = [(8, b"ftyp"), (8, b"moov"), (8, b"free"), (VIDEO_BYTES - 24, b"mdat")]
    source = workspace.root / "stand-in"
    source.write_bytes(
        b"".join(size.to_bytes(4) + name for size, name in boxes) + os.urandom(VIDEO_BYTES - 32)
    )
    for key in {row.key for row in all_pairs(workspace) + table_rows(workspace, checks)}:
        video_path(workspace, key).parent.mkdir(parents=True, exist_ok=True)
        os.link(source, video_path(workspace, key))


def files_of_the_page(server):
    urls = []
    with chromium() as browser, signed_in_page(browser, "about:blank") as page:
        page.on("response", lambda response: response.ok and urls.append(response.url))
        page.goto(server.link("the page's files"))
        wait_until(page, state="broken")
    paths = (urlsplit(url).path for url in urls if url.startswith("http"))
    return [path for path in paths if not path.startswith(("/desk/sync", "/desk/video"))]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("places", nargs="?", type=int, default=PLACES)
    parser.add_argument("--quick", action="store_true")
    options = parser.parse_args()
    places, quick = options.places, options.quick
    with tempfile.TemporaryDirectory() as scratch:
        study = Study(make_study(Path(scratch), motions=100, frames=WINDOW))
        study.configure(overlap=5)
        terms = {"quota": QUICK_QUOTA, "practice": False} if quick else {"quota": QUOTA, "attention": QUOTA}
        link = urlsplit(study.recruit(places, **terms, render=False).link).path
        add_stand_in_videos(study.workspace)
        with serving(study.workspace, min_watch=None) as server:
            files, process = files_of_the_page(server), psutil.Process(server.process.pid)
            cpu, began, count = sum(process.cpu_times()[:2]), time.monotonic(), round(1.1 * places)

            def arrive(number):
                rng = Random(number)
                start = began + rng.uniform(0, ARRIVING_SECONDS)
                recruit = Recruit(server, began + QUICK_SECONDS if quick else math.inf)
                return recruit.take_part(f"{link}?PROLIFIC_PID=w{number}", files, start, rng)

            with ThreadPoolExecutor(count) as threads:
                joined = [recruit for recruit in threads.map(arrive, range(count)) if recruit.stage]
            cpu, seconds = sum(process.cpu_times()[:2]) - cpu, time.monotonic() - began
        given = [label for recruit in joined for label in recruit.given]
        assert sorted(given) == sorted(row.token for row in table_rows(study.workspace, answers))
        assert [recruit.stage for recruit in joined] == ["labelling" if quick else "finished"] * places
        on_pairs = [task.label_id for task in table_rows(study.workspace, tasks) if task.pair_id]
        assert sorted(row.label_id for row in table_rows(study.workspace)) == sorted(filter(None, on_pairs))
        assert len(study.recruits().people) == places
    median, slow = np.percentile([wait for recruit in joined for wait in recruit.waits], [50, 95])
    print(f"{len(joined)} of {count} got a place. {len(given):,} votes, none lost or doubled.")
    verdict = "met" if slow < TARGET_MS else "MISSED"
    print(f"A vote: median {median:.0f} ms, 95th percentile {slow:.0f} ms, target {TARGET_MS} ms {verdict}")
    print(f"The server used {cpu:.1f} s of CPU in {seconds:.0f} s. The page has {len(files)} files.")


if __name__ == "__main__":
    main()
