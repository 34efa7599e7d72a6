"""Commands that look after the workspace itself."""

import typer

app = typer.Typer()
