"""The researcher pages. The app mounts them for researchers only, and imports each when first opened."""

from importlib import import_module
from typing import NamedTuple

from annotate.people import Person
from db.workspace import Workspace


class ResearcherPage(NamedTuple):
    """A page at /`url_path`, drawn by `show(workspace, person)` of the `module` in this package."""

    title: str
    icon: str
    url_path: str
    module: str

    def show(self, workspace: Workspace, person: Person) -> None:
        """Draw the page for the signed-in researcher."""
        import_module(f"{__name__}.{self.module}").show(workspace, person)


PAGES: tuple[ResearcherPage, ...] = ()
