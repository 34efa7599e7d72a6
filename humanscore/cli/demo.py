"""The command that shows everything at work."""

import typer

app = typer.Typer()
