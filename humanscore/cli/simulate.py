"""The command that makes rollouts."""

import typer

app = typer.Typer()
