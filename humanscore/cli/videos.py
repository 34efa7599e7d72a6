"""Commands that make videos."""

import typer

app = typer.Typer()
