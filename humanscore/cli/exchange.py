"""Commands that move labels in and out."""

import typer

app = typer.Typer()
