"""Run from the repository's root as `python -m demo_motions`."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from demo_motions.references import write_references
from demo_motions.tracking import write_rollouts

BUNDLED = Path(__file__).parent.parent / "humanscore" / "demo_rollouts"
Policy = Annotated[Path, typer.Option(help="That tracker's ONNX file.", exists=True, dir_okay=False)]

app = typer.Typer(no_args_is_help=True, add_completion=False)


@app.command()
def references(out: Path) -> None:
    """Write the reference motions to OUT/<family>/<motion>.npz."""
    write_references(out)


@app.command()
def rollouts(twist2: Policy, wbc: Policy) -> None:
    """Make the rollouts in humanscore/demo_rollouts again."""
    with TemporaryDirectory() as folder:
        write_references(Path(folder))
        write_rollouts(Path(folder), {"twist2": twist2, "wbc": wbc}, BUNDLED)


app()
