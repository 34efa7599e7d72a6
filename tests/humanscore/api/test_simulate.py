"""The `simulate` command, with small trackers of our own and with the two public policies."""

import pickle
import random
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

import humanscore
from db.groups import source_groups
from demo_motions.interaction import wave
from rollouts.files import read_rollout
from rollouts.metrics import measure
from rollouts.released import RELEASED_KEYS, released_arrays
from rollouts.robots.mjcf import MENAGERIE_G1
from rollouts.simulation import Reference
from tests.support import make_reference, run

DOCS = Path(__file__).parents[3] / "docs/trackers.md"
TRACKER = """
from pathlib import Path
import numpy as np

class Mine:
    kp, kd = 300, 8

    def __init__(self, reference, policy):
        self.joints = reference.qpos[:, 7:] + float(Path(__file__).with_name("bias.txt").read_text())

    def step(self, frame, qpos, qvel):
        action = np.random.normal(0, 0.002, 29)
        return action, self.joints[frame] + action
"""


def save_motion(path, seed=0, frames=30, **arrays):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savez(path, **{"qpos": make_reference(seed, frames), "fps": 50, **arrays})


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob("*.npz")}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(TRACKER)
    Path("bias.txt").write_text("0")
    save_motion(Path("motions/Daily/sway.npz"), 0)
    save_motion(Path("motions/Interaction/wave.npz"), 1)


@pytest.fixture
def simulate(cli):
    def invoke(*arguments, path="motions", ok=True):
        return cli(
            "simulate", path, "--tracker", "mine.py:Mine", "--out", "out", "--jobs", 1, *arguments, ok=ok
        )

    return invoke


def test_the_example_in_the_docs_completes_a_gesture(cli):
    page = DOCS.read_text(encoding="utf-8")
    Path("my_tracker.py").write_text(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1])
    save_motion(Path("motions/Interaction/wave.npz"), qpos=wave().poses())
    cli(*shlex.split(re.search(r"humanscore (simulate .*my_tracker.*)", page)[1]), "--jobs", 1)
    rollout = read_rollout(Path("my_rollouts/Follower/Interaction/wave.npz"))
    metrics = measure(rollout)
    assert not rollout.warnings
    assert metrics.success
    assert metrics.mpjpe < 0.03


def test_a_rollout_is_named_and_has_all_that_the_released_model_needs(simulate):
    contact = np.tile([1, 0], (30, 1))
    save_motion(Path("motions/Daily/sway.npz"), foot_contact=contact)
    simulate("--name", "ours")
    rollout = read_rollout(Path("out/ours/Daily/sway.npz"))
    assert (rollout.tracker, rollout.family, rollout.source) == ("ours", "Daily", "sway")
    assert np.array_equal(rollout.signals["ref_foot_contact"], contact)
    assert rollout.ref_qpos == pytest.approx(make_reference(0, 30), abs=1e-6)
    assert {len(values) for values in released_arrays(rollout, RELEASED_KEYS).values()} == {30}


def test_results_depend_on_neither_jobs_nor_order(simulate):
    simulate("--noise", 0.05)
    files = sorted(Path("motions").rglob("*.npz"), reverse=True)
    run("simulate", *files, "--tracker", "mine.py:Mine", "--noise", 0.05, "--out", "again", "--jobs", 2)
    assert len(contents("out")) == 2
    assert contents("again") == contents("out")


def test_resuming_makes_only_what_is_missing_or_cut_short(simulate):
    save_motion(Path("motions/Daily/third.npz"), 2)
    simulate()
    whole, kept = contents("out"), Path("out/Mine/Daily/third.npz").stat().st_ino
    Path("out/Mine/Daily/sway.npz").unlink()
    cut = Path("out/Mine/Interaction/wave.npz")
    cut.write_bytes(cut.read_bytes()[:500])
    assert re.search("Simulated 2 motions .* 1 already there", simulate().stdout)
    assert contents("out") == whole
    assert Path("out/Mine/Daily/third.npz").stat().st_ino == kept


