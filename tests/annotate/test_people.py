import hashlib
import re
import shlex
import shutil
import socket
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from annotate import people
from annotate.addresses import checked_url, server_url
from db.label_tables import links
from db.workspace import Workspace
from humanscore.study.labelling.invitations import owners_link
from rollouts.utils.errors import HumanScoreError
from tests.annotate.desk_support import change
from tests.labelling import label_pairs, table_rows
from tests.serving import Client, serving
from tests.support import make_study


def test_a_link_signs_in_until_it_is_revoked_and_is_stored_hashed(tmp_path, database_url):
    study = make_study(tmp_path, url=database_url, motions=1)
    token, other = (change(study, people.invite, "ann") for _ in range(2))
    cookie = change(study, people.redeem, token)
    assert change(study, people.signed_in, cookie)[1:4] == ("ann", "annotator", False)
    stored = table_rows(study, links)
    assert token not in str(stored) and cookie not in str(stored)
    for not_a_cookie in (token, stored[0].digest, ""):
        assert change(study, people.signed_in, not_a_cookie) is None
    assert change(study, people.redeem, cookie) is None
    assert [link.used_at is None for link in change(study, people.list_links)] == [True, False]
    change(study, people.revoke_link, stored[0].id)
    assert change(study, people.signed_in, cookie) is change(study, people.redeem, token) is None
    assert change(study, people.redeem, other)
    study.close()


def test_inviting_a_known_name_is_the_same_person_with_the_same_role(study):
    label_pairs(study, {1: "a"}, annotator="Zoë Li", origin="human")
    change(study, people.invite, "Zoë Li", "researcher")
    change(study, people.invite, "  Zoe\u0308   Li ")
    with pytest.raises(HumanScoreError, match="Zoë Li is in this study already"):
        change(study, people.invite, "zoë li", "annotator")
    assert change(study, people.list_people) == [people.Person(1, "Zoë Li", "researcher", False)]


@pytest.mark.parametrize("name", ["", "  ", "a" * 101, "bell\a", "half\ud800"])
def test_a_name_that_is_not_one_is_refused(cli, tmp_path, name):
    assert "is not a name" in cli("invite", name, "-w", tmp_path, ok=False).stderr


def test_invite_prints_the_link_alone_on_its_last_line(cli, study):
    link = cli("invite", "ann", "--role", "researcher", "-w", study.root).stdout.splitlines()[-1]
    start, _, token = link.rpartition("/")
    assert start == "http://127.0.0.1:8501/signin"
    assert change(study, people.signed_in, change(study, people.redeem, token)).is_researcher
    proxied = cli("invite", "bob", "--url", "https://labels.test/", "-w", study.root)
    assert proxied.stdout.splitlines()[-1].startswith("https://labels.test/signin/")


def test_the_invite_command_that_serve_prints_leads_into_that_study(cli, tmp_path):
    with serving(make_study(tmp_path / "my study", motions=1)) as server:
        (arguments,) = re.findall(r"`humanscore (invite .*)`", server.output)
        assert Client(cli(*shlex.split(arguments)).stdout.splitlines()[-1]).sync()


@pytest.mark.parametrize(
    "url", ["labels.test", "ftp://a.test", "http://a.test/app", "http://a.test:x", "http://"]
)
def test_an_address_for_links_must_be_a_whole_site(url):
    with pytest.raises(HumanScoreError, match="not the address of a site"):
        checked_url(url)


def test_a_server_on_every_interface_goes_by_the_computers_name():
    assert server_url("0.0.0.0", 80) == f"http://{socket.gethostname()}:80"
    assert server_url("::1", 8501) == "http://[::1]:8501"


def test_a_servers_link_ends_with_it_and_its_browsers_stay_signed_in(study):
    def redeem(link):
        return change(study, people.redeem, link.rpartition("/")[2])

    with owners_link(study, "http://one.test") as first, owners_link(study, "http://two.test") as second:
        cookie = redeem(first)
        assert cookie and redeem(second), "both servers' links work"
    assert redeem(first) is redeem(second) is None
    assert change(study, people.signed_in, cookie).is_researcher
    killed = change(study, people.add_link, "owner", None, "salt")[1]
    for _ in range(3):
        with owners_link(study, "http://one.test"):
            assert redeem(killed) is None
    assert len(table_rows(study, links)) == 2, "links that nobody opened leave nothing behind"


def test_an_upgrade_ends_the_owners_earlier_links_and_signs_nobody_out(tmp_path):
    def digest(secret):
        return hashlib.sha256(secret.encode()).hexdigest()

    shutil.unpack_archive(Path(__file__).parents[1] / "released" / "format-0002.zip", tmp_path)
    with closing(sqlite3.connect(tmp_path / "workspace" / "humanscore.db")) as old, old:
        old.execute("UPDATE annotators SET name = 'owner', role = 'researcher' WHERE id = 1")
        for person, token, used_at in ((1, "opened", 1.0), (1, "unopened", None), (3, "invited", None)):
            old.execute(
                "INSERT INTO links (annotator_id, digest, created_at, used_at) VALUES (?, ?, 0, ?)",
                (person, digest(digest(token)), used_at),
            )
    with closing(Workspace(tmp_path / "workspace")) as study:
        assert change(study, people.redeem, "opened") is change(study, people.redeem, "unopened") is None
        assert change(study, people.signed_in, digest("opened")).name == "owner"
        assert change(study, people.redeem, "invited")
