import io
import sys
from datetime import date

import openpyxl
import pandas as pd
import pytest

from fairlearn_plugin.io import limits, read_dataset

ROWS = [
    ["pay", "start", "owner", "sex", "hired"],
    [1.234, date(2024, 2, 1), True, "F", 1],
    [250, date(2024, 1, 2), False, "M", 0],
    [None, None, True, "M", 1],
]
CSV = "pay,start,owner,sex,hired\n1.2340,2024-02-01,TRUE,F,1\n250,2024-01-02,FALSE,M,0\n,,TRUE,M,1"


def workbook(formats=(), **sheets):
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
        for place, number_format in dict(formats).items():
            sheet[place].number_format = number_format
    book.save(content)
    return content.getvalue()


def test_a_sheet_reads_as_its_csv_does(read, notes):
    rows = [["Staff"], [], *([None, *row] for row in ROWS), [], ["Source: payroll"]]
    found = read(workbook({"Z90": "0.00"}, Notes=[["sex", "means"]], Data=rows))
    assert "Read the sheet 'Data'" in notes[0]
    for part, expected in vars(read(CSV)).items():
        assert vars(found)[part] is expected or vars(found)[part].equals(expected)


def test_a_percentage_reads_as_it_is_shown(read):
    rows = [["share", "sex", "hired"], [0.07, "F", 1], [0.125, "M", 0]]
    assert read(workbook({"A2": "0%", "A3": "0.0%"}, A=rows)).X["share"].tolist() == [7, 12.5]


def test_sheets_alike_must_be_chosen_between(read, refusal):
    content = workbook(June=ROWS, July=ROWS[:3])
    assert "'June', 'July'. Choose one with --sheet" in refusal(content)
    assert len(read(content, sheet="july").y) == 2
    assert "Choose from 'June', 'July'" in refusal(content, sheet="May")
    assert "--sheet is for Excel" in refusal(CSV, sheet="June")


def test_refusals(refusal, monkeypatch):
    assert "Cell A5 has a formula" in refusal(workbook(A=[*ROWS, ["=A2*2", None, True, "F", 0]]))
    assert "'soon' on row 5" in refusal(workbook(A=[*ROWS, ["soon", None, True, "F", 0]]))
    assert "are empty" in refusal(workbook(A=[]))
    content = workbook(A=ROWS)
    assert "damaged" in refusal(content[:60] + bytes(40) + content[100:])
    monkeypatch.setattr(limits, "MAX_SHEET_CELLS", 19)
    assert "limit of 19 cells" in refusal(content)
    monkeypatch.setattr(limits, "MAX_WORKBOOK_BYTES", len(content))
    assert "once decompressed, is over the limit" in refusal(content)


def test_the_extra_is_named(refusal, monkeypatch):
    content = workbook(A=ROWS)
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    assert ".[excel]" in refusal(content)


@pytest.mark.parametrize("content", [CSV.encode("utf-16"), workbook(A=ROWS)], ids=["csv", "excel"])
def test_standard_input(read, monkeypatch, content):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    piped = read_dataset("-", target="hired", sensitive=["sex"])
    pd.testing.assert_frame_equal(piped.X, read(CSV).X)
