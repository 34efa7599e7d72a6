"""Label tables as people save and type them."""

import json
import zipfile
from datetime import date, timedelta
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from humanscore.datasets.imports import import_labels
from humanscore.datasets.rows import MAX_BYTES, MAX_ROWS
from humanscore.datasets.tables.cells import cell_reader
from humanscore.datasets.tables.reader import read_table
from humanscore.datasets.tables.sheets import MAX_SHEET_BYTES
from rollouts.readers.text import MAX_LINE
from rollouts.utils.errors import HumanScoreError
from tests.humanscore.datasets.studies import HEADER, give, sql, standing, take
from tests.support import make_study

pytestmark = pytest.mark.xdist_group("table_import")

ROWS = ["motion_000,0,steady,shaky,left,Zoë", "motion_001,250,shaky,wobbly,both_good,007"]
CLEAN = "\n".join([HEADER, *ROWS]) + "\n"
MEANING = [("motion_000", 0, 250, "steady", "Zoë"), ("motion_001", 250, 300, "both_good", "007")]
FIELDS = ("motion", "start_frame", "end_frame", "answer", "annotator")
RECORDS = [dict(zip(HEADER.split(","), row.split(","), strict=True)) for row in ROWS]


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    return make_study(tmp_path_factory.mktemp("typed"), pairs=0, motions=2, frames=300)


@pytest.fixture
def study(shared):
    for table in ("labels", "annotators", "pairs"):
        sql(shared, f"DELETE FROM {table}")
    return shared


FORMS = {
    "clean": CLEAN,
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR alone": CLEAN.replace("\n", "\r"),
    "semicolons with a hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "title and empty rows": 'Labels, "week 2\n,,,\n\n' + CLEAN.replace("\n", "\n,,,,,\n \n"),
    "spaces": CLEAN.replace(",", " , "),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "capitals": CLEAN.upper().replace("ZOË", "Zoë"),
    "headings in words": CLEAN.replace(
        HEADER, "Motion,Start Frame (50 Hz),Left tracker,Right,Choice,Annotator"
    ),
    "choices in words": CLEAN.replace("both_good", "Both good").replace("left,Z", "Left is better,Z"),
    "frames as decimals": CLEAN.replace(",250,", ",250.0,").replace(",0,", ",0.00,"),
    "frames to three places": CLEAN.replace(",250,", ",250.000,").replace(",0,", ",0.000,"),
    "pasted with invisible marks": CLEAN.replace("steady", "\u200bsteady\u00a0"),
    "file names": CLEAN.replace("motion_000", "motion_000.npz"),
    "two files joined": f"{HEADER}\n{ROWS[0]}\n{HEADER}\n{ROWS[1]}",
    "columns reversed": "\n".join(",".join(line.split(",")[::-1]) for line in CLEAN.splitlines()),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_table_means_the_same_however_it_is_saved(study, tmp_path, form):
    (tmp_path / "labels.csv").write_bytes(FORMS[form].encode())
    result = import_labels(study, tmp_path / "labels.csv")
    assert standing(study, *FIELDS) == MEANING
    assert (result.added, result.pairs) == ({"human": 2}, 2)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8-sig"])
def test_excels_encodings(study, tmp_path, encoding):
    (tmp_path / "labels.txt").write_bytes(CLEAN.replace(",", "\t").replace("\n", "\r\n").encode(encoding))
    import_labels(study, tmp_path / "labels.txt")
    assert standing(study, *FIELDS) == MEANING


@pytest.mark.parametrize(
    ("cells", "frames"),
    [
        (["250.000"], [250]),
        (["0", "250,000"], [0, 250]),
        (["500.000", "60.000", "1000.000"], [500, 60, 1000]),
        (["750", "1.000", "1.250"], [750, 1000, 1250]),
        (["1,000"], None),
    ],
)
def test_a_column_says_whether_three_zeros_are_decimals(tmp_path, cells, frames):
    (tmp_path / "a.csv").write_text("\n".join([HEADER, *(f'm,"{cell}",a,b,left,al' for cell in cells)]))
    incoming = read_table(tmp_path / "a.csv")
    if frames:
        incoming.problems.check()
        assert [row.start_frame for row in incoming.rows] == frames
    else:
        with pytest.raises(HumanScoreError, match="line 2: start_frame could be 1 or 1000"):
            incoming.problems.check()


def test_labels_of_another_robot_are_refused(study):
    with pytest.raises(HumanScoreError, match="of the robot t1, and this study is of g1"):
        take(study, f"{ROWS[0]},G1", f"{ROWS[1]},t1", header=f"{HEADER},robot")
    assert standing(study) == []


def test_jsonl_and_parquet_with_numbers_and_other_headings(study, tmp_path):
    records = [
        {key.title(): value for key, value in r.items()} | {"Start_Frame": float(r["start_frame"])}
        for r in RECORDS
    ]
    (tmp_path / "a.jsonl").write_text("\n\n".join(map(json.dumps, records)))
    pq.write_table(pa.Table.from_pylist([r | {"tags": [1, 2]} for r in records]), tmp_path / "a.parquet")
    import_labels(study, tmp_path / "a.jsonl")
    assert import_labels(study, tmp_path / "a.parquet").skipped == {"known": 2}
    assert standing(study, *FIELDS) == MEANING


@pytest.mark.parametrize(
    ("text_type", "coding"),
    [
        (pa.large_string(), {}),
        (pa.string_view(), {}),
        (pa.dictionary(pa.int8(), pa.string()), {}),
        (pa.string(), {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}),
    ],
)
def test_parquet_as_other_programs_write_it(study, tmp_path, text_type, coding):
    table = pa.Table.from_pylist(RECORDS, pa.schema(dict.fromkeys(RECORDS[0], text_type)))
    pq.write_table(table, tmp_path / "a.parquet", row_group_size=1, **coding)
    import_labels(study, tmp_path / "a.parquet")
    assert standing(study, *FIELDS) == MEANING


def test_a_workbook_is_read_from_its_one_sheet_of_labels(study, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Instructions"])
    sheet = book.create_sheet("labels")
    for cells in (
        ["Week 2"],
        [],
        HEADER.split(","),
        *([*(r | {"start_frame": int(r["start_frame"])}).values()] for r in RECORDS),
    ):
        sheet.append(cells)
    book.save(tmp_path / "a.xlsx")
    assert "only sheet labels was read, not Sheet" in import_labels(study, tmp_path / "a.xlsx").warnings[0]
    assert standing(study, *FIELDS) == MEANING
    copy = book.copy_worksheet(sheet)
    copy["F3"] = "rater"
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(HumanScoreError, match="sheet labels Copy: no column for annotator"):
        import_labels(study, tmp_path / "a.xlsx")
    copy["F3"] = "annotator"
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(HumanScoreError, match="sheets labels, labels Copy all hold labels"):
        import_labels(study, tmp_path / "a.xlsx")


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (
            "motion_00,0,steady,shaky,left,al",
            "no motion is called 'motion_00'. The nearest name is 'motion_00",
        ),
        (
            "motion_000,0,stedy,shaky,left,al",
            "left is 'stedy', but the trackers .* are shaky, steady, wobbly",
        ),
        ("motion_000,0,steady,steady,left,al", "left and right are both"),
        ("motion_000,300,steady,shaky,left,al", "start_frame 300 is too late"),
        ("motion_000,-1,steady,shaky,left,al", "start_frame '-1' is not a frame number"),
        ("motion_000,2.5,steady,shaky,left,al", "start_frame '2.5' is not a frame number"),
        ("motion_000,0,steady,shaky,1,al", "choice '1' is not one of left, right, both_good"),
        ("motion_000,0,steady,shaky,,al", "it gives no choice"),
        ("motion_000,0,steady,shaky,left", "it gives no annotator"),
        ("motion_000,0,steady,shaky,left,Smith, Al", "more cells than the header"),
        ('motion_000,0,steady,shaky,left,"al', "quotation marks"),
        ("motion_000,0,steady,shaky,left,a\0l", "not text"),
        ("motion_000,0,shaky,steady,left,zoë", "'Zoë' chose left here but right on line 2"),
    ],
)
def test_a_bad_row_is_named_by_line_and_nothing_is_imported(study, row, cause):
    with pytest.raises(HumanScoreError, match=f"typed.csv, line 4: .*{cause}.* Nothing was imported"):
        take(study, ROWS[0], "", row, ROWS[1])
    assert standing(study) == []


