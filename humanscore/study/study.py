"""`Study`: one method for each command that works on a workspace.

A method imports its heavy parts when it is called, so that `status` does not wait for torch.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, overload

from db.backup import copy_workspace, create_workspace
from db.location import DEFAULT_WORKSPACE
from db.verdicts import LabelSelection
from db.workspace import Workspace
from humanscore.datasets.options import ExportOptions, Format, Unit
from humanscore.study.recruiting.methods import Recruiting
from humanscore.study.supervision import Supervision
from render.look import PainterName
from rollouts.robots import G1
from rollouts.utils.parallel import Workers
from rollouts.utils.public import public
from rollouts.utils.wording import one_or_more

if TYPE_CHECKING:
    from humanscore.api.models import Calibrated, ExportedModel
    from humanscore.api.scores import Scores
    from humanscore.datasets.exports import Exported
    from humanscore.datasets.imports import Imported
    from humanscore.results.ablation import Ablation
    from humanscore.results.audit import Audit
    from humanscore.results.report import Report
    from humanscore.study.benchmark import BenchmarkResult
    from humanscore.study.catalogue import AddResult
    from humanscore.study.labelling.invitations import Invitation, Invitations
    from humanscore.study.labelling.scripted_labels import JudgeResult
    from humanscore.study.leaderboard.board import Scope
    from humanscore.study.leaderboard.result import Leaderboard
    from humanscore.study.pairs import PairResult
    from humanscore.study.renders import RenderResult
    from humanscore.study.status import Status
    from rollouts.files import RolloutSources
    from rollouts.robots import RobotLike

FilePath = str | PathLike[str]
Names = str | Sequence[str]


class Study(Recruiting, Supervision):
    """The study in a workspace folder, which is created if it is not there unless `create` is false.

    Keywords are named as the command's options are. `jobs` is a number of processes, by default one a core,
    and `ray` the address of a Ray cluster.
    """

    @public
    def __init__(self, workspace: FilePath | Workspace = DEFAULT_WORKSPACE, *, create: bool = True) -> None:
        if not isinstance(workspace, Workspace):
            workspace = Workspace(Path(workspace), create=create)
        self.workspace = workspace
        self.root = self.workspace.root

    def __repr__(self) -> str:
        return f"Study({str(self.root)!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Release the database's connections. Everything is saved already."""
        self.workspace.close()

    # The workspace

    @classmethod
    @public
    def create(cls, workspace: FilePath, *, database: str | None = None) -> Self:
        """Start an empty study in a new folder, with its tables in PostgreSQL if `database` is a URL."""
        return cls(create_workspace(Path(workspace), database))

    @classmethod
    @public
    def restore(cls, backup: FilePath, workspace: FilePath, *, database: str | None = None) -> Self:
        """Make a new workspace from a backup, or from any workspace."""
        with cls(backup, create=False) as source:
            copy_workspace(source.workspace, Path(workspace), database)
        return cls(workspace)

    @public
    def backup(self, out: FilePath) -> Path:
        """Copy the study as it stands at one moment into the new folder `out`, also while people label."""
        copy_workspace(self.workspace, Path(out))
        return Path(out)

    @public
    def status(self) -> Status:
        """Counts of what the study holds, and the next useful command."""
        from humanscore.study.status import study_status

        return study_status(self.workspace)

    @public
    def set_robot(self, robot: RobotLike) -> None:
        """Take a corrected description of the study's robot, and measure its rollouts again. Labels stay."""
        from db.robot_change import change_robot
        from rollouts.robots import load_robot

        change_robot(self.workspace, load_robot(robot))

    # Rollouts and pairs

    @public
    def add(
        self,
        rollouts: RolloutSources,
        *,
        tracker: str | None = None,
        family: str | None = None,
        motion: str | None = None,
        fps: float | None = None,
        quat: str | None = None,
        robot: RobotLike = None,
        jobs: int | None = None,
    ) -> AddResult:
        """Check rollouts and copy them in: a file, a folder, a dict of arrays, or a list of these.

        A dict holds what a rollout file does. Name it by the keywords, or by its own keys `tracker`,
        `family` and `motion`. The good rollouts are taken, and the others are listed in `refused`.
        The study keeps the `robot` of its first rollouts.
        """
        from humanscore.study.additions import add_rollouts
        from rollouts.files import ReadOptions, find_sources
        from rollouts.robots import load_robot

        options = ReadOptions(tracker, family, fps, quat, motion, load_robot(robot) if robot else None)
        return add_rollouts(self.workspace, find_sources(rollouts), options, jobs)

    @public
    def benchmark(self, motions: FilePath | Sequence[FilePath], *, unmark: bool = False) -> BenchmarkResult:
        """Keep motions, given by name or in a HumanTracker `test.json`, out of pairs and training."""
        from humanscore.study.benchmark import mark_motions

        return mark_motions(self.workspace, one_or_more(motions), unmark)

    @public
    def pair(
        self, count: int = 1000, *, strategy: Literal["balanced", "uncertain"] = "balanced", seed: int = 0
    ) -> PairResult:
        """Add up to `count` pairs to the pool."""
        from humanscore.study.pairs import add_pairs

        return add_pairs(self.workspace, count, strategy, seed)

    @public
    def render(
        self,
        *,
        limit: int | None = None,
        pair: int | Sequence[int] = (),
        clip: tuple[str, int, int] | None = None,
        painter: PainterName | None = None,
        ghost: bool | None = None,
        jobs: int | None = None,
        ray: str | None = None,
    ) -> RenderResult:
        """Render missing videos: the pool's, those of some pairs, or a clip's (content id, start, end).

        The study keeps a new `painter` or `ghost` for every later video.
        """
        from humanscore.study.renders import render_missing
        from humanscore.study.videos import change_look

        look = change_look(self.workspace, painter, ghost)
        result = render_missing(self.workspace, limit, one_or_more(pair), clip, Workers(jobs, ray))
        result.new_look = look.name if look else None
        return result

    # People and labels

    @overload
    def invite(self, name: str, *, role: Any = ..., url: str | None = ..., new: bool = ...) -> Invitation: ...

    @overload
    def invite(
        self, name: list[str], *, role: Any = ..., url: str | None = ..., new: bool = ...
    ) -> Invitations: ...

    @public
    def invite(
        self,
        name: Names,
        *,
        role: Literal["annotator", "researcher"] | None = None,
        url: str | None = None,
        new: bool = False,
    ) -> Invitation | Invitations:
        """A sign-in link for one person, or each of a list. `url` is the server's address, if not its last.

        A known name signs in that same person, unless `new` is set, which refuses it.
        """
        from humanscore.study.labelling.invitations import invite

        made = invite(self.workspace, one_or_more(name), role, url, new)
        return made.invitations[0] if isinstance(name, str) else made

    @public
    def serve(self, **options: Any) -> None:
        """Run the app until it is interrupted, after printing your sign-in link.

        The options are `host`, `port`, `min_watch`, `url`, `render` and `open_browser`.
        """
        from humanscore.web.server import serve

        serve(self.workspace, **options)

    @public
    def judge(self, judge: str = "smoothness", *, count: int | None = None, seed: int = 0) -> JudgeResult:
        """Label the pool's pairs with a noisy script. The labels are marked as scripted."""
        from humanscore.study.labelling.scripted_labels import JudgeResult, add_scripted_labels

        return JudgeResult(add_scripted_labels(self.workspace, judge, seed, count))

    @public
    def import_labels(self, path: FilePath, *, origin: Literal["human", "scripted"] = "human") -> Imported:
        """Take in a table, an `hf` export or a HumanTracker folder: every label, or none if any is bad."""
        from humanscore.datasets.imports import import_labels

        return import_labels(self.workspace, Path(path), origin)

    @public
    def export_labels(
        self,
        out: FilePath,
        *,
        format: Format | None = None,
        labels: LabelSelection = ExportOptions.labels,
        by: Unit = ExportOptions.by,
        family: Names = (),
        annotator: Names = (),
        split: Names = (),
        names: bool | None = None,
        videos: bool = False,
        relative_paths: bool = False,
        force: bool = False,
    ) -> Exported:
        """Write a preference dataset. By default, recruits and everybody in a folder get pseudonyms."""
        from humanscore.datasets.exports import export_labels

        filters = one_or_more(family), one_or_more(annotator), one_or_more(split)
        options = ExportOptions(format, labels, by, *filters, names, videos, relative_paths, force)
        return export_labels(self.workspace, Path(out), options)

    # Models

    @public
    def train(
        self,
        preset: str | None = None,
        *,
        labels: LabelSelection = "human",
        seed: int = 0,
        settings: Mapping[str, Any] | None = None,
        without: Collection[str] = (),
        forces: bool = False,
        future_reference: bool = False,
        parent: FilePath | None = None,
        device: str = "auto",
        jobs: int | None = None,
    ) -> Report:
        """Train HumanScore, make it the latest model, and validate it on unseen motions.

        `parent` is a model to go on from, as a name or a file. `preset` is its preset, or else `fast`.
        """
        from humanscore.study.models.scoring import model_file
        from humanscore.study.models.training import train_model

        return train_model(
            self.workspace,
            preset,
            labels,
            seed,
            overrides=settings,
            without=one_or_more(without),
            forces=forces,
            future_reference=future_reference,
            parent_file=model_file(self.workspace, parent) if parent else None,
            device=device,
            workers=Workers(jobs),
        )

    @public
    def report(self, model: str | None = None, *, plot: FilePath | None = None) -> Report:
        """The validation of one of the study's models, by default the latest. `plot` is a file to draw in."""
        from humanscore.study.models.reports import load_report

        report = load_report(self.workspace, model)
        if plot:
            from humanscore.results.charts import save_chart

            save_chart(report.chart(), Path(plot))
        return report

    @public
    def ablate(
        self, model: str | None = None, *, retrain: bool = True, plot: FilePath | None = None
    ) -> Ablation:
        """Which signals, and how much context, a model's align rate depends on."""
        from humanscore.study.models.ablations import ablate

        return ablate(self.workspace, model, retrain=retrain, plot=Path(plot) if plot else None)

    @public
    def audit(self, model: FilePath | None = None) -> Audit:
        """How a model scores spoiled copies of unseen rollouts. `model` is a name or a file."""
        from humanscore.study.models.audits import audit_model
        from humanscore.study.models.scoring import model_file

        return audit_model(self.workspace, model_file(self.workspace, model))

    @public
    def score(self, rollouts: RolloutSources, *, model: FilePath | None = None, **options: Any) -> Scores:
        """As `humanscore.score`, with the study's robot. `model` is a file or a name, or else the latest."""
        from humanscore.api.scores import score
        from humanscore.study.models.scoring import model_file
        from humanscore.study.models.trust import model_notes

        file = model_file(self.workspace, model)
        if self.workspace.robot != G1 and not (options.get("robot") or options.get("any_robot")):
            options["robot"] = self.workspace.robot
        return score(rollouts, file, notes=model_notes(file, self.workspace), **options)

    @public
    def calibrate(
        self,
        rollouts: RolloutSources,
        *,
        name: str | None = None,
        out: FilePath | None = None,
        **options: Any,
    ) -> Calibrated:
        """As `humanscore.calibrate` for the latest model. Without `out`, the result is the new latest."""
        from humanscore.api.models import calibrate
        from humanscore.study.models.scoring import add_recalibrated, model_file

        options["robot"] = options.get("robot") or self.workspace.robot
        if out is None:
            return add_recalibrated(self.workspace, rollouts, name, options)
        return calibrate(rollouts, model_file(self.workspace, None), out, name=name, **options)

    @public
    def export_model(
        self, out: FilePath, *, model: FilePath | None = None, robot: RobotLike = None
    ) -> ExportedModel:
        """As `humanscore.export_model`. `model` is a file or a name, by default the latest."""
        from humanscore.api.models import write_reward
        from humanscore.study.models.scoring import model_file
        from humanscore.study.models.trust import model_notes

        file = model_file(self.workspace, model)
        return write_reward(file, Path(out), robot, model_notes(file, self.workspace))

    # Rankings

    @public
    def leaderboard(
        self,
        *,
        model: FilePath | None = None,
        tracker: Names = (),
        motions: Scope = "all",
        labels: LabelSelection | None = None,
        protocol: Literal["paper", "released"] = "paper",
        columns: Names = (),
        jobs: int | None = None,
        ray: str | None = None,
    ) -> Leaderboard:
        """Rank the trackers. `model` is a file, or the name of one of the study's, by default the latest."""
        from db.models import find_model_file
        from humanscore.study.leaderboard.board import BoardOptions, build_leaderboard
        from humanscore.study.leaderboard.columns import column_names

        file = find_model_file(self.workspace, model)
        options = BoardOptions(file, one_or_more(tracker), motions, labels, protocol, column_names(columns))
        return build_leaderboard(self.workspace, options, Workers(jobs, ray))