def change_the_motions_end():
    qpos = make_reference(0, 30)
    qpos[-1, 25] += 0.01
    save_motion(Path("motions/Daily/sway.npz"), qpos=qpos)


def rewrite(name, text):
    Path(name).write_text(text)


CHANGES = {
    "noise": lambda: ["--noise", 0.01],
    "delay": lambda: ["--delay", 4],
    "friction": lambda: ["--friction", 0.9],
    "seed": lambda: ["--seed", 1],
    "robot": lambda: ["--robot", MENAGERIE_G1.with_name("scene.xml")],
    "motion": change_the_motions_end,
    "code": lambda: rewrite("mine.py", TRACKER.replace("+ action", "+ action * (frame < 20)")),
    "a file that the tracker reads": lambda: rewrite("bias.txt", "0.01"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_resuming_never_keeps_an_outdated_rollout(simulate, change):
    path = "motions/Daily/sway.npz"
    simulate(path=path)
    arguments = CHANGES[change]() or []
    assert "1 replaced" in simulate(*arguments, path=path).stdout
    simulate(*arguments, "--out", "fresh", path=path)
    assert contents("out") == contents("fresh")


def test_earlier_rollouts_among_the_motions_are_not_taken_for_motions(simulate):
    simulate(path=".")
    assert "2 already there, 0 refused" in simulate(path=".").stdout


def test_a_file_from_elsewhere_is_never_overwritten(simulate):
    before = contents("motions")
    assert "did not write" in simulate("--out", ".", "--name", "motions", ok=False).stderr
    assert contents("motions") == before


def test_good_files_are_taken_beside_broken_ones_and_namesakes(simulate):
    Path("motions/Daily/broken.npz").write_text("no motion")
    save_motion(Path("motions/more/Daily/Sway.npz"), 5)
    save_motion(Path("motions/Ground/wave.npz"), 6)
    result = simulate(ok=False)
    assert "broken.npz" in result.stderr
    assert result.stderr.count("same family and name") == 2
    assert set(contents("out/Mine")) == {Path("Interaction/wave.npz"), Path("Ground/wave.npz")}


def test_glitches_are_trimmed_at_the_ends_and_flagged_in_the_middle(simulate):
    for name, jumped in (("start", slice(0, 1)), ("middle", slice(75, None))):
        qpos = make_reference(3, 150)
        qpos[jumped, 0] += 3
        save_motion(Path(f"motions/Daily/{name}.npz"), qpos=qpos)
    for _ in range(2):
        warnings = simulate().stderr
        assert re.search(r"middle\.npz: glitch.*\b7[45]\b", warnings)
        assert re.search(r"start\.npz: glitch.*trimmed", warnings)
    start, middle = (read_rollout(Path(f"out/Mine/Daily/{name}.npz")) for name in ("start", "middle"))
    assert (start.frames, start.glitch, middle.frames, middle.glitch) == (149, False, 150, True)


@pytest.mark.parametrize("at", [0, 12])
def test_a_divergence_is_a_warning_and_a_failed_episode(simulate, at):
    Path("mine.py").write_text(TRACKER.replace("+ action", f"+ (np.nan if frame == {at} else 0)"))
    assert f"sway.npz: the simulation diverged by frame {max(at, 1)}" in simulate().stderr
    assert "2 already there" in simulate().stdout
    metrics = measure(read_rollout(Path("out/Mine/Daily/sway.npz")))
    assert (metrics.success, metrics.frames_executed) == (False, max(at, 1) + 1)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("class Mine", "class Other", "no class 'Mine' with a step method. It has: Other"),
        ("import numpy", "import no_such_module", "mine.py, line 3: ModuleNotFoundError"),
        ("class Mine:", "class Mine", "SyntaxError"),
        ("self.joints[frame]", "self.joints[frame + 1]", "mine.py, line 13: IndexError"),
        ("return action, ", "return ", "step must return (action, target)"),
        ("return action", "return None", "the action must be one or more numbers, not None"),
        ("return action", "return []", "the action must be one or more numbers, not []"),
        ("self.joints[frame] + action", "[None] * 29", "the target must be one or more numbers"),
        ("self.joints[frame] + action", "action[:23]", "must have 29 angles, not 23"),
        ("300, 8", "300, None", "kd must be one or more numbers, not None"),
        (
            "self.joints = ",
            "from rollouts.simulation import load_policy; load_policy(policy, 9) #",
            "add --policy",
        ),
        ("0.002, 29)", "0.002, 29 if frame else 1)", "action must keep its length"),
        ("300, 8", "[300] * 23, 8", "kp must be one number or 29"),
        ("kp, kd", "kp, damping", "no attribute 'kd'"),
    ],
)
def test_a_faulty_tracker_gets_a_message(simulate, old, new, message):
    Path("mine.py").write_text(TRACKER.replace(old, new))
    assert message in simulate(ok=False).stderr
    assert not contents("out")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--tracker", "twist"], "sonic, humanoid-gpt or FILE.py:Class"),
        (["--tracker", "gone.py:Mine"], "gone.py"),
        (["--tracker", "wbc"], "--policy FILE"),
        (["--tracker", "wbc", "--policy", "gone.onnx"], "gone.onnx: no such file"),
        (["--tracker", "twist2", "--policy", "mine.py"], "not an ONNX policy"),
        (["--noise", "nan"], "--noise must be"),
        (["--friction", 0], "--friction must be from 0.01 to 2"),
        (["--delay", -1], "--delay must be"),
        (["--delay", 0.02], "--delay is in milliseconds"),
        (["--name", "../up"], "cannot name"),
        (["--robot", "bias.txt"], "bias.txt"),
    ],
)
def test_bad_options_are_refused_once(simulate, arguments, message):
    errors = simulate(*arguments, ok=False).stderr
    assert message in errors
    assert errors.count("Error: ") == 1
    assert not Path("out").exists()


