"""The methods of `Study` for working with recruits."""

from __future__ import annotations

from typing import TYPE_CHECKING

from db.workspace import Workspace
from rollouts.utils.public import public

if TYPE_CHECKING:
    from humanscore.study.labelling.outlook import Outlook
    from humanscore.study.recruiting.links import RecruitLink
    from humanscore.study.recruiting.payroll import Payroll


class Recruiting:
    """A part of `Study`."""

    workspace: Workspace

    @public
    def recruit(
        self,
        places: int,
        quota: int,
        *,
        days: float = 7,
        code: str | None = None,
        screened_code: str | None = None,
        early_code: str | None = None,
        return_url: str | None = None,
        consent: str | None = None,
        practice: bool = True,
        attention: int = 10,
        gold: bool = False,
        url: str | None = None,
        render: bool = True,
    ) -> RecruitLink:
        """One link by which `places` strangers join, for `days`, to judge `quota` pairs each.

        `consent` is the text that they agree to, in Markdown. One in `attention` pairs is a check. Checks are
        spoiled copies of the study's rollouts, or with `gold` its gold pairs. Without `render`, their videos
        are left to the server. Completion codes that are left out are drawn at random.
        """
        from annotate.recruiting.links import Terms
        from humanscore.study.recruiting.links import open_link

        codes = code, screened_code, early_code
        terms = Terms(places, quota, days, *codes, return_url, consent, practice, attention)
        return open_link(self.workspace, terms, gold, url, render)

    @public
    def recruit_links(self) -> list[RecruitLink]:
        """Every link for recruits, open or closed, the latest first."""
        from humanscore.study.recruiting.links import describe_links

        with self.workspace.read() as connection:
            return describe_links(connection)

    @public
    def close_recruiting(self, link: int | None = None) -> int:
        """Close every link, or the one with this id, and count them. Those at work may finish."""
        from annotate.recruiting.links import close_links

        with self.workspace.write() as connection:
            return close_links(connection, link)

    @public
    def recruits(self) -> Payroll:
        """Each annotator's work, time, checks and concerns, to pay and approve from."""
        from annotate.recruiting.work import list_work
        from humanscore.study.recruiting.payroll import Payroll

        with self.workspace.read() as connection:
            return Payroll(list_work(connection))

    @public
    def erase(self, name: str) -> str:
        """Remove a person's id, notes and links for good. Return the random name that their labels keep."""
        from humanscore.study.recruiting.erasure import erase

        return erase(self.workspace, name)

    @public
    def outlook(self) -> Outlook:
        """Whether the ranking and the align rate have settled, and the hours and cost still to go."""
        from humanscore.study.labelling.outlook import study_outlook

        return study_outlook(self.workspace)
