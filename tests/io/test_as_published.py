"""Tables as other programs write them: repeated columns, no header, durations, odd encodings."""

import io
from datetime import timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fairlearn_plugin.io import limits
from tests.io.tables import cells, table
from tests.io.test_workbook import workbook

NAMES = ["age", "job", "sex", "hired"]
ROWS = [[34, "cook", "M", 1], [45, "nurse", "F", 0], [29, "cook", "F", 1], [51, "cook", "M", 0]]


def parquet(names, rows, **options):
    content = io.BytesIO()
    pq.write_table(pa.table(list(map(list, zip(*rows, strict=True))), names), content, **options)
    return content.getvalue()


def text(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


WRITERS = {
    "csv": lambda names, rows: text([names, *rows]),
    "excel": lambda names, rows: workbook(A=[names, *rows]),
    "parquet": parquet,
}


def assert_are_the_rows(data):
    assert data.X.join(data.sensitive_features).assign(y=data.y).to_numpy().tolist() == ROWS
    assert list(data.X) == ["age", "job"]


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
def test_columns_that_share_a_name(read, refusal, write):
    assert_are_the_rows(read(write([*NAMES, "age", "Sex"], [[*r, r[0], r[2]] for r in ROWS])))
    assert_are_the_rows(read(write([*NAMES, "x", "x"], [[*r, 1, 2] for r in ROWS]), drop=["x"]))
    assert "Columns 1 and 5 have" in refusal(write([*NAMES, "age"], [[*r, 34] for r in ROWS]))


@pytest.mark.parametrize(
    "content",
    [
        *(text(ROWS, separator) for separator in (", ", ";", "\t", " ", "   ")),
        "|a title\n" + text(ROWS),
        text([map(str.upper, NAMES), *ROWS]),
        workbook(A=ROWS),
    ],
    ids=range(8),
)
def test_a_file_without_a_header_takes_its_names(read, content):
    assert_are_the_rows(read(content, columns=NAMES))


def test_names_that_do_not_fit_the_file_are_refused(refusal):
    for content in (text(ROWS), text(ROWS, " "), workbook(A=ROWS)):
        assert "--columns" in refusal(content)
        assert "3 names, but the file has 4" in refusal(content, columns=NAMES[1:])
    assert "Line 1 has 3 fields" in refusal(text([ROWS[0][1:], *ROWS]), columns=NAMES)
    assert "names its own" in refusal(parquet(NAMES, ROWS), columns=NAMES)


@pytest.mark.parametrize("encoding", ["DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY", "PLAIN"])
def test_parquet_text_in_any_encoding(read, encoding):
    options = {"use_dictionary": False, "column_encoding": {"job": encoding, "sex": encoding}}
    assert_are_the_rows(read(parquet(NAMES, ROWS, row_group_size=3, **options)))


def test_parquet_text_stored_as_differences_is_held_to_the_limit(refusal, monkeypatch):
    options = {"use_dictionary": False, "column_encoding": {"job": "DELTA_BYTE_ARRAY"}}
    monkeypatch.setattr(limits, "MAX_BYTES", 20_000)
    assert "once decompressed" in refusal(parquet(NAMES, [[1, "a" * 999, "F", 1]] * 99, **options))


def test_a_parquet_page_that_fails_its_checksum_is_refused(refusal):
    options = {"compression": "none", "write_statistics": False, "write_page_checksum": True}
    content = parquet(NAMES, [[0.195, *row[1:]] for row in ROWS], **options)
    assert "damaged" in refusal(content.replace(*(np.float64(x).tobytes() for x in (0.195, 0.39))))


HOURS = [6, 36, 48, None]
DURATIONS = [None if hours is None else timedelta(hours=hours) for hours in HOURS]
OTHERS = pd.DataFrame(ROWS, columns=NAMES)[["sex", "hired"]]


@pytest.mark.parametrize(
    "content",
    [
        *(
            OTHERS.assign(wait=pd.to_timedelta(DURATIONS).as_unit(unit)).to_parquet()
            for unit in ("s", "ms", "us", "ns")
        ),
        OTHERS.assign(wait=pd.to_timedelta(DURATIONS)).to_csv(index=False),
        table(wait=["6:00", "36:00", "48:00:00", ""]),
        workbook(
            {f"A{row}": "[h]:mm" for row in range(2, 6)},
            A=[["wait", *NAMES[2:]], *([d, *r[2:]] for d, r in zip(DURATIONS, ROWS, strict=True))],
        ),
    ],
    ids=range(7),
)
def test_a_duration_is_in_days_however_it_is_stored(read, content):
    assert cells(read(content).X["wait"]) == [0.25, 1.5, 2, None]


@pytest.mark.parametrize("values", [["1:40", "1:80"], ["09:00", "13:00", "evening"]])
def test_times_beside_regular_text_are_categories(read, values):
    assert cells(read(table(slot=values * 2)).X["slot"]) == values * 2


def test_a_slip_among_durations_is_refused(refusal):
    assert "'soon' on line 2 is not a length" in refusal(table(wait=["soon", *["1:30"] * 30]))


def test_a_workbooks_carriage_return_makes_no_new_group(read):
    assert_are_the_rows(read(workbook(A=[NAMES, [34, "cook_x000D_\n", "M_x000D_", 1], *ROWS[1:]])))


def test_fractions_among_percentages_are_refused(read, refusal):
    assert "'0.4' on line 3 has no %" in refusal(table(score=["68%", "0.4", "0.75", "12%"]))
    assert cells(read(table(score=["68%", "0.4", "75", "12"])).X["score"]) == [68, 0.4, 75, 12]
