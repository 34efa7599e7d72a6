"""The training page's view for naming a model, taking it away, and deleting it."""

import streamlit as st

from db.workspace import Workspace
from humanscore.jobs.runs import call
from humanscore.study.downloads import reward_path, write_reward
from humanscore.study.models.listing import MAX_TITLE, ModelEntry
from humanscore.study.study import Study
from humanscore.web.files import file_url
from humanscore.web.widgets.actions import doing
from humanscore.web.widgets.markup import ago, aside, download_link, note, row_text
from humanscore.web.widgets.memory import remember
from humanscore.web.widgets.runs import follow, is_running, launch, show_end

_REWARDS = {
    "onnx": ("ONNX file", "From batches of qpos and ref_qpos to HumanScores, in any ONNX runtime"),
    "zip": ("Torch reward", "A zipped folder for a training loop. It needs only torch and safetensors"),
}


def manage(study: Study, model: ModelEntry) -> None:
    """Draw the view."""
    left, right = st.columns(2)
    with left.card("Download", height="content"):
        _downloads(study.workspace, model)
    with right.card("Name", height="content"), st.form(f"name-{model.name}", border=False):
        key = f"title-{model.name}"
        st.text_input("Title", model.title or "", MAX_TITLE, key, placeholder="Such as: paper, round 2")
        aside(f"Commands take it in place of {model.name}, which was made {ago(model.created_at)}.")
        rename = doing("The model is named.", lambda: study.name_model(st.session_state[key], model.name))
        st.form_submit_button("Save title", on_click=rename)

    def delete() -> None:
        study.delete_model(model.name)
        remember("model", None)

    with right.popover("Delete this model", key=f"ask-{model.name}"):
        aside(f"{model.title or model.name} and its reports cannot be brought back. The labels stay.")
        st.button("Delete for good", f"delete-{model.name}", on_click=doing("The model is deleted.", delete))


def _downloads(workspace: Workspace, model: ModelEntry) -> None:
    if model.file is None:
        note("This model's file is missing. Put it back from a backup, or delete the model.", tone="error")
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        row_text("Model file", "For score, leaderboard and train --from, on any computer")
        download_link("Download model", file_url(workspace, model.file))
    if model.preset != "fast":
        aside("Only a model of the fast preset can be exported as a reward.")
        return
    for suffix, (title, about) in _REWARDS.items():
        path, work = reward_path(workspace, model.name, suffix), call(write_reward, model.name, suffix)
        with st.container(horizontal=True, vertical_alignment="center"):
            row_text(title, about)
            if path.exists():
                download_link(f"Download {suffix.upper()}", file_url(workspace, path))
                continue
            start, busy = doing("", launch, workspace, work), is_running(workspace, *work)
            st.button(f"Make {suffix.upper()}", f"{suffix}-{model.name}", disabled=busy, on_click=start)
        if (run := follow(workspace, work, "The export")) and run.state != "done":
            show_end(run, "The export")
