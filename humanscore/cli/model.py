"""Commands that train, validate and use HumanScore."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Option

from humanscore.cli import options
from humanscore.cli.options import open_study
from humanscore.cli.output import finish_batch, print_json, print_table, show
from humanscore.results.terminal import say, warn
from rm.settings import Preset
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.wording import counted, origin_note

app = typer.Typer()

_LATEST = "the workspace's latest"
ModelFile = Annotated[
    Path | None,
    Option(help="A model file, or one of the authors' checkpoints.", metavar="FILE", show_default=_LATEST),
]
ModelName = Annotated[
    str | None, Option(help="One of the workspace's models.", metavar="NAME", show_default=_LATEST)
]
Plot = Annotated[Path | None, Option(help="Draw charts to this SVG, PNG, PDF or HTML file.", metavar="FILE")]


@app.command()
def judge(
    judge: Annotated[str, Option(help="smoothness, worst_moment or rhythm.", metavar="NAME")] = "smoothness",
    count: Annotated[
        int | None, Option(min=1, help="The most pairs to label.", metavar="N", show_default="all")
    ] = None,
    seed: options.Seed = 0,
    workspace: options.WorkspacePath = options.DEFAULT_WORKSPACE,
) -> None:
    """Label the pool's pairs with a noisy script, to try things out. The labels are marked as scripted."""
    show(open_study(workspace).judge(judge, count=count, seed=seed))


@app.command()
def train(
    preset: Annotated[
        Preset, Option(help="The compact ensemble, the paper's model or the released one.")
    ] = "fast",
    labels: options.Labels = "human",
    seed: options.Seed = 0,
    settings: Annotated[
        list[str] | None,
        Option("--set", help="Change a setting, such as epochs=10. Repeatable.", metavar="NAME=VALUE"),
    ] = None,
    without: Annotated[
        list[str] | None, Option(help="Leave out a signal, such as contact. Repeatable.", metavar="SIGNAL")
    ] = None,
    forces: Annotated[
        bool, Option("--forces", help="Also read foot_force, which every scored rollout must then have.")
    ] = False,
    future_reference: Annotated[
        bool, Option("--future-reference", help="Also read the coming reference.")
    ] = False,
    device: Annotated[
        Literal["auto", "cpu", "cuda"], Option(help="auto takes CUDA when it is present.")
    ] = "auto",
    jobs: options.Jobs = None,
    json: options.Json = False,
    workspace: options.WorkspacePath = options.DEFAULT_WORKSPACE,
) -> None:
    """Train HumanScore on the labels and validate it on unseen motions. Resumes after a kill."""
    changed = dict(setting.partition("=")[::2] for setting in settings or ())
    result = open_study(workspace).train(
        preset,
        labels=labels,
        seed=seed,
        settings=changed,
        without=without or (),
        forces=forces,
        future_reference=future_reference,
        device=device,
        jobs=jobs,
    )
    show(result, json)


@app.command()
def report(
    model: ModelName = None,
    plot: Plot = None,
    json: options.Json = False,
    workspace: options.WorkspacePath = options.DEFAULT_WORKSPACE,
) -> None:
    """Show a model's validation: its align rate beside the baselines, its calibration and its mistakes."""
    show(open_study(workspace).report(model, plot=plot), json)


@app.command()
def ablate(
    model: ModelName = None,
    retrain: Annotated[bool, Option(help="Also train with the future reference, to compare.")] = True,
    plot: Plot = None,
    json: options.Json = False,
    workspace: options.WorkspacePath = options.DEFAULT_WORKSPACE,
) -> None:
    """Run the paper's studies: which signals and how much context the align rate depends on."""
    show(open_study(workspace).ablate(model, retrain=retrain, plot=plot), json)


