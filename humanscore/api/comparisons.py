"""Rollouts side by side, as a video or a filmstrip. No workspace is needed."""

from base64 import b64encode
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from humanscore.results.result import Result
from render.look import LONGEST_VIDEO, Look, PainterName
from rollouts.files import ReadOptions, RolloutSources, find_sources, read_source, source_name
from rollouts.floor import describe_shift, floor_shifts, levelled
from rollouts.g1 import FPS
from rollouts.robots import RobotLike, load_robot
from rollouts.rollout import Rollout
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.limits import check_range
from rollouts.utils.public import public
from rollouts.utils.wording import counted, one_or_more

MOST_ROLLOUTS, MOST_MOMENTS = 4, 16
_SMALLEST_PANE, _LARGEST_PANE = 64, 2160
_PLAYERS = {
    ".mp4": '<video controls loop style="max-width: 100%" src="data:video/mp4;base64,{}"></video>',
    ".gif": '<img style="max-width: 100%" src="data:image/gif;base64,{}">',
    ".png": '<img style="max-width: 100%" src="data:image/png;base64,{}">',
}
_LARGEST_IN_A_NOTEBOOK = 20_000_000


@dataclass(frozen=True)
class SideBySide(Result):
    """The file that `compare` wrote, the `seconds` that it covers, and its size. A notebook shows it."""

    path: Path
    seconds: float
    bytes: int
    warnings: list[str]

    def sections(self) -> Iterator[str]:
        yield f"Wrote {self.path}: {self.seconds:.1f} s, {self.bytes / 1000:,.0f} KB."

    def _repr_html_(self) -> str:
        if self.bytes > _LARGEST_IN_A_NOTEBOOK:
            return super()._repr_html_()
        content = b64encode(self.path.read_bytes()).decode()
        return _PLAYERS[self.path.suffix.lower()].format(content) + super()._repr_html_()


@public
def compare(
    rollouts: RolloutSources,
    out: str | PathLike[str],
    *,
    start: int = 0,
    end: int | None = None,
    moments: int = 6,
    names: bool | Sequence[str] = False,
    contacts: bool = Look.contacts,
    trails: bool = Look.trails,
    close_up: bool = Look.close_up,
    ghost: bool = Look.ghost,
    size: tuple[int, int] = (Look.width, Look.height),
    best: bool = Look.best,
    painter: PainterName = Look.painter,
    robot: RobotLike = None,
    fps: float | None = None,
    quat: str | None = None,
) -> SideBySide:
    """Draw one to four rollouts to an `.mp4` or `.gif` video, or to a `.png` filmstrip of `moments` columns.

    `start` and `end` are frames at 50 Hz, and `size` is one pane's. `names` is true for the trackers' names,
    or a caption for each rollout.
    """
    from render.filmstrip import write_filmstrip
    from render.video import write_video

    out = Path(out)
    if out.suffix.lower() not in _PLAYERS or out.is_dir():
        raise HumanScoreError(f"{out}: name a file that ends in .mp4 or .gif, or in .png for a filmstrip.")
    for length in size:
        check_range("Each side of --size", length, _SMALLEST_PANE, _LARGEST_PANE)
    check_range("--moments", moments, 1, MOST_MOMENTS)
    check_range("--start", start, 0)
    sources = [source for given in one_or_more(rollouts) for source in find_sources(given)]
    if not 0 < len(sources) <= MOST_ROLLOUTS:
        raise HumanScoreError(f"Name 1 to {MOST_ROLLOUTS} rollouts to compare, not {len(sources):,}.")
    options = ReadOptions(fps=fps, quat=quat, robot=load_robot(robot) if robot else None)
    read = [read_source(source, options) for source in sources]
    files = [source_name(source, number) for number, source in enumerate(sources, 1)]
    for file, rollout in zip(files, read, strict=True):
        read[0].robot.require(rollout.robot, files[0], file)
    end = _checked_end(start, end, max(rollout.frames for rollout in read))
    width, height = (length + length % 2 for length in size)  # Browsers need even sides.
    look = Look(
        painter, width, height, ghost, contacts, best, options.robot or read[0].robot, trails, close_up
    )
    shifts = list(map(floor_shifts, read))
    clips = [levelled(rollout, shift).window(start, end) for rollout, shift in zip(read, shifts, strict=True)]
    captions = _captions(names, read, [Path(file).stem for file in files])
    if out.suffix.lower() == ".png":
        write_filmstrip(clips, out, look, moments, captions, start)
    else:
        write_video(clips, out, look, captions)
    warnings = list(dict.fromkeys(warning for rollout in read for warning in rollout.warnings))
    warnings += dict.fromkeys(f"{out}: {describe_shift(shift)}" for _, shift in shifts if shift)
    return SideBySide(out, (end - start) / FPS, out.stat().st_size, warnings)


def _checked_end(start: int, end: int | None, frames: int) -> int:
    end = frames if end is None else min(end, frames)
    if start >= end:
        raise HumanScoreError(f"--start {start} must be below {end}: these rollouts have {frames} frames.")
    if end - start > LONGEST_VIDEO:
        raise HumanScoreError(
            f"At most {LONGEST_VIDEO:,} frames can be drawn. Pick some with --start and --end."
        )
    return end


def _captions(names: bool | Sequence[str], read: list[Rollout], files: list[str]) -> Sequence[str]:
    """The trackers' names, or the files' where those tell more panes apart."""
    if not isinstance(names, bool):
        if len(given := one_or_more(names)) != len(read):
            raise HumanScoreError(f"Give one name for each of the {counted(len(read), 'rollout')}.")
        return given
    trackers = [rollout.tracker for rollout in read]
    by_tracker = all(trackers) and len(set(trackers)) >= len(set(files))
    return (trackers if by_tracker else files) if names else ()
