"""A verdict rests on the groups that can bear it, and on nothing that the rows leave out."""

import re

import numpy as np
import pandas as pd
import pytest

from fairlearn_plugin import GroupLimit, Limit, Parity, audit
from tests.evaluation.test_audit import counted
from tests.evaluation.test_reports import text_of

pytestmark = pytest.mark.filterwarnings("ignore::fairlearn_plugin.FairnessWarning")


def rows_of(cells):
    """From each group's (selected, rows)."""
    decided = np.concatenate([np.arange(rows) < hits for hits, rows in cells.values()])
    groups = [name for name, (_, rows) in cells.items() for _ in range(rows)]
    return decided, pd.DataFrame(groups) if isinstance(groups[0], tuple) else groups


def audited(cells, **options):
    decided, groups = rows_of(cells)
    return audit(decided, sensitive_features=groups, **options)


def page_of(result, path):
    result.to_html(path / "audit.html")
    return text_of((path / "audit.html").read_text("utf-8"))


def headline(result):
    return repr(result).splitlines()[0]


@pytest.mark.parametrize("missing", [None, "", "Declined to state"])
@pytest.mark.parametrize("bound", [{}, {"tol": 0.1}])
@pytest.mark.parametrize("hits", [0, 1500])
def test_groups_missing_for_one_decision_prevent_within(missing, bound, hits):
    result = audited({"f": (500, 1000), "m": (500, 1000), missing: (hits, 1500)}, **bound)
    assert result.verdict == "undecided" and "1,500 people with no stated" in headline(result)
    assert "Four times" not in repr(result)
    # They could all be of one group.
    true = (500 + hits) / 2500
    check = result.checks.iloc[0]
    assert check["low"] < (0.3 if bound else min(true / 0.5, 0.5 / true)) < check["high"]


@pytest.mark.parametrize("missing", [(0, 3), (0, 40), (2500, 5000), (2300, 5000)])
def test_a_few_missing_groups_or_random_ones_do_not(missing):
    assert audited({"f": (2500, 5000), "m": (2500, 5000), None: missing}).verdict == "within"


def test_missing_groups_do_not_excuse_a_breach():
    assert audited({"f": (200, 1000), "m": (500, 1000), None: (0, 1500)}).verdict == "outside"


@pytest.mark.parametrize(
    "constraints", ["demographic_parity", Limit("selection_rate", at_least=0.5)]
)
def test_one_decision_for_all_is_never_within(constraints):
    assert counted(constraints, a=(900, 900), b=(900, 900)).verdict == "undecided"


@pytest.mark.parametrize("blank", [None, np.nan, ""])
def test_a_blank_decision_is_asked_about(blank):
    with pytest.raises(ValueError, match="What does a blank mean"):
        audit(["yes", blank] * 50, sensitive_features=list("aabb") * 25)


def test_a_group_that_is_left_out_is_marked_and_is_no_reference(tmp_path):
    cells = {"a": (465, 1000), "b": (500, 1000), "c": (12, 18)}
    result = audited(cells, constraints=Parity("demographic_parity", min_rows=80))
    assert result.table["ratio"].tolist() == pytest.approx([0.93, 1, 4 / 3])
    assert result.table["included"].tolist() == [True, True, False]
    assert result.checks["left_out"].item() == "c"
    assert result.metric_frame.ratio()["selection_rate"] == pytest.approx(0.93)
    for shown in (repr(result), result._repr_html_(), page_of(result, tmp_path)):
        assert "c (left out)" in shown and "0.698" not in shown


@pytest.mark.parametrize(
    "name",
    ["Unknown", "Decline to self-identify", "I prefer not to say", "N/A", "NA", "Unknown/Invalid"],
)
def test_not_stated_is_counted_and_never_the_reference(name):
    cells = {"a": (480, 1000), "b": (500, 1000), name: (30, 30)}
    result = audited(cells)
    table = result.table.set_index("group")
    assert result.verdict == "within" and table.loc["b", "ratio"] == 1
    assert table.loc["(not stated)", ["rows", "included"]].tolist() == [30, False]
    assert name in result.warnings[0] and audited(cells, unknown=[]).verdict == "outside"


def test_real_groups_are_not_taken_for_unstated():
    names = ["Other", "None", "Asian, not specified", "Not Hispanic", "NA", "EMEA"]
    assert audited(dict.fromkeys(names, (5, 10))).table["included"].tolist() == [True] * 6
    coded = audited({1: (5, 10), 2: (5, 10), 99: (5, 10)}, unknown=99)
    assert coded.table["group"].tolist() == ["1", "2", "(not stated)"]


