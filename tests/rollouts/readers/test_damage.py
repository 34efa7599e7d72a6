"""Damaged, oversized and hostile files: a refusal that names the file, or else a sound result."""

import io
import pickle
import tracemalloc
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

from rollouts.files import ReadOptions, read_rollout, rollout_from_arrays
from rollouts.motions import read_motion
from rollouts.readers.input_files import MAX_BYTES, MAX_FRAMES
from rollouts.readers.pickles import load_pickle
from rollouts.utils.errors import HumanScoreError
from tests.rollouts.readers.samples import NAMES, Touch, mjlab_arrays, save, save_csv, save_gmr, waving
from tests.support import SOAK

QPOS = waving(seconds=0.1)
AT_50 = ReadOptions(fps=50)
EXAMPLES = 1500 if SOAK else 60
WRITERS = {
    "rollout.npz": lambda path: save(path, qpos=QPOS, ref_qpos=QPOS, fps=50, source="walk"),
    "motion.npz": lambda path: save(path, **mjlab_arrays(QPOS)[0], joint_names=np.array(NAMES, object)),
    "motion.pkl": lambda path: save_gmr(path, QPOS),
    "motion.csv": lambda path: save_csv(path, np.c_[np.arange(6) / 50, QPOS], ["t", *"xyz", *"abcd", *NAMES]),
}


def assert_sound(*poses):
    for qpos in poses:
        assert qpos.dtype == np.float32
        assert qpos.shape[1:] == (36,)
        assert len(qpos) > 0
        assert np.isfinite(qpos).all()
        np.testing.assert_allclose(np.linalg.norm(qpos[:, 3:7], axis=1), 1, atol=1e-5)


@pytest.mark.soak
@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", WRITERS)
@settings(max_examples=EXAMPLES)
@given(
    edits=st.lists(
        st.tuples(st.floats(0, 1), st.sampled_from([0, 1, 1, 4, 10**6]), st.binary(max_size=4)),
        min_size=1,
        max_size=3,
    )
)
def test_damaged_bytes(tmp_path, name, edits):
    path = WRITERS[name](tmp_path / name)
    content = bytearray(path.read_bytes())
    for place, removed, added in edits:
        content[int(place * len(content)) : int(place * len(content)) + removed] = added
    path.write_bytes(content)
    try:
        assert_sound((read_rollout if name == "rollout.npz" else read_motion)(path, AT_50).qpos)
    except HumanScoreError as error:
        assert str(error).startswith(f"{path}: ")


KEYS = ["qpos", "ref_qpos", "fps", "qvel", "action", "foot_contact", "joint_names", "source", "glitch"]
SHAPES = st.sampled_from([(), (0,), (1,), (29,), (1, 36), (6, 2), (6, 35), (6, 36), (6, 30), (6, 6, 6)])
ANYTHING = hnp.arrays(hnp.scalar_dtypes() | hnp.unicode_string_dtypes(), SHAPES) | st.recursive(
    st.none() | st.floats() | st.integers() | st.text(max_size=3), st.lists, max_leaves=4
)


@pytest.mark.soak
@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(max_examples=2 * EXAMPLES)
@given(changes=st.dictionaries(st.sampled_from(KEYS), ANYTHING, min_size=1, max_size=2))
def test_any_value_under_any_name(changes):
    try:
        rollout = rollout_from_arrays({"qpos": QPOS, "ref_qpos": QPOS, "fps": 50} | changes)
    except HumanScoreError:
        return
    assert_sound(rollout.qpos, rollout.ref_qpos)
    assert all(np.isfinite(values).all() for values in rollout.signals.values())


@given(
    values=hnp.arrays(
        hnp.floating_dtypes() | hnp.integer_dtypes() | hnp.unicode_string_dtypes(),
        hnp.array_shapes(min_dims=0, min_side=0),
    ),
    protocol=st.integers(0, 5),
    axes=st.randoms(use_true_random=False),
)
def test_the_pickle_loader_agrees_with_pickle(values, protocol, axes):
    values = values.transpose(axes.sample(range(values.ndim), values.ndim))
    np.testing.assert_array_equal(
        load_pickle(pickle.dumps({"a": values}, protocol))["a"], values, strict=False
    )


def test_no_pickle_runs_code(tmp_path):
    payload = Touch(tmp_path / "ran")
    pickled = save_gmr(tmp_path / "m.pkl", QPOS, extra=payload)
    zipped = save(tmp_path / "m.npz", qpos=QPOS, fps=50, joint_names=np.array([payload]))
    for path in (pickled, zipped):
        with pytest.raises(HumanScoreError, match="only NumPy data is admitted"):
            read_motion(path)
    assert not (tmp_path / "ran").exists()


def _oversized_file(path):
    with path.open("wb") as file:
        file.truncate(MAX_BYTES + 1)


def _lying_header(path):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "<f8", "fortran_order": False, "shape": (9, 10**9)}
    )
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("qpos.npy", header.getvalue())


def _vast_when_unpacked(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("qpos.npy", b"")
        archive.infolist()[0].file_size = 3 * MAX_BYTES


def _shared_tuples(path):
    path.write_bytes(b"\x80\x02}K\x00\x85" + b"q\x01h\x01\x86" * 80 + b"K\x00s.")


def _ragged_lists(path):
    rows = [[0.0] * 1000] * 1000
    save_gmr(path, QPOS, root_pos=[[[0.0]], *[rows] * 1000])


@pytest.mark.parametrize(
    ("name", "write", "message"),
    [
        ("m.csv", _oversized_file, "past the limit of 1,024 MiB"),
        ("m.npz", _vast_when_unpacked, "unpacked, it is past the limit"),
        ("m.npz", _lying_header, "does not fit its shape"),
        (
            "m.npz",
            lambda path: np.savez_compressed(path, qpos=np.zeros((MAX_FRAMES + 1, 1), bool)),
            "past the limit of 1,000,000 frames",
        ),
        ("m.csv", lambda path: path.write_text("1" * 2**21), "line 1 is past the limit"),
        ("m.pkl", lambda path: save_gmr(path, QPOS, root_pos=[[[0.0] * 1000] * 1000] * 1000), "unpacked"),
        ("m.pkl", _ragged_lists, "equal rows"),
        (
            "m.pkl",
            lambda path: path.write_bytes(b"\x80\x02Nr\xff\xff\xff\x7f."),
            "not a motion|must be frames x",
        ),
        ("m.pkl", lambda path: path.write_bytes(b"\x80\x04\x8e" + (2**40).to_bytes(8, "little")), "damaged"),
        ("m.pkl", _shared_tuples, "not a motion"),
        ("m.pkl", lambda path: path.write_bytes(b""), "empty"),
    ],
)
def test_input_past_a_limit_is_refused_in_little_memory(tmp_path, name, write, message):
    write(tmp_path / name)
    tracemalloc.start()
    try:
        with pytest.raises(HumanScoreError, match=message):
            read_motion(tmp_path / name, AT_50)
        assert tracemalloc.get_traced_memory()[1] < 2**24
    finally:
        tracemalloc.stop()
