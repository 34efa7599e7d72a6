"""The command line. Each module holds a few commands, and imports its heavy parts only when one runs."""

import io
import sys

import typer

from humanscore.cli import (
    datasets,
    demo,
    desk,
    evaluate,
    metrics,
    model,
    recruiting,
    scoring,
    simulate,
    storage,
    study,
    videos,
)
from humanscore.results.terminal import complain
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.progress import show_progress
from rollouts.utils.public import messages_as_written

app = typer.Typer(
    help="Judge humanoid motion tracking as people do: rollouts in; videos, labels and HumanScore out.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for module in (
    demo,
    simulate,
    study,
    videos,
    desk,
    model,
    recruiting,
    scoring,
    metrics,
    evaluate,
    datasets,
    storage,
):
    app.add_typer(module.app)


def main() -> None:
    """Run a command. What the user can fix ends in one message and exit status 1."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    show_progress()
    try:
        with messages_as_written():
            app(prog_name="humanscore")
    except HumanScoreError as error:
        complain(str(error))
        sys.exit(1)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        complain(f"{place}{error.strerror or error}. Fix that and run the command again.")
        sys.exit(1)
