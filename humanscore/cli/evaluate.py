"""Commands that measure rollouts and rank trackers."""

import typer

app = typer.Typer()
