"""What the pages do to a study, from Python and by command."""

import io
import json
import pickle
import shutil
import zipfile

import numpy as np
import pytest

from db.models import add_model, model_path
from db.tables import rollouts
from humanscore import HumanScoreError, Study
from humanscore.study import uploads
from tests.labelling import label_pairs, table_rows
from tests.support import make_rollouts


def test_a_ruling_replaces_only_what_its_researcher_has_seen(study):
    api = Study(study)
    for name in ("one", "two"):
        api.invite(name, role="researcher")
    api.settle(1, "a", by="one", note="slides", gold=True)
    seen = api.review_pair(1).ruling.id
    api.settle(1, "a", by="one", note="slides")
    assert api.review_pair(1).ruling.id == seen, "the same again changes nothing"
    api.settle(1, "b", by="two", replace=seen)
    for late in (
        lambda: api.settle(1, "both_bad", by="one", replace=seen),
        lambda: api.unsettle(1, ruling=seen),
    ):
        with pytest.raises(HumanScoreError, match="two has settled pair 1 already: Right"):
            late()
    api.settle(1, "both_bad", by="one", replace=True)
    assert (api.review_pair(1).ruling.verdict, api.review("gold").pairs) == ("both_bad", [1])


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda api: api.settle(1, "a", by="amy"), "only a researcher"),
        (lambda api: api.settle(2, "a", by="boss"), "is retired"),
        (lambda api: api.settle(2**40, "a", by="boss"), "No pair has the number"),
        (lambda api: api.gold(1), "Settle it first"),
        (lambda api: api.exclude("Amy"), "The people are: amy, boss"),
        (lambda api: api.revoke("amy", link=1), "amy has no link"),
        (lambda api: api.review("odd"), "Choose from: disputed"),
        (lambda api: api.configure(overlap=2, gold=0.9), "gold rate"),
        (lambda api: api.configure(overlap=1.5), "whole number"),
        (lambda api: api.configure(speed=1), "Choose from: overlap"),
    ],
)
def test_a_bad_action_is_refused_and_changes_nothing(study, action, message):
    api = Study(study)
    label_pairs(study, {1: "a"}, "amy", "human")
    api.invite("boss", role="researcher")
    api.retire(pair=2)
    before = api.settings(), api.people(), api.progress()
    with pytest.raises(HumanScoreError, match=message):
        action(api)
    assert (api.settings(), api.people(), api.progress()) == before


def test_every_result_prints_and_converts(study):
    api = Study(study)
    label_pairs(study, {1: "a"}, "amy", "human")
    label_pairs(study, {1: "b"}, "bo", "human")
    api.retire(pair=2)
    results = api.progress(), api.quality(), api.review(), api.review_pair(1), api.people(), api.retired()
    for result, rows in zip((*results, api.settings()), (4, 2, 1, 2, 2, 1, 1), strict=True):
        assert str(result) and result._repr_html_() and len(result.to_pandas()) == rows
        json.dumps(result.to_json(), allow_nan=False)


def test_models_are_named_and_deleted_by_command(study, cli):
    def models(*arguments, ok=True):
        return cli("models", *arguments, "--json", "-w", study.root, ok=ok)

    study.models.mkdir()
    for name in ("first", "second"):
        model_path(study, name).touch()
        with study.write() as connection:
            add_model(connection, name, "fast", "human", False)
    assert [m["title"] for m in json.loads(models("--title", " round  2").stdout)["models"]] == [
        "round 2",
        None,
    ]
    assert "Another model is called" in models("first", "--title", "round 2", ok=False).stderr
    assert "takes a model's name" in models("--delete", ok=False).stderr
    assert [m["name"] for m in json.loads(models("round 2", "--delete").stdout)["models"]] == ["first"]
    assert [path.stem for path in study.models.iterdir()] == ["first"]


def zipped(files, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(content := io.BytesIO(), "w", compression) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def test_uploads_are_named_by_their_paths_or_by_the_form_and_leave_nothing(study, tmp_path, monkeypatch):
    def add(files, **options):
        batch = uploads.receive(study, [(name, io.BytesIO(content)) for name, content in files])
        return uploads.add_batch(study, batch, options)

    folder = make_rollouts(tmp_path / "new", motions=1, trackers=["zipped"])
    file = next(folder.rglob("*.npz")).read_bytes()
    archive = tmp_path / shutil.make_archive(tmp_path / "all", "zip", folder)
    assert add([("all.zip", archive.read_bytes())])["good"] == [
        "Added 1 rollout; 0 already there, 0 refused."
    ]
    assert add([("walk.npz", file)])["error"][0].startswith("walk.npz: nothing says which tracker")
    assert add([("../../walk.npz", file)], tracker="typed", family="Daily")["good"]
    assert {"zipped", "typed"} < {row.tracker for row in table_rows(study, rollouts)}
    pickled = pickle.dumps(dict(np.load(io.BytesIO(file))))
    stray = {"../" * 5 + "up/Daily/walk.npz": file, f"{tmp_path}/root/Daily/walk.npz": file}
    assert add([("A.ZIP", zipped(stray | {"windows\\Daily\\walk.pkl": pickled}))])["good"]
    assert {"up", "root", "windows"} < {row.tracker for row in table_rows(study, rollouts)}
    assert not list(tmp_path.rglob("walk.*"))
    monkeypatch.setattr(uploads, "MAX_UNPACKED_BYTES", 10**6)
    monkeypatch.setattr(uploads, "MAX_UNPACKED_FILES", 3)
    for files, message in (
        ([("torn.zip", b"PK")], "^torn.zip: this ZIP file cannot be read"),
        ([("empty.zip", zipped({}))], "^The upload: "),
        ([("walk.npz", file)] * 2, "Two files are called walk.npz"),
        ([("a.zip", zipped({"x.npz": file, "./x.npz": file}))], "Two files are called"),
        ([("x" * 300 + ".npz", file)], "cannot be saved"),
        ([("a.zip", zipped({"x.npz": file}, zipfile.ZIP_BZIP2))], "not the usual Deflate"),
        ([(f"{n}.zip", zipped({f"{n}.npz": bytes(600_000)})) for n in "ab"], "unpacks to more than"),
        ([("a.zip", zipped({f"{n}.npz": b"" for n in range(4)}))], "unpacks to more than"),
    ):
        with pytest.raises(HumanScoreError, match=message):
            add(files)
    assert not list((study.root / "uploads").iterdir()) and not (study.root / "walk.npz").exists()
