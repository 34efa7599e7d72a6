import psutil
from filelock import FileLock

from db.models import list_models
from humanscore.jobs.runs import kept_running, recent_runs, run_cached, start_run
from tests.serving import wait_for


def ended(study):
    return wait_for(lambda: (run := recent_runs(study)[0]).state != "running" and run)


def test_a_run_records_its_output_and_how_it_ended(study):
    start_run(study, ["status"])
    assert (run := ended(study)).state == "done"
    assert "humanscore serve" in run.log.read_text()
    start_run(study, ["add", "absent"])
    assert (run := ended(study)).state == "failed"
    assert "absent" in run.log.read_text()


def test_a_run_is_started_once_and_can_be_stopped_or_lost(study):
    blocked = ["add", "../rollouts"]
    with FileLock(study.root / "add.lock"):
        run = start_run(study, blocked)
        assert start_run(study, blocked).id == run.id
        run.stop()
        assert ended(study).state == "interrupted"

        assert start_run(study, blocked).id != run.id
        watcher = wait_for(
            lambda: [
                p
                for p in psutil.Process().children()
                if "humanscore.jobs.watcher" in p.cmdline() and p.children()
            ]
        )[0]
        for process in (watcher, *watcher.children()):
            process.kill()
        assert ended(study).state == "interrupted"


def test_a_call_is_run_once_and_its_result_is_kept(study):
    first = run_cached(study, list_models)
    assert ended(study).result() == []
    assert run_cached(study, list_models).id == first.id


def test_a_kept_run_is_started_again_and_what_it_says_is_heard(study):
    heard = []
    with kept_running(study, ["absent"], heard.append):
        wait_for(lambda: len(recent_runs(study, "absent")) == 2)
    assert "No such command" in "".join(heard) and "starts again in 2 s" in "".join(heard)
