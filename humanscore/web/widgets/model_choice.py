"""Choosing a model that need not be the study's own, such as the authors' checkpoint."""

from collections.abc import Mapping

import streamlit as st

from db.workspace import Workspace
from humanscore.study.uploads import MODEL_SUFFIXES, receive_model, received_models
from humanscore.web.widgets.actions import doing
from humanscore.web.widgets.memory import kept, remember


def choose_model(
    workspace: Workspace, label: str, name: str, nothing: str, own: Mapping[str, str] | None = None
) -> str | None:
    """What a command takes for one of the `own` titled models or an uploaded file. None for `nothing`."""
    titles = {"": nothing, **(own or {}), **received_models(workspace)}

    def take() -> None:
        if file := st.session_state[f"upload-{name}"]:
            remember(name, receive_model(workspace, file.name, file.getvalue()), link=False)

    with st.container(horizontal=True, vertical_alignment="bottom"):
        chosen = st.selectbox(
            label, titles, format_func=titles.__getitem__, **kept(name, "", titles, link=False)
        )
        st.popover("Upload a model").file_uploader(
            "A model file, or the authors' checkpoint",
            MODEL_SUFFIXES,
            key=f"upload-{name}",
            on_change=doing("", take),
        )
    return chosen or None
