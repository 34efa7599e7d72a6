"""Save a small study or a model of the current format, with what it must still say in every later version.

Run `python -m tests.released.freeze workspace`, or `model`, once a new format. The labels are scripted.
"""

import json
import shutil
import sys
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
from humanscore.study.demo import BUNDLED_ROLLOUTS
from humanscore.study.labelling.scripted_labels import add_scripted_labels
from rm.features.tokens import FORMAT
from tests.annotate.desk_support import Seat, skip
from tests.labelling import label_pairs
from tests.rm.models import taught_model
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


def freeze_workspace(folder):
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


def freeze_model(folder):
    file = Path(__file__).with_name(f"model-{FORMAT}.safetensors")
    assert not file.exists(), "a released format is never saved again"
    model = humanscore.load_model(shutil.copyfile(taught_model(folder), file))
    expected = {
        path.relative_to(BUNDLED_ROLLOUTS).as_posix(): round(model.score(path).humanscore, 3)
        for path in sorted(BUNDLED_ROLLOUTS.rglob("*.npz"))[::5]
    }
    file.with_suffix(".json").write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        {"workspace": freeze_workspace, "model": freeze_model}[sys.argv[1]](Path(temporary))