def test_the_headline_names_the_groups_that_decide():
    result = counted(a=(200, 1000), b=(500, 1000), c=(0, 2), d=(1, 1))
    assert "is 0.400 for “a” against “b”" in headline(result)
    assert "“a” against “b”" in result.checks["reason"].item()
    assert "turns on “c”, with fewer" in headline(counted(a=(500, 1000), b=(500, 1000), c=(0, 2)))
    floor = GroupLimit("selection_rate", at_least=0.3)
    assert "20.0% for “a”" in headline(counted(floor, a=(200, 1000), b=(500, 1000), c=(0, 2)))


def test_the_reason_for_outside_is_the_ratio_and_not_an_empty_group():
    decided, groups = rows_of({"a": (900, 1000), "b": (200, 1000), "c": (10, 50)})
    given = {"sensitive_features": groups, "y_true": np.array(groups) != "c"}
    result = audit(decided, **given, constraints="equal_opportunity")
    assert "outside" in headline(result) and "0.222" in headline(result)
    assert "unknown for “c”" in repr(result)


def test_there_is_no_ratio_where_nobody_was_selected():
    result = counted(a=(0, 500), b=(0, 500))
    assert "no ratio: nobody was selected" in headline(result) and "Four times" not in repr(result)
    assert result.table["ratio"].isna().all() and result.checks["reached"].isna().all()


@pytest.mark.parametrize("with_age", [False, True])
def test_a_declared_group_with_no_rows_prevents_within(with_age):
    decided, groups = rows_of({"f": (2000, 4000), "m": (2000, 4000)})
    people = {"sex": pd.Categorical(groups, ["f", "m", "x", "Unknown"])}
    people |= {"age": np.arange(8000) % 2} if with_age else {}
    result = audit(decided, sensitive_features=people)
    assert result.verdict == "undecided" and "“x" in headline(result)
    assert "Unknown" not in repr(result)
    excused = Parity("demographic_parity", min_rows=1)
    assert audit(decided, sensitive_features=people, constraints=excused).verdict == "within"


@pytest.mark.parametrize("pos_label", [None, "yes"])
@pytest.mark.parametrize(("stray", "n_rows"), [("Yes", 200), ("-1", 15), ("yse", 2), ("?", 200)])
def test_a_stray_decision_is_no_class(stray, n_rows, pos_label):
    decided = ["yes", "no"] * 1000 + [stray] * n_rows
    with pytest.raises(ValueError, match=f"y_pred has .*{re.escape(repr(stray))}"):
        audit(decided, sensitive_features=np.arange(len(decided)) % 3, pos_label=pos_label)


def test_several_decisions_and_outcomes_may_be_positive():
    rng = np.random.default_rng(0)
    risk, sex = rng.choice(["Low", "Medium", "High"], 900), rng.choice(["f", "m"], 900)
    offences = rng.integers(3, size=900)
    given = {"sensitive_features": sex, "pos_label": ["Medium", "High"]}
    given["constraints"] = "false_positive_rate_parity"
    expected = [np.mean(risk[(offences == 0) & (sex == each)] != "Low") for each in "fm"]
    for result in (
        audit(risk, y_true=offences > 0, **given),
        audit(risk, y_true=offences, target_positive=[1, 2], **given),
    ):
        assert result.table["rate"].tolist() == pytest.approx(expected)
    assert "'Medium or High'. The positive outcome is '1 or 2'" in repr(result)
    with pytest.raises(ValueError, match="must name some of the labels"):
        audit(risk, sensitive_features=sex, pos_label=["Medium", "Hihg"])


@pytest.mark.parametrize("labels", [("no", "yes"), (0, 1), (False, True)])
def test_within_needs_both_ratios_unless_the_benefit_is_named(labels):
    rejected, sex = rows_of({"f": (1900, 2000), "m": (1708, 2000)})
    decided = np.array(labels)[rejected.astype(int)]
    with pytest.raises(ValueError, match=r"ratio 0\.342\. Which decision is the benefit"):
        audit(decided, sensitive_features=sex)
    assert audit(decided, sensitive_features=sex, pos_label=labels[0]).verdict == "outside"
    assert audit(decided, sensitive_features=sex, tol=0.2).verdict == "within"


def test_a_page_gives_away_no_small_cell(tmp_path):
    def page(hits):
        cells = {("a", "f"): (200, 1000), ("a", "m"): (500, 1000), ("b", "m"): (20, 40)}
        return page_of(audited(cells | {("b", "f"): (hits, 2)}), tmp_path)

    assert page(0) == page(1) == page(2)
    assert "b, f under 10 hidden" in page(2) and "200 of 1,000" in page(2)
