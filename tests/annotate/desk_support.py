"""People at a desk with no server, and videos whose every frame says which frame it is."""

import secrets
import shutil
from random import Random

import numpy as np
from pydantic import TypeAdapter
from sqlalchemy import select, update

from annotate import answers, stages, views
from annotate.settings import set_rates
from db.label_tables import annotators, checks, labels, tasks
from db.labels import ensure_annotators
from db.overlap import set_overlap
from humanscore.study.videos import video_path
from render.encoder import encode
from tests.labelling import all_pairs, table_rows
from tests.serving import vote

BITS, BAR = 8, 16
_ANSWER = TypeAdapter(answers.Answer)


class Seat:
    """One person, calling what the routes call."""

    def __init__(self, workspace, name):
        self.workspace, self.rng = workspace, Random(name)
        with workspace.write() as connection:
            self.id = ensure_annotators(connection, [name])[name]

    def sync(self, answer=None):
        """The open tasks after an answer, each with the `pair` and `kind` that a browser is not told."""
        with self.workspace.write() as connection:
            if answer:
                answers.record(connection, self.id, _ANSWER.validate_python(answer), "test")
            self.view = views.desk_view(connection, self.id, stages.advance(connection, self.id, self.rng))
            for task in self.view["tasks"]:
                row = answers.find_task(connection, self.id, task["id"])
                task |= {"pair": row.pair_id, "kind": row.kind}
        return [task for task in self.view["tasks"] if task["state"] == "open"]

    def label(self, count=10**6, choice="left"):
        """Vote until `count` are done or nothing is left, and return the tasks."""
        done, held = [], self.sync()
        while held and len(done) < count:
            done.append(held[0])
            held = self.sync(vote(held[0], choice))
        return done

    def walk_away(self):
        """Let the leases run out."""
        mine = update(tasks).where(tasks.c.annotator_id == self.id, tasks.c.expires_at.is_not(None))
        with self.workspace.write() as connection:
            connection.execute(mine.values(expires_at=1.0))


def undo(answer):
    return {"do": "undo", "task": answer["task"], "label": answer["label"], "id": secrets.token_hex(16)}


def skip(task, reason="unsure", note=""):
    return {"do": "skip", "task": task["id"], "label": secrets.token_hex(16), "reason": reason, "note": note}


def pairs_of(some_tasks):
    return [task["pair"] for task in some_tasks]


def change(workspace, function, *arguments):
    with workspace.write() as connection:
        return function(connection, *arguments)


def without_checks(workspace, overlap=1):
    change(workspace, set_rates, 0, 0)
    change(workspace, set_overlap, overlap)
    return workspace


def standing(workspace, name=None):
    """Standing labels, oldest first, each with its person's `name` and its `task` id."""
    query = select(labels, annotators.c.name, tasks.c.token.label("task")).select_from(
        labels.join(annotators).outerjoin(tasks, tasks.c.label_id == labels.c.label_id)
    )
    with workspace.read() as connection:
        rows = connection.execute(query.where(labels.c.retracted_at.is_(None)).order_by(labels.c.id))
        return [row for row in rows if name in (None, row.name)]


def better_side(workspace, token):
    """The side that is right on the check with this task id."""
    query = select(checks.c.verdict, tasks.c.swapped).join(tasks).where(tasks.c.token == token)
    with workspace.read() as connection:
        verdict, swapped = connection.execute(query).one()
    return "left" if (verdict == "a") != swapped else "right"


def list_skips(connection):
    details = (tasks.c.skip_reason.label("reason"), tasks.c.skip_note.label("note"))
    query = select(tasks.c.pair_id, annotators.c.name.label("annotator"), *details).join(annotators)
    return connection.execute(query.where(tasks.c.state == "skipped")).all()


def add_numbered_videos(workspace):
    """Give each pair a video in which a pane's bars spell the frame's number, over a strip: white for b."""
    pool = all_pairs(workspace)
    (count,) = {pair.end_frame - pair.start_frame for pair in pool}
    first, *others = dict.fromkeys(
        video_path(workspace, row.key) for row in pool + table_rows(workspace, checks)
    )
    encode(map(_numbered_frame, range(count)), 2 * BITS * BAR, 6 * BAR, first)
    for path in others:
        shutil.copyfile(first, path)


def _numbered_frame(number):
    bars = np.tile(np.repeat(number >> np.arange(BITS) & 1, BAR), (4 * BAR, 2))
    strip = np.tile(np.repeat([0, 1], BITS * BAR), (2 * BAR, 1))
    luma = 16 + 219 * np.vstack([bars, strip])
    return np.r_[luma.ravel(), np.full(luma.size // 2, 128)].astype(np.uint8)
