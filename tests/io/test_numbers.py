import pytest

from tests.io.tables import cells, table


@pytest.mark.parametrize(
    ("separator", "mark", "other"), [(";", ".", ","), (";", ",", "."), (",", ",", ".")]
)
def test_an_ambiguous_mark_needs_the_option(read, refusal, separator, mark, other):
    content = table(separator, pay=["17", f"1{mark}234"])
    assert f"line 3: the mark in '1{mark}234'" in refusal(content)
    assert cells(read(content, decimal=mark).X["pay"]) == [17, 1.234]
    assert cells(read(content, decimal=other).X["pay"]) == [17, 1234]


def test_the_rest_of_the_file_settles_an_ambiguous_mark(read, refusal):
    assert cells(read(table(pay=["1.234", "2"])).X["pay"]) == [1.234, 2]
    assert cells(read(table(";", pay=["1.234", "2"], rate=["0,5", "1"])).X["pay"]) == [1234, 2]
    assert "--decimal" in refusal(table(pay=["1.234", "2"], rate=["0,5", "1"]))


@pytest.mark.parametrize("others", [{}, {"rate": ["0.5", "1.25", "2"]}])
@pytest.mark.parametrize("unit", ["", " DM"])
def test_three_digit_fractions_beside_hundreds_are_ambiguous(read, refusal, others, unit):
    content = table(pay=[each + unit for each in ("3.959", "250", "18.424")], **others)
    assert "--decimal" in refusal(content)
    assert cells(read(content, decimal=",").X["pay"]) == [3959, 250, 18424]
    assert cells(read(content, decimal=".").X["pay"]) == [3.959, 250, 18.424]


def test_a_decimal_comma_elsewhere_does_not_make_thousands_fractions(refusal):
    assert "--decimal" in refusal(table(";", pay=["3,959", "250"], rate=["0,5", "1"]))


def test_a_mark_that_the_column_does_not_settle_is_noted(read, notes):
    assert cells(read(table(pay=["3.959", "18.424"])).X["pay"]) == [3.959, 18.424]
    assert "'3.959' for 3.959. --decimal" in notes[-1]


@pytest.mark.parametrize(
    ("texts", "unit", "expected"),
    [
        (["$3,959", "$250"], "$", [3959, 250]),
        (["€3,959", "-€250"], "€", [3959, -250]),
        (["₹1,23,456", "₹250"], "₹", [123456, 250]),
        (["USD 3959", "usd250", "$7"], "USD", [3959, 250, 7]),
        (["Rs. 500", "Rs.20"], "Rs.", [500, 20]),
        (["3959 DM", "250DM", "0"], "DM", [3959, 250, 0]),
        (["36 months", " 1 Month", "NA", "60 mos", "12"], "months", [36, 1, None, 60, 12]),
        (["70.5kg", "81 kg"], "kg", [70.5, 81]),
        (["45 m²", "120 m²"], "m²", [45, 120]),
        (["$12.50/hr", "$9/hr"], "$ /hr", [12.5, 9]),
        (["34 years old", "51 years old"], "years old", [34, 51]),
        (["12.5%", "3 %"], "%", [12.5, 3]),
    ],
)
def test_units_are_set_aside_with_a_note(read, notes, texts, unit, expected):
    assert cells(read(table(pay=texts)).X["pay"]) == expected
    assert any(f"in the unit '{unit}'" in note for note in notes)


@pytest.mark.parametrize(
    "texts",
    [
        ["a11", "a12", "a14"],
        ["zone 1", "zone 2"],
        ["9th", "10th"],
        ["0", "1", "2 or more"],
        ["6 months", "2 years"],
        ["35k", "40k", "950"],
        ["1 year", "2 years", "3 years"] * 10 + ["10+ years"],
    ],
)
def test_codes_and_scales_stay_categories(read, texts):
    assert cells(read(table(level=texts * 2)).X["level"]) == texts * 2


@pytest.mark.parametrize(("usual", "other"), [("{} kg", "{} lb"), ("${}", "€{}"), ("{}k", "{}")])
def test_amounts_in_two_units_are_refused(refusal, usual, other):
    texts = [*map(usual.format, range(100, 180, 2)), other.format(7)]
    assert "on line 42 is not in the unit of the others" in refusal(table(size=texts))