@pytest.mark.parametrize(("tracker", "low", "high"), [("twist2", 0.063, 0.091), ("wbc", 0.074, 0.106)])
def test_the_public_policies_walk_as_they_do_in_an_independent_loop(simulate, real_data, tracker, low, high):
    policy = next((real_data / "policies" / tracker).glob("*.onnx"))
    result = simulate("--tracker", tracker, "--policy", policy, path=real_data / "motions/twist2")
    assert re.search(r"walk_004\.pkl: glitch.*3\.2\d* m", result.stderr)
    walks = [next(Path("out").rglob(f"*walk_00{number}.npz")) for number in "123568"]
    metrics = [measure(read_rollout(path), "released") for path in walks]
    assert all(each.success for each in metrics)
    errors = [each.mpjpe for each in metrics]
    assert (min(errors), max(errors)) == pytest.approx((low, high), abs=0.006)


def test_a_policy_must_fit_its_tracker_and_wbc_needs_its_config(simulate, real_data):
    shutil.copy(real_data / "policies/wbc/policy.onnx", ".")
    assert "needs 1432 inputs" in simulate("--tracker", "twist2", "--policy", "policy.onnx", ok=False).stderr
    assert "config.yaml" in simulate("--tracker", "wbc", "--policy", "policy.onnx", ok=False).stderr


def test_only_the_released_setup_leaves_a_floating_reference_as_it_is(simulate):
    save_motion(Path("motions/Daily/sway.npz"), qpos=make_reference(0, 30) + 0.05 * np.eye(36)[2])
    heights = []
    for setup in ("default", "released"):
        simulate("--setup", setup, path="motions/Daily")
        heights.append(read_rollout(Path("out/Mine/Daily/sway.npz")).ref_qpos[0, 2] - make_reference(0)[0, 2])
    assert heights == [pytest.approx(0, abs=0.015), pytest.approx(0.05)]


