"""Recruits, from the link to the table to pay from. The server here is called directly, with no browser."""

import csv
import json
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import select, update

from annotate import people
from annotate.answers import Refused
from annotate.leaving import withdraw
from annotate.recruiting import consent, links
from annotate.rulings import set_gold, settle
from db.label_tables import answers, checks, labels, recruits, tasks
from db.models import report_path
from db.runs import add_run, end_run
from humanscore import HumanScoreError, Study
from humanscore.jobs.runs import call, recent_runs
from humanscore.study.downloads import list_downloads, write_download
from humanscore.study.models.reports import write_json
from tests.annotate.desk_support import Seat, better_side, change, skip, standing, undo, without_checks
from tests.labelling import all_pairs, prefer, table_rows
from tests.serving import vote
from tests.support import make_study

OTHER = {"left": "right", "right": "left"}


def recruit(workspace, places=5, quota=4, **options):
    return Study(workspace).recruit(places, quota, render=False, **{"practice": False} | options)


def join(workspace, link, worker, browser=None):
    with workspace.write() as connection:
        row = links.find_link(connection, link.link.rpartition("/")[2])
        links.join(connection, row, worker, browser or f"browser of {worker}")
    return Seat(workspace, worker)


def qualify(seat, misses=0):
    """Answer the opening pairs, and return what the browser was told of each."""
    shown = []
    while (held := seat.sync()) and (opening := held[0].get("opening")):
        shown.append(opening)
        better = better_side(seat.workspace, held[0]["id"])
        wrong = opening["kind"] == "practice" or opening["number"] <= misses
        assert opening.get("better", better) == better and seat.view["ending"] is None
        seat.sync(vote(held[0], OTHER[better] if wrong else better))
    return shown


def files_with(workspace, word):
    return [
        path for path in workspace.root.rglob("*") if path.is_file() and word.encode() in path.read_bytes()
    ]


