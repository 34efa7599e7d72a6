"""Commands that run the app and let people in."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from db.location import DEFAULT_HOST, DEFAULT_PORT
from humanscore.cli import options
from humanscore.cli.options import open_study
from humanscore.cli.output import show
from humanscore.results.terminal import warn

app = typer.Typer()

Host = Annotated[str, typer.Option(help="The address to listen on; 0.0.0.0 lets a network in.", metavar="H")]
Port = Annotated[
    int | None,
    typer.Option(min=0, max=65535, metavar="P", show_default=f"the first free one from {DEFAULT_PORT}"),
]
MinWatch = Annotated[
    float | None,
    typer.Option(
        min=0, help="How much must play before a vote.", metavar="SECONDS", show_default="the whole clip"
    ),
]
Url = Annotated[
    str | None,
    typer.Option(help="The address to put in links, such as that of a proxy or a tunnel.", metavar="ADDRESS"),
]


@app.command()
def serve(
    host: Host = DEFAULT_HOST,
    port: Port = None,
    min_watch: MinWatch = None,
    url: Url = None,
    render: Annotated[bool, typer.Option(help="Render videos ahead of the annotators.")] = True,
    open_browser: Annotated[bool, typer.Option("--open", help="Open your link in a browser.")] = False,
    workspace: options.WorkspacePath = options.DEFAULT_WORKSPACE,
) -> None:
    """Run the labelling app and the researcher pages, and print your sign-in link."""
    open_study(workspace, create=True).serve(
        host=host, port=port, min_watch=min_watch, open_browser=open_browser, url=url, render=render
    )


@app.command()
def invite(
    names: Annotated[
        list[str] | None, typer.Argument(help="A name from imported labels signs in that same person.")
    ] = None,
    file: Annotated[Path | None, typer.Option(help="A text file with one name a line.")] = None,
    role: Annotated[
        Literal["annotator", "researcher"] | None,
        typer.Option(help="Researchers also see trackers and scores.", show_default="annotator, if new"),
    ] = None,
    url: Url = None,
    workspace: options.WorkspacePath = options.DEFAULT_WORKSPACE,
) -> None:
    """Print a sign-in link for each person. It works until it is revoked."""
    from annotate.addresses import checked_url
    from db.workspace import is_workspace

    names = [*(names or []), *filter(str.strip, options.read_text(file).splitlines() if file else [])]
    if not names:
        raise typer.BadParameter("Give one or more names, or --file.")
    url = url and checked_url(url)
    if not is_workspace(workspace):
        warn(f"{workspace}: no study was here, so an empty one is started. For another, name it with -w.")
    show(open_study(workspace, create=True).invite(names if len(names) > 1 else names[0], role=role, url=url))