def test_a_study_says_when_its_trackers_were_simulated_under_other_conditions(simulate, cli):
    def added(name, *conditions):
        simulate("--name", name, *conditions, path="motions/Daily")
        return cli("add", f"out/{name}").stderr

    def notes(*trackers):
        with humanscore.Study("humanscore-workspace") as study:
            return [note for note in study.leaderboard(tracker=trackers).notes if "Simulated" in note]

    assert "mixes" not in added("plain") + added("late", "--delay", 20, "--friction", 0.5)
    assert "default setup (late, plain); released setup (theirs)" in added("theirs", "--setup", "released")
    assert notes() == [
        "Simulated with: default setup (plain); default setup, delay 20 ms, friction 0.5 (late); "
        "released setup (theirs)."
    ]
    assert notes("plain") == []
    assert "mixes" not in added("theirs", "--seed", 1)


SETTABLE = """
class Mine:
    kp, kd = 300, 8

    def __init__(self, reference, policy, bias=0.0, *, label="", on=False):
        self.joints, self.seen = reference.qpos[:, 7:] + bias, [self.kp, bias, len(label), on]

    def step(self, frame, qpos, qvel):
        return self.seen, self.joints[frame]
"""


def test_settings_reach_keywords_and_attributes_and_are_not_resumed_across(simulate):
    Path("mine.py").write_text(SETTABLE)

    def seen(*settings):
        simulate(*(word for setting in settings for word in ("--set", setting)))
        return read_rollout(Path("out/Mine/Daily/sway.npz")).signals["action"][0].tolist()

    assert seen("kp=200", "bias=1e-2", "label=a b=c", "on=true") == pytest.approx([200, 0.01, 5, 1])
    assert seen("on=False") == [300, 0, 0, 0]
    assert seen("on=True") == [300, 0, 0, 1]
    refusal = simulate("--set", "gain=2", ok=False).stderr
    assert refusal == "Error: Mine has no setting 'gain'. It has: bias, label, on, kd, kp.\n"
    assert "NAME=VALUE" in simulate("--set", "kp", ok=False).stderr


def test_repeats_are_paired_like_for_like_and_count_as_one_source_group(simulate):
    save_motion(Path("motions/Daily/sway.npz"), 0, frames=50)
    save_motion(Path("motions/Interaction/wave.npz"), 1, frames=50)
    simulate("--repeats", 2)
    assert "Simulated 2 episodes into out/Mine; 4 already there" in simulate("--repeats", 3).stdout
    simulate("--repeats", 3, "--name", "noisy", "--noise", 0.02)
    simulate("--repeats", 3, "--seed", 1, "--out", "other")
    assert len(set(contents("out/Mine").values())) == 6
    assert set(contents("out/Mine")) == set(contents("out/noisy"))
    assert not set(contents("out/Mine")) & set(contents("other/Mine"))
    with humanscore.Study("study") as study:
        assert study.add("out", jobs=1).added == 12
        study.pair()
        with study.workspace.read() as connection:
            assert len(source_groups(connection)) == 2
        assert (study.status().motions, study.status().pairs) == (6, 6)


def test_the_function_takes_a_class_prints_nothing_and_leaves_the_generators_alone(capfd):
    class Drawing:
        kp, kd = 300, 8

        def __init__(self, reference, policy):
            self.joints = reference.qpos[:, 7:]

        def step(self, frame, qpos, qvel):
            return [random.random(), np.random.random(), torch.rand(1).item()], self.joints[frame]

    def states():
        return pickle.dumps([random.getstate(), np.random.get_state(), torch.get_rng_state().tolist()])

    draws = []
    for _ in range(2):
        before = states()
        result = humanscore.simulate("motions", tracker=Drawing, out="out", jobs=1)
        assert states() == before
        draws.append(read_rollout(result.files[0]).signals["action"])
        Drawing.step(Drawing(Reference(make_reference(0)), None), 0, None, None)
    assert np.array_equal(*draws)
    assert (result.simulated, result.replaced) == (2, 2)
    assert result.to_pandas()["motion"].tolist() == ["sway", "wave"]
    assert capfd.readouterr() == ("", "")
    with pytest.raises(humanscore.HumanScoreError, match=r"^`vary_mass` must be from 0 to 0\.9"):
        humanscore.simulate("motions", tracker=Drawing, out="out", vary_mass=2)