def test_checks_teach_screen_and_watch_but_never_become_labels(tmp_path, database_url, cli):
    study = without_checks(make_study(tmp_path, url=database_url), overlap=2)
    link = recruit(
        study, 2, 10, practice=True, attention=5, code="DONE", return_url="https://x.test/?cc={code}"
    )
    ann, bob = join(study, link, "W-ann"), join(study, link, "W-bob")
    with pytest.raises(Refused):
        ann.sync(skip(ann.sync()[0]))
    shown = qualify(ann, misses=1)
    assert [("why" in each, each["kind"]) for each in shown] == [(True, "practice")] * 3 + [
        (False, "qualification")
    ] * 6
    qualify(bob, misses=2)
    screened = link.codes["screened"]
    assert (bob.view["stage"], bob.view["ending"]["url"]) == ("screened", f"https://x.test/?cc={screened}")

    done = ann.label(9)
    assert "DONE" not in json.dumps(ann.view) and len(ann.sync()) == 1
    done += ann.label()
    assert (ann.view["stage"], ann.view["labelled"], ann.view["ending"]["code"]) == ("finished", 10, "DONE")
    assert [Counter(task["kind"] for task in half)["attention"] for half in (done[:5], done[5:])] == [1, 1]
    private = ("id", "turn", "swapped", "pair", "kind")
    assert len({str({key: task[key] for key in task if key not in private}) for task in done}) == 1

    assert len(table_rows(study)) == 8 and len(all_pairs(study)) == 12
    cli("export", tmp_path / "out.csv", "-w", study.root)
    exported = list(csv.DictReader((tmp_path / "out.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert len(exported) == 8 and "W-ann" not in str(exported)
    cli("recruits", "--csv", tmp_path / "pay.csv", "-w", study.root)
    first, second = csv.DictReader((tmp_path / "pay.csv").read_text(encoding="utf-8-sig").splitlines())
    right = sum(better_side(study, task["id"]) == "left" for task in done if task["kind"] == "attention")
    columns = ("name", "status", "code", "pairs", "qualification", "attention", "attention_of")
    assert [first[name] for name in columns] == ["W-ann", "finished", "DONE", "10", "5", str(right), "2"]
    assert float(first["minutes"]) == pytest.approx(19 / 60, abs=0.01)
    assert (second["status"], second["consent_version"]) == ("screened", link.consent_version)
    assert Study(study).outlook().votes == 2 * 12 - 8
    study.close()


def test_a_check_is_a_rollout_against_a_copy_that_is_further_from_its_reference(study):
    recruit(study, practice=True)
    for check in table_rows(study, checks):
        a, b = (study.clip(content, 0, check.frames).load() for content in (check.content_a, check.content_b))
        errors = {"a": abs(a.qpos - a.ref_qpos).mean(), "b": abs(b.qpos - b.ref_qpos).mean()}
        assert min(errors, key=errors.get) == check.verdict and check.frames == 60


def test_one_side_alone_never_qualifies_and_gold_pairs_can_stand_in(study):
    boss = Seat(without_checks(study), "boss")
    for pair in range(1, 10):
        with pytest.raises(
            HumanScoreError, match=f"needs 9 gold pairs with a winner, and the study has {pair - 1}"
        ):
            recruit(study, practice=True, gold=True)
        change(study, settle, pair, boss.id, "ab"[pair % 2], "It limps." if pair > 6 else None)
        change(study, set_gold, pair, True)
    link = recruit(study, practice=True, gold=True)
    for side in ("left", "right"):
        done = join(study, link, side).label(choice=side)
        assert [task["opening"].get("why") for task in done] == ["It limps."] * 3 + [None] * 6
    assert [work.qualification for work in Study(study).recruits().people] == [3, 3]
    assert len(table_rows(study)) == 9


def test_places_are_never_exceeded_and_come_back(study):
    def try_to_join(worker):
        try:
            return join(study, link, worker)
        except links.NotAdmitted as error:
            return error.args[1]

    def leave_for_an_hour(seat):
        away = update(recruits).where(recruits.c.annotator_id == seat.id).values(active_at=time.time() - 3600)
        change(study, lambda connection: connection.execute(away))

    link = recruit(without_checks(study, overlap=9), places=3)
    with ThreadPoolExecutor(12) as threads:
        tried = list(threads.map(try_to_join, [f"w{number}" for number in range(12)]))
    assert tried.count("This study is full") == 9
    done, away, gone = (seat for seat in tried if isinstance(seat, Seat))
    done.label()
    late = vote(away.sync()[0])
    for seat in (done, away):
        leave_for_an_hour(seat)
    assert isinstance(try_to_join("next"), Seat) and try_to_join("more") == "This study is full"
    assert away.sync(late) == [] and (away.view["stage"], away.view["labelled"]) == ("displaced", 1)

    gone.label(1)
    change(study, withdraw, gone.id)
    assert gone.sync() == [] and (gone.view["stage"], gone.view["ending"]) == ("withdrawn", None)
    assert Study(study).close_recruiting() == 1 and try_to_join("last") == "This study is closed"
    assert len(away.label()) == 3 and away.view["stage"] == "finished"
    assert "annotator, withdrawn" in str(Study(study).people())
    assert Study(study).export_labels(study.root.parent / "out.csv").labels == {"human": 8}


def test_an_id_opens_nobody_elses_work(study):
    link = recruit(study, places=9)
    ann = join(study, link, "Ann")
    assert join(study, link, "Ann").id == ann.id and Study(study).recruit_links()[0].taken == 1
    for worker in ("Ann", "aNN", "owner"):
        with pytest.raises(links.NotAdmitted, match="joined already"):
            join(study, link, worker, "another browser")
    with pytest.raises(HumanScoreError, match="only be an annotator"):
        Study(study).invite("Ann", role="researcher")
    assert Study(study).invite("Ann").known
    Study(study).revoke("Ann")
    with pytest.raises(links.NotAdmitted):
        join(study, link, "Ann")


def test_a_browser_cannot_claim_time_that_never_passed_unnoticed(study):
    link = recruit(without_checks(study), attention=0)
    for name, seconds in (("honest", 1), ("greedy", 100)):
        seat = join(study, link, name)
        while held := seat.sync():
            seat.sync(vote(held[0], seconds=seconds))
    claims = ["reports more time than has passed" in work.concerns for work in Study(study).recruits().people]
    assert claims == [False, True]


def test_a_pool_that_runs_out_ends_with_a_code_of_its_own(study):
    link = recruit(without_checks(study), quota=13, attention=0, return_url="https://x.test/done")
    ann = join(study, link, "ann")
    ann.sync(first := vote(ann.sync()[0]))
    ann.sync(undo(first))
    assert len(ann.label()) == 12
    assert ann.view["ending"] == {"code": link.codes["early"], "url": None}
    bob = join(study, recruit(study, practice=True), "bob")
    assert bob.sync() == [] and bob.view["stage"] == "early"


def test_erasing_leaves_no_trace_in_the_files_and_keeps_the_labels(tmp_path, database_url, cli):
    study = make_study(tmp_path, url=database_url)
    ann = join(study, recruit(study), "5f3aPRIVATE")
    one, two, _ = ann.sync()
    ann.sync(first := vote(one, note="SECRET street"))
    ann.sync(vote(one, "right", note="SECRET town", replaces=first["label"]))
    ann.sync(skip(two, note="SECRET name"))
    for names in (True, False):
        options = {"format": "csv", "labels": "human", "names": names, "annotator": ["5f3aPRIVATE"]}
        study.runs.mkdir(exist_ok=True)
        run = change(study, add_run, call(write_download, options))
        (study.runs / f"{run}.json").write_text(json.dumps(write_download(study, options)))
        change(study, end_run, run, 0)
    write_json(study.root / "choices" / "1.json", {"export, private": {"annotator": ["5f3aPRIVATE"]}})
    cli("erase", "5f3aPRIVATE", "--yes", "-w", study.root)
    assert files_with(study, "SECRET") == files_with(study, "PRIVATE") == []
    assert [download.names for download in list_downloads(study)] == [False] and not recent_runs(study)
    assert [label.name[:10] for label in standing(study)] == ["annotator-"]
    assert all(link.revoked_at for link in change(study, people.list_links))
    assert "SECRET" not in str([table_rows(study, table) for table in (answers, labels, tasks)])
    study.close()


def test_joining_is_limited_for_each_address(monkeypatch):
    limit, now = consent.RateLimit(), time.monotonic()
    assert sum(limit.allows("one") for _ in range(500)) == consent.JOINS_A_MINUTE and limit.allows("two")
    monkeypatch.setattr(consent.time, "monotonic", lambda: now + 100)
    assert limit.allows("one")


def test_bad_terms_make_no_link(study, cli):
    for arguments, message in [
        (["--places", 0, "--quota", 1], "--places must be from 1"),
        (["--places", 1], "--quota"),
        (["--places", 1, "--quota", 1, "--return-url", "javascript:x"], "not a web address"),
        (["--places", 1, "--quota", 1, "--code", "A", "--early-code", "A"], "a code of its own"),
        (["--places", 1, "--quota", 1, "--days", "nan"], "--days must be"),
    ]:
        assert message in cli("recruit", *arguments, "-w", study.root, ok=False).stderr
    assert (
        Study(study).recruit_links() == [] and change(study, lambda c: c.scalar(select(checks.c.id))) is None
    )


def test_a_list_of_names_is_invited_whole_or_not_at_all(study, cli, tmp_path):
    (tmp_path / "class.txt").write_text("\ufeffZoë Li\r\n\r\nbob\r\n", encoding="utf-8")
    assert (
        "twice" in cli("invite", "bob", "--file", tmp_path / "class.txt", "-w", study.root, ok=False).stderr
    )
    assert change(study, people.list_people) == []
    lines = cli("invite", "cy", "--file", tmp_path / "class.txt", "-w", study.root).stdout.splitlines()[1:]
    for name, line in zip(("cy", "Zoë Li", "bob"), lines, strict=True):
        cookie = change(study, people.redeem, line.rpartition("/")[2])
        assert line.startswith(name) and change(study, people.signed_in, cookie).name == name


def test_the_outlook_settles_with_enough_human_labels_and_prices_the_rest(tmp_path):
    workspace = make_study(tmp_path, motions=24, trackers=["steady", "shaky"])
    study = Study(workspace)
    prefer(workspace, ["steady", "shaky"], annotator="script")
    study.configure(overlap=2, hourly_pay=18, gold=0, repeat=0)
    Seat(workspace, "ann").label(4)
    outlook = study.outlook()
    assert not outlook.ranking_settled and not outlook.align_rate_settled
    assert (outlook.votes, outlook.seconds, outlook.cost) == (44, 1, pytest.approx(44 / 3600 * 18))
    study.exclude("ann")
    for name in ("5f3aPRIVATE", "bob"):
        prefer(workspace, ["steady", "shaky"], origin="human", annotator=name)
    assert study.outlook().ranking_settled

    report = study.train(settings={"epochs": 1}, jobs=1)
    outlook = study.outlook()
    assert not outlook.align_rate_settled and f"It is {report.align_rate:.2f}" in outlook.align_rate
    path = report_path(workspace, report.model)
    for interval, settled in (([0.76, 0.85], True), ([0.7, 0.9], False)):
        write_json(path, json.loads(path.read_bytes()) | {"align_rate": 0.8, "interval": interval})
        assert (outlook := study.outlook()).align_rate_settled == settled
    assert "4.0 times as many test motions" in outlook.align_rate

    assert path in files_with(workspace, "PRIVATE")
    alias = study.erase("5f3aPRIVATE")
    assert files_with(workspace, "PRIVATE") == [] and path in files_with(workspace, alias)
    assert study.outlook().align_rate == outlook.align_rate
