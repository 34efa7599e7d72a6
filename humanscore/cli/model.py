"""Commands that train, validate and use HumanScore."""

import typer

app = typer.Typer()
