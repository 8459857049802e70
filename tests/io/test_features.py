import json
import random
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest

from fairlearn_plugin.io import InputError
from fairlearn_plugin.io.formats.table import Column, Table
from fairlearn_plugin.io.schema.columns import ColumnFormat, read_column
from fairlearn_plugin.io.schema.features import describe_features
from tests.io.tables import cells, table


def test_na_and_none_stay_values_among_text(read, notes):
    data = read(table(region=["NA", "EU", "None", "?", "EU"]))
    assert cells(data.X["region"]) == ["na", "eu", "none", None, "eu"]
    assert any("kept 'NA', 'None' as a value" in note for note in notes)


def test_a_scale_with_a_text_step_becomes_categories_with_a_note(read, notes):
    assert cells(read(table(children=["0", "1", "3+"] * 2)).X["children"]) == ["0", "1", "3+"] * 2
    assert any("read as categories" in note and "'3+'" in note for note in notes)


SCATTERED = random.Random(0).sample(range(10_000, 90_000), 80)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("name", [f"person {number}" for number in SCATTERED]),
        ("visitor", [f"p{number}" for number in SCATTERED + SCATTERED[:20]]),
        ("patient_id", [f"p{number}" for number in SCATTERED * 3]),
        ("", range(80)),
        ("n", range(80, 0, -1)),
        ("n", range(5000, 5300)),
        ("ApplicationID", SCATTERED),
        ("CUSTOMERID", SCATTERED),
        ("account no.", SCATTERED),
    ],
)
def test_identifiers_are_dropped(read, notes, name, values):
    assert list(read(table(**{name: values})).X) == ["hours"]
    assert "identifier" in notes[-1]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("amount paid", SCATTERED),
        ("salary", sorted(SCATTERED)),
        ("body mass index", [number / 4096 for number in SCATTERED]),
        ("age", range(20, 60)),
        ("region_id", [1, 2, 3] * 9),
    ],
)
def test_measurements_are_kept(read, name, values):
    assert cells(read(table(**{name: values})).X[name]) == list(values)


@pytest.mark.parametrize(
    "dates",
    [
        ["1970-01-02", "1970-02-13"],
        ["1970-01-02T01:00:00+01:00", "1970-02-13 00:00:00Z"],
        ["02.01.1970", "13.02.1970"],
        ["1/2/1970", "2/13/1970"],
        ["2 Jan 1970", "13 Feb 1970"],
    ],
)
def test_dates_become_days(read, notes, dates):
    assert cells(read(table(joined=[*dates, "NA"])).X["joined"]) == [1, 43, None]
    assert any("days since 1970" in note for note in notes)


@pytest.mark.parametrize(
    "dates", [["01/02/2024", "03/04/2024"], ["13/02/24", "14/02/24"], ["2024-01-02", "2024-02-31"]]
)
def test_unclear_dates_are_dropped(read, notes, dates):
    assert list(read(table(joined=dates)).X) == ["hours"]
    assert "YYYY-MM-DD" in notes[-1]


def test_ways_to_write_yes_and_no_are_one_category_each(read):
    assert cells(read(table(owner=["Y", "yes", "N", "No"])).X["owner"]) == ["yes"] * 2 + ["no"] * 2
    assert cells(read(table(code=["N", "F", "T"] * 2)).X["code"]) == ["n", "f", "t"] * 2


def column(name, texts):
    codes, spellings = pd.factorize(np.array(texts, object))
    return Column(name, list(spellings), codes, np.arange(len(texts)) + 2, "line")


@pytest.mark.parametrize(
    ("texts", "expected", "misfit"),
    [
        (["1.234 €", "0,5 €", "NA"], [1234, 0.5, None], "$3"),
        (["01/02/1970", "13/01/1970", ""], [31, 12, None], "01/13/1970"),
        (["Y", "yes", "no", "?"], ["yes", "yes", "no", None], None),
    ],
)
def test_a_format_reads_one_cell_as_it_reads_the_column(texts, expected, misfit):
    whole = Table({"x": column("x", texts)}, usual_decimal=None)
    found = describe_features(whole, len(texts), None, lambda line: None)["x"]
    saved = ColumnFormat(**json.loads(json.dumps(asdict(found))))
    assert [cells(read_column(column("x", [text]), saved))[0] for text in texts] == expected
    if misfit:
        with pytest.raises(InputError, match="on line 2 is not"):
            read_column(column("x", [misfit]), saved)


def test_a_rank_that_is_not_in_file_order_is_kept(read):
    ranks = (np.argsort(SCATTERED) + 1).tolist()
    assert cells(read(table(exam_rank=ranks)).X["exam_rank"]) == ranks


def test_any_column_can_be_kept(read, refusal):
    names = [f"p{number}" for number in SCATTERED]
    found = read(table(n=range(80), name=names, id=SCATTERED), keep=["N", "name"]).X
    assert found.drop(columns="hours").to_dict("list") == {"n": list(range(80)), "name": names}
    assert "YYYY-MM-DD" in refusal(table(day=["01/02/2024", "03/04/2024"]), keep="day")
    assert "one role" in refusal(table(n=range(80)), keep="sex")
