"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from db.location import DEFAULT_WORKSPACE, WORKSPACE_VARIABLE
from db.verdicts import LabelSelection
from rollouts.utils.errors import HumanScoreError

if TYPE_CHECKING:
    from humanscore.study.study import Study

__all__ = ["DEFAULT_WORKSPACE"]

WorkspacePath = Annotated[
    Path, Option("--workspace", "-w", envvar=WORKSPACE_VARIABLE, help="The study's folder.", metavar="DIR")
]
RolloutPaths = Annotated[list[Path], Argument(help="Rollout files, or folders of them.", metavar="PATH...")]
Json = Annotated[bool, Option("--json", help="Print JSON alone.")]
Jobs = Annotated[int | None, Option(min=1, help="Worker processes.", show_default="every core")]
Ray = Annotated[str | None, Option(help="Run on the Ray cluster at this address.", metavar="ADDRESS")]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, help="The same seed gives the same result.", metavar="S")]
Robot = Annotated[
    str | None,
    Option(
        help="g1, h1, t1, or an MJCF or description file.",
        metavar="NAME|FILE",
        show_default="that of the workspace or the files, or else g1",
    ),
]
Labels = Annotated[LabelSelection, Option(help="The origin of the labels to use.")]
Fps = Annotated[float | None, Option(help="The frame rate of files that do not state one.", metavar="F")]
Quat = Annotated[Literal["xyzw", "wxyz"] | None, Option(help="The quaternion order, where it is in doubt.")]
Family = Annotated[str | None, Option(help="The motion family, in place of the folder's name.")]


def open_study(workspace: Path, *, create: bool = False) -> "Study":
    """The study of a `--workspace` option. It is imported here, so that `--help` loads no database code."""
    from humanscore.study.study import Study

    return Study(workspace, create=create)


def read_text(path: Path) -> str:
    """A text file that an option names."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise HumanScoreError(f"{path}: this is not UTF-8 text. Save it as plain text in UTF-8.") from error
