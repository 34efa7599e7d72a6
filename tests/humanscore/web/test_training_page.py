"""The Training page, used in Chromium."""

import shutil
import zipfile

import pytest
from onnxruntime import InferenceSession

from db.models import add_model, list_models, model_path, report_path
from humanscore import Study, load_model
from humanscore.study.models.reports import load_report, write_json
from tests.humanscore.web.using import (
    MARKUP,
    SHAKY,
    choose,
    click,
    download,
    runs,
    see,
    see_video,
    visit,
)
from tests.labelling import all_pairs, label_pairs
from tests.support import SOAK

pytestmark = pytest.mark.xdist_group("pages")


@pytest.fixture
def twin(server):
    """The name of a second, later model: a copy with another seed, and one mistake on a split vote."""
    workspace, report = server.workspace, load_report(server.workspace)
    pair = all_pairs(workspace)[9]
    verdict = Study(workspace).review_pair(pair.pair_id).votes("scripted")[0].verdict
    label_pairs(workspace, {pair.pair_id: verdict}, "with")
    label_pairs(workspace, {pair.pair_id: "ba"[verdict == "b"]}, "against")
    fields = ("pair_id", "key", "motion", "family", "start_frame", "end_frame", "tracker_a", "tracker_b")
    mistake = {name: getattr(pair, name) for name in fields} | {"label": verdict, "confidence": 0.9}
    shutil.copyfile(model_path(workspace, report.model), model_path(workspace, "twin"))
    changes = {"model": "twin", "seed": 7, "mistakes": [mistake], "label_origin": "scripted+unknown"}
    write_json(report_path(workspace, "twin"), report.to_json() | changes)
    with workspace.write() as connection:
        add_model(connection, "twin", "fast", "scripted", False)
    return "twin"


def upload_latest_model(page, server):
    click(page, "Upload a model")
    content = Study(server.workspace).models().models[0].file.read_bytes()
    file = {"name": "their model.safetensors", "mimeType": "application/octet-stream", "buffer": content}
    page.locator("input[type=file]").set_input_files(file)
    see(page, "Delete upload")


def test_the_report_and_ablations(page, server, cli):
    report = load_report(server.workspace)
    page.goto(f"{server.url}/training?tab=Report")
    for text in (report.verdict, *report.notes, "Calibration", f"{SHAKY} / steady"):
        see(page, text)
    see(page, "Learning curve")
    click(page, "Audit", "tab")
    see(page, report.audit.verdict)
    page.get_by_role("row").filter(has_text=report.audit.kinds[0].name).first.wait_for()
    arguments = ["ablate", f"--model={report.model}", "--no-retrain"]
    click(page, "Ablations", "tab")
    page.get_by_text("Also train with").click()
    click(page, "Run ablations")
    click(page, "Stop")
    assert runs(server, "ablate")[0].arguments == arguments
    see(page, "was stopped")
    cli(*arguments, "-w", server.workspace.root)
    page.reload()
    see(page, "Signals zeroed after training")
    see(page, "signals: no contact")
    page.get_by_role("columnheader", name=MARKUP).wait_for()


def test_a_model_is_explained_compared_named_downloaded_and_deleted(page, server, twin):
    study = Study(server.workspace)
    page.goto(f"{server.url}/training?tab=Ablations")
    see(page, "This model has not been ablated")
    assert "The ablation" not in page.get_by_test_id("stMain").text_content()

    click(page, "Mistakes", "tab")
    see(page, "This is not a clear error")
    see(page, "Split vote, 2 to 1")
    see_video(page)
    see(page, "Shaking limbs")
    see(page, "Each second scored alone")
    clips = server.workspace.clips(all_pairs(server.workspace)[9])
    scores = [
        f"{each.humanscore:.1f}" for each in load_model(study.models().models[0].file).score_batch(clips)
    ]
    assert (
        page.get_by_role("row").filter(has_text="HumanScore").get_by_role("cell").all_text_contents()[1:]
        == scores
    )
    click(page, "Open in Review", "link")
    page.locator('[data-pair="10"]').wait_for()

    visit(page, "Training")
    click(page, "Compare", "tab")
    assert page.get_by_role("row").filter(has_text="Seed").text_content() == "Seed70"
    assert not page.get_by_text("tested on different labels").count(), "a parent's labels do not test it"
    click(page, "Manage", "tab")
    assert (
        download(page, "Download model", "link").read_bytes()
        == model_path(server.workspace, twin).read_bytes()
    )
    page.get_by_label("Title").fill(MARKUP)
    click(page, "Save title")
    see(page, "The model is named")
    assert study.report(MARKUP).model == twin
    model_path(server.workspace, twin).unlink()
    page.reload()
    see(page, "This model's file is missing")
    click(page, "Delete this model")
    page.get_by_role("button", name="Delete for good").dblclick()
    see(page, "Download model")
    assert len(study.models().models) == 1 and not report_path(server.workspace, twin).exists()


@pytest.mark.soak
@pytest.mark.parametrize("kind", ["ZIP", "ONNX"][: 1 + SOAK])
def test_a_model_is_exported_as_a_reward(page, server, kind):
    page.goto(f"{server.url}/training?tab=Manage")
    click(page, f"Make {kind}")
    file = download(page, f"Download {kind}", "link")
    if kind == "ZIP":
        assert "humanscore_reward/__init__.py" in zipfile.ZipFile(file).namelist()
    else:
        assert [each.name for each in InferenceSession(file).get_inputs()] == ["qpos", "ref_qpos"]


@pytest.mark.soak_only
def test_an_uploaded_model_is_audited(page, server):
    report = load_report(server.workspace)
    page.goto(f"{server.url}/training?tab=Audit")
    upload_latest_model(page, server)
    see(page, "their_model on spoiled copies")
    see(page, report.audit.verdict)


def test_a_run_outlives_its_page_and_can_be_stopped_and_resumed(page, server):
    workspace = server.workspace
    page.goto(f"{server.url}/training?tab=Train")
    upload_latest_model(page, server)
    page.get_by_role("combobox", name="Preset").wait_for(state="detached")
    choose(page, "Labels", "Scripted labels")
    page.get_by_text("More options").click()
    page.get_by_role("textbox", name="Settings").fill("min_steps=100000 max_steps=0 patience=0")
    click(page, "Start training")
    see(page, "Training has run for")
    page.reload()
    see(page, "left at most")
    click(page, "Stop")
    see(page, "Training was stopped")
    see(page, "/their_model.safetensors --labels=scripted --seed=0 --set=min_steps=100000")
    assert len(list_models(workspace)) == 1

    click(page, "Resume")
    see(page, "Training has run for")
    first = load_report(workspace).model  # As if the run had saved its model, and were stopped just then.
    for path in (model_path, report_path):
        shutil.copyfile(path(workspace, first), path(workspace, "late"))
    with workspace.write() as connection:
        add_model(connection, "late", "fast", "scripted", False)
    click(page, "Stop")
    see(page, "Training saved late")
    assert not page.get_by_role("button", name="Resume").count()
    second, first = runs(server, "train")
    assert (first.arguments, first.state) == (second.arguments, "interrupted")
    Study(workspace).delete_model("late")
    click(page, "Delete upload")
    page.get_by_role("combobox", name="Preset").wait_for()
    assert not list((workspace.models / "uploaded").iterdir())
