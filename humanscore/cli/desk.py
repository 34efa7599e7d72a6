"""Commands that run the app and let people in."""

import typer

app = typer.Typer()
