"""Choosing a model that need not be the study's own, such as the authors' checkpoint."""

from collections.abc import Mapping

import streamlit as st

from db.workspace import Workspace
from humanscore.study.uploads import MODEL_SUFFIXES, delete_received_model, receive_model, received_models
from humanscore.web.widgets.actions import doing
from humanscore.web.widgets.memory import kept, remember


def choose_model(
    workspace: Workspace, label: str, name: str, nothing: str, own: Mapping[str, str] | None = None
) -> str | None:
    """What a command takes for one of the `own` titled models or an uploaded file. None for `nothing`."""
    uploaded = received_models(workspace)
    titles = {"": nothing, **(own or {}), **uploaded}
    key = f"upload-{name}-{st.session_state.setdefault('uploads', 0)}"

    def take() -> None:
        if file := st.session_state[key]:
            remember(name, receive_model(workspace, file.name, file.getvalue()), link=False)
            st.session_state["uploads"] += 1  # A new key closes the popover and frees the file's memory.

    with st.container(horizontal=True, vertical_alignment="bottom"):
        chosen = st.selectbox(
            label, titles, format_func=titles.__getitem__, **kept(name, "", titles, link=False)
        )
        st.popover("Upload a model", key=f"ask-{key}").file_uploader(
            "A model file, or the authors' checkpoint",
            MODEL_SUFFIXES,
            key=key,
            on_change=doing("", take),
        )
        if chosen in uploaded:
            delete = doing("The uploaded model is deleted.", delete_received_model, workspace, chosen)
            st.button("Delete upload", f"delete-{chosen}", type="tertiary", on_click=delete)
    return chosen or None
