"""A full disk and a read-only one, on a real small file system in a private mount namespace."""

import shutil
import subprocess
from contextlib import closing, suppress
from pathlib import Path

import pytest

from db.workspace import Workspace
from humanscore.study.labelling.scripted_labels import add_scripted_labels
from tests.labelling import all_pairs, table_rows
from tests.serving import Client, Server, vote
from tests.support import SOAK, command, make_rollouts, make_study, unavailable


class SmallDisk:
    """A 24 MB disk at `inside` for commands that start with `enter`. Tests see it at `outside`."""

    def __init__(self, inside, holder):
        self.inside, self.outside = inside, Path(f"/proc/{holder.pid}/root{inside}")
        self.enter = ["nsenter", f"--target={holder.pid}", "--user", "--mount", "--preserve-credentials"]

    def fill(self, leaving=0):
        with suppress(OSError), (self.outside / "filler").open("wb", buffering=0) as filler:
            while True:
                filler.write(bytes(1 << 20))
        with (self.outside / "filler").open("r+b") as filler:
            filler.truncate(filler.seek(0, 2) - leaving)

    def free(self):
        (self.outside / "filler").unlink()

    def remount(self, mode):
        subprocess.run([*self.enter, "mount", "-o", f"remount,bind,{mode}", self.inside], check=True)

    def command(self, *arguments):
        return [*self.enter, *command(*arguments, "-w", self.inside / "study")]

    def run(self, *arguments):
        result = subprocess.run(self.command(*arguments), capture_output=True, text=True, check=False)
        assert "Traceback" not in result.stderr, result.stderr
        return result

    def labels(self, copy):
        shutil.rmtree(copy, ignore_errors=True)
        with closing(Workspace(shutil.copytree(self.outside / "study", copy))) as study:
            return table_rows(study)


@pytest.fixture
def disk(tmp_path):
    (inside := tmp_path / "disk").mkdir()
    if not shutil.which("unshare"):
        unavailable("a private file system needs Linux's unshare")
    script = 'mount -t tmpfs -o size=24m disk "$0" && echo ready && read _'
    arguments = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, inside]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            unavailable("this system does not let users make mount namespaces")
        yield SmallDisk(inside, holder)


@pytest.fixture
def commands(disk, tmp_path):
    """Put a labelled study on the disk, and return commands that each need more room on it."""
    with closing(make_study(tmp_path, pairs=30, motions=12, frames=50)) as study:
        add_scripted_labels(study)
        pair = all_pairs(study)[0]
    shutil.copytree(study.root, disk.outside / "study")
    rows = "".join(
        f"{pair.motion},0,{pair.tracker_a},{pair.tracker_b},left,script {n}\n" for n in range(2000)
    )
    (tmp_path / "labels.csv").write_text(f"motion,start_frame,left,right,choice,annotator\n{rows}")
    return [
        ["add", make_rollouts(tmp_path / "more", motions=20, frames=50)],
        ["export", disk.inside / "hf", "--format", "hf", "--labels", "scripted"],
        ["backup", disk.inside / "backup"],
        ["render", "--limit", 1],
        *[["train", "--labels", "scripted", "--set", "epochs=1"]] * SOAK,
        ["import", tmp_path / "labels.csv", "--origin", "scripted"],
    ]


@pytest.mark.soak
@pytest.mark.parametrize("trouble", ["nearly full", *["full"] * SOAK, "read-only"])
def test_a_command_that_cannot_write_says_why_and_works_afterwards(disk, commands, tmp_path, trouble):
    before = disk.labels(tmp_path / "copy")
    if trouble == "read-only":
        disk.remount("ro")
    else:
        disk.fill(leaving=0 if trouble == "full" else 48_000)  # Enough for SQLite to open, and little else.
    for arguments in commands:
        result = disk.run(*arguments)
        assert result.returncode == 1, arguments
        causes = ("read-only", "writable") if trouble == "read-only" else ("no space", "room")
        assert any(cause in result.stderr.lower() for cause in causes), result.stderr
        assert len(result.stderr.splitlines()) <= 2, result.stderr
    assert disk.labels(tmp_path / "copy") == before
    assert not list(disk.outside.rglob(".partial-*"))
    disk.remount("rw") if trouble == "read-only" else disk.free()
    for arguments in commands if SOAK else commands[-1:]:
        assert disk.run(*arguments).returncode == 0, arguments
    assert len(disk.labels(tmp_path / "copy")) == len(before) + 2000


def test_a_vote_on_a_full_disk_is_not_acknowledged_and_is_saved_when_retried(disk, tmp_path):
    make_study(tmp_path, motions=1, frames=50).close()
    shutil.copytree(tmp_path / "study", disk.outside / "study")
    assert disk.run("render", "--jobs", 1).returncode == 0
    with Server(None, disk.command("serve", "--port", 0, "--no-render", "--min-watch", 0)) as server:
        client = Client(server.owner_link)
        answer = vote(client.sync()[0])
        disk.fill()
        assert client.post(answer).status_code == 503
        disk.free()
        client.sync(answer)
    assert [label.label_id for label in disk.labels(tmp_path / "copy")] == [answer["label"]]
