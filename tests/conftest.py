import gc
import io
import os
import secrets
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import replace
from pathlib import Path
from subprocess import CompletedProcess

import pytest
from hypothesis import HealthCheck, settings

from db.engine import Database
from humanscore.cli import main
from rm.settings import PRESETS
from tests.browser import HEADLESS_SHELL, chromium
from tests.support import BRIEF, SOAK, make_study, unavailable

settings.register_profile(
    "quick", max_examples=25, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if SOAK or not item.get_closest_marker("soak_only")]


def pytest_collection_finish():
    gc.freeze()  # Or every full collection walks through all that was imported.


@pytest.fixture(autouse=True)
def no_ambient_workspace(monkeypatch):
    monkeypatch.delenv("HUMANSCORE_WORKSPACE", raising=False)


@pytest.fixture(scope="session")
def real_data():
    """The folder of real motions, policies and rollouts."""
    if not os.environ.get("HUMANSCORE_TEST_DATA"):
        unavailable("set HUMANSCORE_TEST_DATA to the folder of real motions, policies and rollouts")
    return Path(os.environ["HUMANSCORE_TEST_DATA"]).absolute()


@pytest.fixture(scope="session")
def browser():
    """Headless Chromium. Playwright's event loop stays up for the session, so do not call asyncio.run."""
    with chromium(HEADLESS_SHELL) as launched:
        yield launched


@pytest.fixture
def study(tmp_path):
    """A workspace with 4 generated motions, 3 trackers and 12 pairs. Its files are in tmp_path/rollouts."""
    workspace = make_study(tmp_path)
    yield workspace
    workspace.close()


@pytest.fixture
def brief_training(monkeypatch):
    """In this process the default preset is `BRIEF` and the audit small, except under `make soak`."""
    if not SOAK:
        monkeypatch.setitem(PRESETS, "fast", replace(PRESETS["fast"], **BRIEF))
        monkeypatch.setattr("rm.evaluation.audit._COPIES_A_KIND", 3)


@pytest.fixture
def postgres_url():
    """The URL of a new, empty PostgreSQL database."""
    if not os.environ.get("HUMANSCORE_TEST_POSTGRES"):
        unavailable(
            "set HUMANSCORE_TEST_POSTGRES to the URL of a PostgreSQL server that may get new databases"
        )
    server = Database(os.environ["HUMANSCORE_TEST_POSTGRES"])
    name = f"humanscore_test_{secrets.token_hex(6)}"
    with server.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
        yield server.engine.url.set(database=name).render_as_string(hide_password=False)
        connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")
    server.close()


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request):
    """Runs a test on both engines: pass it to `make_study(..., url=)`. None means SQLite."""
    return request.getfixturevalue("postgres_url") if request.param == "postgres" else None


@pytest.fixture
def cli(monkeypatch):
    """Like `support.run`, but in this process, which saves the imports."""

    def invoke(*arguments, ok=True):
        monkeypatch.setattr(sys, "argv", ["humanscore", *map(str, arguments)])
        with (
            redirect_stdout(io.StringIO()) as out,
            redirect_stderr(io.StringIO()) as err,
            pytest.raises(SystemExit) as end,
        ):
            main()
        assert (not end.value.code) == ok, out.getvalue() + err.getvalue()
        return CompletedProcess(arguments, end.value.code or 0, out.getvalue(), err.getvalue())

    return invoke
