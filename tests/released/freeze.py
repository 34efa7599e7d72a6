"""Save a small study of the current format, with what it must still say in every later version.

Run `python -m tests.released.freeze` once a new format. The motions are generated, the labels scripted.
"""

import json
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import MetaData, select

import humanscore
from annotate import people, queue, settings
from annotate.recruiting import links
from db.backup import copy_workspace
from db.benchmark import change_benchmark
from db.labels import retract_label
from db.models import latest_model
from db.overlap import set_overlap
from db.schema import VERSIONS
from db.workspace import Workspace
from humanscore.study.labelling.scripted_labels import add_scripted_labels
from tests.annotate.desk_support import Seat, skip
from tests.labelling import label_pairs
from tests.support import make_study


def contents(workspace):
    """Every row of every table but Alembic's, as JSON would give it back."""
    tables = MetaData()
    with workspace.read() as connection:
        tables.reflect(connection, only=lambda name, _: name != "alembic_version")
        rows = {
            name: [row._asdict() for row in connection.execute(select(table).order_by(*table.primary_key))]
            for name, table in tables.tables.items()
        }
    return json.loads(json.dumps(rows, default=bytes.hex))


def scores(workspace):
    """The latest model's score of each stored rollout."""
    model = humanscore.load_model(latest_model(workspace))
    rollouts = contents(workspace)["rollouts"]
    return [model.score(workspace.clip(row["content_id"], 0, row["frames"])).humanscore for row in rollouts]


def freeze(folder):
    study = make_study(folder, motions=8, frames=50)
    add_scripted_labels(study)
    label_pairs(study, {1: "both_good", 2: "similar", 3: "cannot_compare"}, "second script")
    label_pairs(study, {1: "a"}, "second script", kind="repeat")
    label_pairs(study, {4: "b"}, "second script", kind="ruling")
    with study.write() as connection:
        retract_label(connection, 2, 2, "vote")
        people.invite(connection, "annotator 1")
        queue.lease(connection, 3)
        set_overlap(connection, 2, 0.5)
        settings.set_guide(connection, "Watch the feet.")
        change_benchmark(connection, ["a motion still to come"])
    seat = Seat(study, "annotator 1")
    seat.sync(skip(seat.sync()[0], note="Too dark"))
    api = humanscore.Study(study)
    api.retire(pair=24, reason="A broken video")
    api.recruit(2, 5, render=False)
    with study.write() as connection:
        links.join(connection, links.list_links(connection)[0], "worker1", "a browser")
    api.train(labels="scripted")
    api.name_model("first")
    copy_workspace(study, folder / "frozen/workspace")
    frozen = Workspace(folder / "frozen/workspace")
    (folder / "frozen/expected.json").write_text(
        json.dumps({"rows": contents(frozen), "scores": scores(frozen)})
    )
    frozen.close()
    archive = Path(__file__).with_name(f"format-{VERSIONS[-1]}.zip")
    assert not archive.exists(), "a released format is never saved again"
    shutil.make_archive(archive.with_suffix(""), "zip", folder / "frozen")


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        freeze(Path(temporary))
