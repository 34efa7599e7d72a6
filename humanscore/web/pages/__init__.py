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


PAGES = (
    ResearcherPage("Progress", ":material/donut_large:", "progress", "progress"),
    ResearcherPage("Quality", ":material/verified:", "quality", "quality"),
    ResearcherPage("Review", ":material/gavel:", "review", "review"),
    ResearcherPage("Training", ":material/model_training:", "training", "training"),
    ResearcherPage("Leaderboard", ":material/leaderboard:", "leaderboard", "leaderboard"),
    ResearcherPage("Export", ":material/download:", "export", "export"),
    ResearcherPage("People", ":material/group:", "people", "people"),
    ResearcherPage("Settings", ":material/tune:", "settings", "settings"),
)
