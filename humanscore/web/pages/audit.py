"""The training page's view of whether a model can be fooled: one of the study's, or an uploaded one."""

import streamlit as st
from pydantic import TypeAdapter

from humanscore.results.audit import OVERALL_BAR, Audit
from humanscore.results.report import Report
from humanscore.study.models.listing import audit_json
from humanscore.study.study import Study
from humanscore.web.widgets import plots
from humanscore.web.widgets.figures import Figures
from humanscore.web.widgets.markup import aside, note, table, tag
from humanscore.web.widgets.model_choice import choose_model
from humanscore.web.widgets.runs import result_of


def audit(study: Study, report: Report | None) -> None:
    """A report holds its model's audit. That of an older or an uploaded model is run when first shown."""
    left, right = st.columns([3, 2], vertical_alignment="bottom")
    with left:
        aside(
            "Copies of rollouts are spoiled in ways that anyone would notice, such as frozen, floating or "
            "sliding. A model that is fit to rank or train with scores them below the honest rollout."
        )
    with right:
        model = choose_model(
            study.workspace, "Audit", "audited", "The model above" if report else "No model yet"
        )
    if model is None and report is None:
        return
    found, notes = (None, []) if model or not report else (report.audit, report.notes)
    if found is None:
        status = Figures(study.workspace).get("status", study.status)
        name, added = model or (report and report.model), status.rollouts + status.replaced
        if not (plain := result_of(study.workspace, "Auditing", audit_json, name, added)):
            return
        found = TypeAdapter(Audit).validate_python(plain)
    note(*notes or found.notes, tone="warning")
    show_verdict(found)
    if found.pairs:
        left, right = st.columns(2)
        with left.container(border=True, height="stretch"):
            plots.altair(found.chart())
        with right.container(border=True):
            aside((figures := found.table()).title)
            st.html(table(figures.header, figures.rows))


def show_verdict(found: Audit) -> None:
    """The audit in a sentence."""
    sound = not found.fooled_by and (found.win_rate or 0) >= OVERALL_BAR
    note(tag("b", found.verdict), tone="good" if sound else "warning")
