from contextlib import closing
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import func, select

from annotate.people import set_excluded
from db.label_tables import labels
from humanscore.web.widgets import figures
from humanscore.web.widgets.figures import Figures, forget
from humanscore.web.widgets.markup import tag
from tests.labelling import label_pairs
from tests.serving import wait_for
from tests.support import make_study


def count_labels(connection):
    return connection.scalar(select(func.count()).select_from(labels))


@pytest.fixture
def costly(study, monkeypatch):
    """A study in which every figure counts as costly, and one is out of date by a label."""
    monkeypatch.setattr(figures, "CHEAP_SECONDS", -1)
    monkeypatch.setattr(figures, "REST", float("inf"))
    assert Figures(study).read(count_labels) == 0
    label_pairs(study, {1: "a"})
    return study


def test_a_cheap_figure_is_always_fresh(costly, monkeypatch):
    monkeypatch.setattr(figures, "CHEAP_SECONDS", float("inf"))
    assert Figures(costly).read(count_labels) == 1


def test_a_costly_figure_outlasts_votes_and_says_so(costly):
    view = Figures(costly)
    assert view.read(count_labels) == 0
    assert view.behind


def test_a_costly_figure_catches_up_in_the_background(costly, monkeypatch):
    monkeypatch.setattr(figures, "REST", 0)
    assert Figures(costly).read(count_labels) == 0
    wait_for(lambda: Figures(costly).read(count_labels) == 1)


def test_a_researchers_action_shows_at_once(costly):
    forget(costly)
    view = Figures(costly)
    assert (view.read(count_labels), view.behind) == (1, None)


def test_figures_are_read_on_either_engine(tmp_path, database_url):
    with closing(make_study(tmp_path, url=database_url)) as workspace:
        label_pairs(workspace, {1: "a"})
        assert Figures(workspace).read(count_labels) == 1


def test_an_exclusion_made_elsewhere_shows_at_once(costly):
    with costly.write() as connection:
        set_excluded(connection, 1, True)
    assert Figures(costly).read(count_labels) == 1


@given(st.text("<>&\"'=/ ab;#!-", min_size=1))
def test_text_stays_text(text):
    seen, parser = [], HTMLParser()
    parser.handle_starttag = lambda name, attributes: seen.append((name, attributes))
    parser.handle_data = seen.append
    parser.feed(tag("p", text, title=text))
    assert seen == [("p", [("title", text)]), text]