@app.command()
def score(
    paths: options.RolloutPaths,
    model: ModelFile = None,
    timeline: Annotated[bool, Option("--timeline", help="Also find the moments that cost the most.")] = False,
    plot: Annotated[
        Path | None, Option(help="Draw one rollout's timeline to this file.", metavar="FILE")
    ] = None,
    fps: options.Fps = None,
    quat: options.Quat = None,
    jobs: options.Jobs = None,
    ray: options.Ray = None,
    json: options.Json = False,
    workspace: options.WorkspacePath = options.DEFAULT_WORKSPACE,
) -> None:
    """Give rollout files their HumanScore, from 0 to 100."""
    from rollouts.files import ReadOptions, find_rollouts
    from rollouts.utils.parallel import Workers
    from rollouts.utils.progress import progress

    files, stated = find_rollouts(paths), ReadOptions(fps=fps, quat=quat)
    if plot and len(files) != 1:
        raise HumanScoreError(
            f"--plot draws one rollout's timeline, and {len(files):,} were named. Name one file."
        )
    model = model or _latest_model(workspace)
    from rm.scoring import score_all

    rows, refused = [], []
    results = score_all(model, files, Workers(jobs, ray), stated, timelines=timeline or bool(plot))
    for file, result in progress(results, "Scoring", len(files)):
        if isinstance(result, HumanScoreError):
            refused.append(result)
        else:
            rows.append({"file": str(file), **asdict(result)})
    for warning in (warning for row in rows for warning in row["warnings"]):
        warn(warning)
    if plot and rows:
        from humanscore.results.charts import save_chart, timeline_chart

        save_chart(timeline_chart(rows[0]["timeline"]), plot)
    (print_json if json else _print_scores)(rows)
    finish_batch(refused)


@app.command()
def calibrate(
    paths: options.RolloutPaths,
    name: Annotated[
        str | None, Option(help="What to call this set.", show_default="its paths' names")
    ] = None,
    model: ModelFile = None,
    out: Annotated[
        Path | None, Option(help="Write the model here.", metavar="FILE", show_default="a new latest model")
    ] = None,
    fps: options.Fps = None,
    quat: options.Quat = None,
    jobs: options.Jobs = None,
    workspace: options.WorkspacePath = options.DEFAULT_WORKSPACE,
) -> None:
    """Refit the 0-100 scale so that these rollouts have a median of 50. The old model stays as it is."""
    from db.workspace import Workspace
    from humanscore.study.calibration import add_recalibrated, recalibrated
    from rm.model import save_model
    from rollouts.files import ReadOptions, find_rollouts
    from rollouts.utils.parallel import Workers
    from rollouts.utils.wording import some

    if model and not out:
        raise HumanScoreError("With --model FILE, say where the new model goes: --out FILE.")
    if out and out.exists():
        raise HumanScoreError(f"{out}: already there. Choose another name for the new model.")
    files, model = find_rollouts(paths), model or _latest_model(workspace)
    name = name or some(["/".join(path.resolve().parts[-2:]) for path in paths])
    name += f" ({counted(len(files), 'rollout')})"
    refitted = recalibrated(model, files, name, Workers(jobs), ReadOptions(fps=fps, quat=quat))
    if out:
        save_model(refitted, out)
    else:
        out = add_recalibrated(Workspace(workspace), model.stem, refitted)
    say(f"Fitted the scale on {name}. Saved {out}")
    if note := origin_note(refitted.label_origin):
        say(note)


def _latest_model(workspace: Path) -> Path:
    from db.models import latest_model
    from db.workspace import Workspace

    if not workspace.exists() or (path := latest_model(Workspace(workspace))) is None:
        raise HumanScoreError(
            f"{workspace}: no model here. Run `humanscore train`, or give one with --model FILE."
        )
    return path


def _print_scores(rows: list[dict[str, Any]]) -> None:
    if not rows:
        return
    cells = [
        [
            row["file"],
            f"{row['humanscore']:.1f}"
            + ("" if row["uncertainty"] is None else f" ± {row['uncertainty']:4.1f}"),
            f"{int(100 * row['coverage'])} %",
            *([_moments(row["timeline"]["worst"])] if row["timeline"] else []),
        ]
        for row in rows
    ]
    print_table(["File", "HumanScore", "Coverage", "Costliest moments"][: len(cells[0])], cells)
    if note := origin_note(rows[0]["label_origin"]):
        say(note)


def _moments(worst: list[dict[str, Any]]) -> str:
    return ", ".join(
        f"{moment['start']:.1f}-{moment['end']:.1f} s ({moment['humanscore']:.0f})" for moment in worst
    )
