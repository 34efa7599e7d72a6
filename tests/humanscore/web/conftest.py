"""One server and one browser tab for the tests of the researcher pages."""

from contextlib import closing

import psutil
import pytest
from sqlalchemy import update

from db.tables import motions, rollouts
from tests.annotate.desk_support import add_numbered_videos
from tests.humanscore.web.using import MARKUP, SHAKY, assert_sound
from tests.labelling import label_pairs, prefer
from tests.serving import serving_eagerly, signed_in_page
from tests.support import BRIEF, make_study


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """Scripted labels, a tiny model that has scored nothing, two disputes, and markup in names."""
    from humanscore.study.models.training import train_model
    from rollouts.utils.parallel import THIS_PROCESS

    workspace = make_study(tmp_path_factory.mktemp("pages"), pairs=33, motions=12, families=["Daily"])
    with workspace.write() as connection:
        connection.execute(update(rollouts).where(rollouts.c.tracker == "shaky").values(tracker=SHAKY))
        connection.execute(update(motions).values(family=MARKUP, name=motions.c.name + MARKUP))
    add_numbered_videos(workspace)
    prefer(workspace, ["steady", "wobbly", SHAKY], annotator="script")
    tiny = BRIEF | {"members": 1}
    train_model(workspace, labels="scripted", overrides=tiny, workers=THIS_PROCESS)
    label_pairs(workspace, {1: "a", 2: "a", 3: "a", 4: "b"}, "amy", "human")
    label_pairs(workspace, {1: "b", 2: "both_bad", 3: "a", 4: "b"}, MARKUP, "human")
    with closing(workspace), serving_eagerly(workspace) as running:
        yield running
        assert "Traceback" not in running.output
        assert not any("libtorch" in part.path for part in psutil.Process(running.process.pid).memory_maps())


@pytest.fixture(scope="session")
def tab(browser, server):
    with signed_in_page(browser, server.owner_link) as page:
        asked = []
        page.on("request", lambda request: asked.append(request.url))
        yield page
        assert [url for url in asked if not url.startswith((server.url, "blob:", "data:"))] == []


@pytest.fixture
def page(tab):
    yield tab
    assert_sound(tab)
