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
