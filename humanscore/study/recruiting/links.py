"""Making and listing the links that recruits join by."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection, Row

from annotate import addresses
from annotate.recruiting import checks, links
from db.counts import count_pairs
from db.overlap import votes_wanted
from db.workspace import Workspace
from humanscore.results.result import Result
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.parallel import Workers
from rollouts.utils.wording import counted


@dataclass(frozen=True)
class RecruitLink(Result):
    """`taken` of its `places` are in use. `codes` are for the `finished`, `screened` and `early`."""

    id: int
    link: str
    places: int
    taken: int
    quota: int
    expires_at: float
    open: bool
    codes: dict[str, str]
    return_url: str | None
    consent: str
    consent_version: str
    warnings: list[str] = field(default_factory=list)

    def sections(self) -> Iterator[str]:
        until = time.strftime("%Y-%m-%d %H:%M %Z", time.localtime(self.expires_at))
        state = f"Open until {until}" if self.open else f"Closed since {until}"
        yield f"{state}. {counted(self.places, 'place')} of {counted(self.quota, 'pair')} each."
        yield f"Code for those who finish: {self.codes['finished']}"
        yield f"Code for those who fail the qualification: {self.codes['screened']}"
        yield f"Code for those who find the pool finished: {self.codes['early']}"
        yield self.link


def open_link(
    workspace: Workspace, terms: links.Terms, gold: bool, url: str | None, render: bool
) -> RecruitLink:
    """Make the checks and then the link, at `url` or the address that the study was last served at."""
    from humanscore.study.recruiting.checks import gold_checks, spoiled_checks
    from humanscore.study.renders import check_jobs, render_all

    url = url and addresses.checked_url(url)
    with workspace.read() as connection:
        if not count_pairs(connection):
            raise HumanScoreError("This study has no pairs to judge yet. Run `humanscore pair` first.")
    kinds = checks.kinds_needed(terms.quota, terms.practice, terms.attention)
    made = (gold_checks if gold else spoiled_checks)(workspace, kinds)
    if render and (refused := render_all(check_jobs(workspace, made), Workers()).refused):
        raise refused[0]
    with workspace.write() as connection:
        opened = _describe(connection, links.create_link(connection, terms, made), url)
        wanted = votes_wanted(connection)
    if addresses.is_local(opened.link):
        opened.warnings.append("This link works on this computer alone. Give the public address with --url.")
    if wanted < 0.8 * terms.places * terms.quota:
        opened.warnings.append(
            f"The pool needs about {counted(wanted, 'more vote')}, and the places add up to "
            f"{terms.places * terms.quota:,}. Add pairs or raise the overlap, or some will end early."
        )
    return opened


def describe_links(connection: Connection) -> list[RecruitLink]:
    """Every link, the latest first."""
    return [_describe(connection, link, None) for link in links.list_links(connection)]


def _describe(connection: Connection, link: Row[Any], url: str | None) -> RecruitLink:
    return RecruitLink(
        id=link.id,
        link=f"{url or addresses.study_url(connection)}{addresses.JOIN}{link.token}",
        places=link.places,
        taken=links.places_taken(connection, link.id),
        quota=link.quota,
        expires_at=link.expires_at,
        open=link.expires_at > time.time(),
        codes=link.codes,
        return_url=link.return_url,
        consent=link.consent,
        consent_version=links.consent_version(link.consent),
    )
