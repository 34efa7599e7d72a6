import psutil
from filelock import FileLock

from humanscore.jobs.runs import recent_runs, start_run, stop_run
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
        run_id = start_run(study, blocked)
        assert start_run(study, blocked) == run_id
        stop_run(study, run_id)
        assert ended(study).state == "interrupted"

        assert start_run(study, blocked) != run_id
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
