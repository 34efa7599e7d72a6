import pytest

from db.workspace import Workspace
from tests.annotate.browsing import numbered_study
from tests.serving import serving, signed_in_page
from tests.support import SOAK


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """The app on numbered videos, with no minimum watch."""
    folder = tmp_path_factory.mktemp("player")
    made = numbered_study(folder, motions=170 if SOAK else 8)
    made.close()
    workspace = Workspace(made.root.rename(folder / "ours-vs-theirs"))  # A name that annotators must not see.
    with serving(workspace) as running:
        yield running
        assert "Traceback" not in running.output
    workspace.close()


@pytest.fixture
def name(request):
    return request.node.name[:100]


@pytest.fixture
def page(browser, server, name):
    with signed_in_page(browser, server.link(name)) as opened:
        yield opened
