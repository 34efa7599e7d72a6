"""The command that shows everything at work."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from db.location import DEFAULT_HOST
from humanscore.cli.desk import Host, MinWatch, Port
from humanscore.results.terminal import say

app = typer.Typer()


@app.command()
def demo(
    serve: Annotated[bool, typer.Option(help="Start the app afterwards.")] = True,
    open_browser: Annotated[bool, typer.Option("--open/--no-open", help="Open the app in a browser.")] = True,
    host: Host = DEFAULT_HOST,
    port: Port = None,
    min_watch: MinWatch = None,
    # Not the usual option: the variable that names a real study must not reach the demo.
    workspace: Annotated[
        Path, typer.Option("--workspace", "-w", help="A new folder, or an earlier demo's.", metavar="DIR")
    ] = Path("humanscore-demo"),
) -> None:
    """See it all work on bundled rollouts and scripted labels."""
    from humanscore.study.demo import demo as prepare_demo

    study = prepare_demo(workspace, say)
    say(f"The demo is in {workspace}. Its labels are scripted, so its figures say nothing about people.")
    report = [str(Path(sys.executable).with_name("humanscore")), "report", "-w", str(workspace)]
    say(f"Commands work on it too, such as: {shlex.join(report)}")
    if serve:
        study.serve(host=host, port=port, min_watch=min_watch, open_browser=open_browser)
