"""The page that says how far the labels can be trusted."""

from collections.abc import Sequence

import streamlit as st

from annotate.alpha import Alpha
from annotate.people import Person
from annotate.quality import Quality, Record, Share
from humanscore.results.colours import OURS, WARNING
from humanscore.results.interval_chart import Estimate
from humanscore.study.study import Study
from humanscore.web.widgets import plots
from humanscore.web.widgets.figures import Figures
from humanscore.web.widgets.markup import (
    MISSING,
    Html,
    aside,
    heading,
    note,
    number,
    one_page,
    span,
    table,
    tag,
    tiles,
)
from humanscore.web.widgets.memory import kept
from humanscore.web.widgets.origins import choose_origin
from rollouts.utils.wording import counted

ANNOTATORS_A_PAGE = 20
_ORDERS = {
    "Concerns first": lambda record: (-len(record.concerns), -record.votes),
    "Lowest agreement first": lambda record: (record.agreement.value is None, record.agreement.value),
    "Quickest first": lambda record: (record.seconds is None, record.seconds),
    "By name": lambda record: record.person.name.casefold(),
}


def show(study: Study, person: Person) -> None:
    """Draw the page."""
    corner = heading("Quality", "Whether annotators agree, and who needs a closer look.")
    figures = Figures(study.workspace)
    origin = choose_origin(corner, figures.get("origins", study.origins))
    quality = figures.get(("quality", origin), lambda: study.quality(origin))
    if quality.annotators:
        _headlines(quality, origin)
        shown = _annotators(quality.annotators, origin)
        _charts(quality, shown, origin)
    else:
        note("Nobody has voted yet. Invite annotators on the People page.")
    figures.offer_refresh(corner)


def _headlines(quality: Quality, origin: str) -> None:
    def alpha(name: str, found: Alpha) -> tuple[str, str, str]:
        remark = ", ".join(filter(None, [span(found.interval), counted(found.pairs, "shared pair")]))
        return name, number(found.value, "z.2f"), remark

    def pooled(name: str, shares: list[Share], noun: str) -> tuple[str, str, str]:
        share = Share(sum(share.hits for share in shares), sum(share.total for share in shares))
        return name, number(share.value, ".0%"), f"of {counted(share.total, noun)}"

    records = [record for record in quality.annotators if not record.person.excluded]
    tiles(
        alpha(f"Krippendorff's alpha, {origin} labels", quality.alpha),
        alpha("Alpha with all ties as one answer", quality.winner),
        pooled("Gold accuracy", [record.gold for record in records], "gold answer"),
        pooled("Same answer when repeated", [record.repeats for record in records], "repeat"),
    )
    if not quality.alpha.pairs:
        note("Agreement needs pairs with two votes. Raise the overlap on the Settings page.")


def _annotators(records: list[Record], origin: str) -> Sequence[Record]:
    def share(found: Share) -> Html:
        return (
            tag("span", f"{found.value:.0%}", tag("small", f"of {found.total:,}"), class_="hs-share")
            if found.total
            else Html(MISSING)
        )

    with st.card("Annotators" if origin == "human" else "Scripted judges") as card:
        order = card.header_extras.selectbox(
            "Order",
            _ORDERS,
            label_visibility="collapsed",
            width=220,
            **kept("order", next(iter(_ORDERS)), _ORDERS),
        )
        place = st.container()
        shown = one_page(sorted(records, key=_ORDERS[order]), ANNOTATORS_A_PAGE, f"annotators-{origin}")
        header = [
            "Name",
            "Concerns",
            "Votes",
            "Agreement",
            "Gold",
            "Repeats",
            "Chose left",
            "Time a label",
            "Watched",
        ]
        rows = [
            [
                record.person.name + " (excluded)" * record.person.excluded,
                ", ".join(record.concerns),
                f"{record.votes:,}",
                *map(share, (record.agreement, record.gold, record.repeats, record.left)),
                MISSING if record.seconds is None else f"{record.seconds:.1f} s",
                number(record.watched, ".0%"),
            ]
            for record in shown
        ]
        place.html(table(header, rows, names=2))
        aside(
            "Agreement is the share of other votes on the same pairs that match. Sides are random, so "
            "Chose left should be near 50%. Time and Watched are medians. Exclude someone on the People page."
        )
    return shown


def _charts(quality: Quality, records: Sequence[Record], origin: str) -> None:
    def shares(field: str) -> list[Estimate]:
        found = [(record, getattr(record, field)) for record in records]
        return [
            Estimate(
                record.person.name,
                share.value,
                getattr(record, f"{field}_interval"),
                WARNING if record.concerns else OURS,
            )
            for record, share in found
            if share.total
        ]

    families = [
        Estimate(f"{name}, {counted(found.pairs, 'pair')}", found.value, found.interval)
        for name, found in quality.families.items()
    ]
    charts = (
        ("Alpha by family", families, "1 is full agreement, 0 is chance", ".2f", 0),
        ("Agreement with the others", shares("agreement"), "Votes that match", ".0%", None),
        ("Left bias", shares("left"), "Winners that were on the left", ".0%", 0.5),
    )
    for column, (title, rows, axis, form, line) in zip(st.columns(len(charts)), charts, strict=True):
        with column.card(title, caption=f"{origin.capitalize()} labels, with 95 % intervals"):
            plots.estimates(rows, axis, form, line)
            if all(row.value is None for row in rows):
                aside("Too few votes so far.")
