"""`streamlit run app.py` serves the workspace in HUMANSCORE_WORKSPACE, as `humanscore serve` does."""

import streamlit as st

from humanscore.web.server import streamlit_arguments

app = st.App(**streamlit_arguments())
