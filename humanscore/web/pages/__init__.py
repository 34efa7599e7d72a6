"""The researcher pages. The app mounts them for researchers only, and imports each when first opened."""

from importlib import import_module
from typing import NamedTuple

from annotate.people import Person
from humanscore.study.study import Study


class ResearcherPage(NamedTuple):
    """A page at /`url_path`, drawn by `show(study, person)` of the module of that name here."""

    title: str
    icon: str
    url_path: str

    def show(self, study: Study, person: Person) -> None:
        """Draw the page for the signed-in researcher."""
        import_module(f"{__name__}.{self.url_path}").show(study, person)


PAGES = (
    ResearcherPage("Rollouts", ":material/directions_walk:", "rollouts"),
    ResearcherPage("Progress", ":material/donut_large:", "progress"),
    ResearcherPage("Quality", ":material/verified:", "quality"),
    ResearcherPage("Review", ":material/gavel:", "review"),
    ResearcherPage("Training", ":material/model_training:", "training"),
    ResearcherPage("Leaderboard", ":material/leaderboard:", "leaderboard"),
    ResearcherPage("Export", ":material/download:", "export"),
    ResearcherPage("People", ":material/group:", "people"),
    ResearcherPage("Settings", ":material/tune:", "settings"),
)