def test_lines_are_counted_through_titles_and_notes_of_several_lines(study):
    with pytest.raises(HumanScoreError, match=r"(?s)2 problems.*line 5: no motion.*line 6: start_frame"):
        take(
            study,
            f'{ROWS[0]},"two\nlines"',
            "m,0,a,b,left,c,",
            "m,x,a,b,left,c,",
            header=f"Title\n{HEADER},note",
        )


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", b"", "no column for motion"),
        ("a.csv", "\n".join(ROWS).encode(), "has the header motion,start_frame"),
        ("a.csv", CLEAN.replace("choice", "pick").encode(), "no column for choice. Its headings are"),
        ("a.csv", CLEAN.replace("annotator", "annotator,Choice").encode(), "two columns are called choice"),
        *[
            ("a.csv", CLEAN.replace("start_frame", heading).encode(), "is not in frames")
            for heading in ("Start (s)", "start [ms]", "Start frame (30 fps)", "start (from 1)")
        ],
        ("a.jsonl", json.dumps(RECORDS[0] | {"End (s)": 5}).encode(), r"'End \(s\)' says .* not in frames"),
        ("a.jsonl", b"[" * 100_000, "line 1: not valid JSON"),
        ("a.jsonl", json.dumps(RECORDS).encode(), "line 1: not a JSON object"),
        ("a.jsonl", json.dumps(RECORDS[0] | {"left": ["a"]}).encode(), "line 1: left must be one value"),
        ("a.parquet", CLEAN.encode(), "not a readable Parquet file"),
        ("a.xlsx", CLEAN.encode(), "not a readable workbook"),
        ("hf_records.pending.jsonl", b"{}", "Import the study's folder"),
        ("a.ods", b"PK", "Save it as one of those"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "",
)
def test_a_file_that_is_no_label_table_says_why(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(HumanScoreError, match=cause):
        read_table(tmp_path / name).problems.check()


@pytest.mark.parametrize(
    ("column", "cell", "value"),
    [
        *[("start_frame", cell, 1250) for cell in ("1,250", "1.250", "1 250", "1'250", "1,250.00", "1250,0")],
        ("seconds", "3,5", 3.5),
        ("created_at", "01.02.2026", 1769904000),
        ("created_at", "46054", 1769904000),
        ("watched", "75%", 0.75),
        *[("annotator", name, name) for name in ("007", "1e5", "NA", "true", "'tis")],
        *[
            ("created_at", cell, 1769868300)
            for cell in ("2026-01-31T15:05:00+01:00", "31.01.2026 14:05", "1/31/2026 2:05 PM", "1769868300")
        ],
    ],
)
def test_cells(column, cell, value):
    assert cell_reader(column, guarded=True)(cell) == value


@pytest.mark.parametrize(
    ("column", "cell", "cause"),
    [
        ("created_at", "01/02/2026", "day or its month first"),
        ("created_at", "12.5", "not a date"),
        ("label_id", "1.23457E+31", "rounded by a spreadsheet"),
        ("seconds", "inf", "not a number"),
        ("end_frame", "251", "must be from 1 to 250"),
        ("origin", "robot", "not one of human, scripted"),
    ],
)
def test_a_doubtful_optional_cell_is_refused(study, column, cell, cause):
    with pytest.raises(HumanScoreError, match=f"line 2: {column} .*{cause}"):
        take(study, f"{ROWS[0]},{cell}", header=f"{HEADER},{column}")


def test_the_files_origin_wins_and_a_misspelt_column_is_pointed_out(study):
    rows = (f"{ROWS[0]},human,x", f"{ROWS[1]},,x")
    result = take(study, *rows, header=f"{HEADER},origin,knd", origin="scripted")
    assert standing(study, "origin") == [("human",), ("scripted",)]
    assert "not read: knd" in result.warnings[0]


def test_input_past_a_limit_is_refused_before_it_is_parsed(tmp_path):
    (tmp_path / "long.csv").write_text(CLEAN + "x" * (MAX_LINE + 1))
    (tmp_path / "many.csv").write_text("\n" * (MAX_ROWS + 1))
    with (tmp_path / "big.jsonl").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    blank = pa.nulls(MAX_ROWS + 1, pa.int8())
    pq.write_table(pa.table(dict.fromkeys(RECORDS[0], blank)), tmp_path / "many.parquet")
    with zipfile.ZipFile(tmp_path / "packed.xlsx", "w") as archive:
        archive.writestr("sheet.xml", "")
        archive.filelist[0].file_size = MAX_SHEET_BYTES + 1
    for path in tmp_path.iterdir():
        with pytest.raises(HumanScoreError, match="past the limit of"):
            read_table(path)


def test_one_long_text_in_every_row_of_a_parquet_file_is_not_unpacked(tmp_path):
    rows = 50_000
    notes = pa.DictionaryArray.from_arrays(pa.repeat(0, rows), ["x" * 2**20])
    columns = {name: pa.repeat(cell, rows) for name, cell in RECORDS[0].items()}
    pq.write_table(
        pa.table(columns | {"note": notes}),
        tmp_path / "a.parquet",
        store_schema=False,
        dictionary_pagesize_limit=2**22,
        write_statistics=False,
    )
    with pytest.raises(HumanScoreError, match=r"row 1: note 'xxx.* past the limit"):
        read_table(tmp_path / "a.parquet").problems.check()


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_a_damaged_file_is_refused_or_changes_no_stored_label(study, suffix):
    take(study, *ROWS)
    path = give(study, f"damaged.{suffix}", force=True)
    whole, before = path.read_bytes(), standing(study)

    @given(st.floats(0, 1), st.integers(0, 40), st.binary(max_size=4))
    def check(share, lost, inserted):
        at = int(share * len(whole))
        path.write_bytes(whole[:at] + inserted + whole[at + lost :])
        try:
            import_labels(study, path)
        except HumanScoreError as error:
            assert path.name in str(error)
        assert standing(study) == before

    check()


@pytest.mark.parametrize("name", ["a.parquet", "a.pq", "a.parquet.gzip"])
@pytest.mark.parametrize("day", [date(2026, 3, 4), 1_772_582_400_000])
def test_parquet_types_of_databases_and_pandas(tmp_path, name, day):
    record = RECORDS[1] | {"motion": b"motion_001", "start_frame": Decimal("250.000"), "end_s": 5}
    record |= {"seconds": timedelta(seconds=2.5), "created_at": day, "__index_level_0__": 7}
    pq.write_table(pa.Table.from_pylist([record]), path := tmp_path / name)
    incoming = read_table(path)
    (row,) = incoming.rows
    assert (row.motion, row.start_frame, row.seconds, row.created_at) == (
        "motion_001",
        250,
        2.5,
        1_772_582_400,
    )
    assert incoming.warnings == [f"{path}: these columns were not read: end_s."]
