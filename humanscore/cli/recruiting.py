"""Commands for a study with paid or volunteer strangers."""

from pathlib import Path
from typing import Annotated

import typer

from humanscore.cli import options
from humanscore.cli.desk import Url
from humanscore.cli.options import open_study
from humanscore.cli.output import show
from humanscore.results.terminal import say
from rollouts.utils.atomic import atomic_path
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.wording import counted

app = typer.Typer()
_COPIES = "The app's downloads with names are deleted. Your own exports and backups are yours to delete."


def _code(whom: str) -> typer.models.OptionInfo:
    return typer.Option(help=f"The completion code for those who {whom}.", show_default="random")


@app.command()
def recruit(
    places: Annotated[int | None, typer.Option(metavar="N", help="How many people may take part.")] = None,
    quota: Annotated[int | None, typer.Option(metavar="N", help="How many pairs each one judges.")] = None,
    days: Annotated[float, typer.Option(metavar="N", help="How long people can join.")] = 7,
    code: Annotated[str | None, _code("finish")] = None,
    screened_code: Annotated[str | None, _code("fail the qualification")] = None,
    early_code: Annotated[str | None, _code("find the pool finished")] = None,
    return_url: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Where people go at the end. {code} is their code.")
    ] = None,
    consent: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Your consent text, in Markdown.")
    ] = None,
    practice: Annotated[bool, typer.Option(help="Begin with practice and a qualification.")] = True,
    attention: Annotated[int, typer.Option(metavar="N", help="One in N pairs is a check; 0 for none.")] = 10,
    gold: Annotated[bool, typer.Option("--gold", help="Check with gold pairs, not spoiled copies.")] = False,
    close: Annotated[bool, typer.Option("--close", help="Close the open links, and make none.")] = False,
    url: Url = None,
    as_json: options.Json = False,
    workspace: options.WorkspacePath = options.DEFAULT_WORKSPACE,
) -> None:
    """Print one link by which strangers join, agree, qualify and judge their quota of pairs."""
    study = open_study(workspace)
    if close and places is None and quota is None:
        return say(f"Closed {counted(study.close_recruiting(), 'link')}. Those who have joined may finish.")
    if close or places is None or quota is None:
        raise HumanScoreError("Give --places and --quota to make a link, or --close alone to close it.")
    link = study.recruit(
        places,
        quota,
        days=days,
        code=code,
        screened_code=screened_code,
        early_code=early_code,
        return_url=return_url,
        consent=options.read_text(consent) if consent else None,
        practice=practice,
        attention=attention,
        gold=gold,
        url=url,
    )
    return show(link, as_json)


@app.command()
def recruits(
    csv: Annotated[Path | None, typer.Option(metavar="FILE", help="Also save every column here.")] = None,
    as_json: options.Json = False,
    workspace: options.WorkspacePath = options.DEFAULT_WORKSPACE,
) -> None:
    """Show each person's work, time, checks and concerns, to pay and approve from."""
    payroll = open_study(workspace).recruits()
    if csv:
        if csv.suffix.lower() != ".csv":
            raise HumanScoreError(f"{csv}: name a file that ends in .csv.")
        with atomic_path(csv) as partial:
            partial.write_bytes(payroll.to_csv())
    show(payroll, as_json)


@app.command()
def erase(
    name: Annotated[str, typer.Argument(help="An annotator's name or worker id.")],
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    workspace: options.WorkspacePath = options.DEFAULT_WORKSPACE,
) -> None:
    """Remove a person's id, notes and links for good. Their labels stay, under a random name."""
    study = open_study(workspace)
    if not yes:
        typer.confirm(f"Erase the id and notes of {name}? This cannot be undone.", abort=True)
    say(f"Erased. Their labels are now by {study.erase(name)}. {_COPIES}")
