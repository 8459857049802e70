"""`predict` decides a file that means what the fit's did, refuses another, and loses nothing."""

import io
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fairlearn_plugin.cli import main
from fairlearn_plugin.io import load, read_dataset
from tests.samples import people

X, Y, GROUP = people(400)
PERSIAN = "زن\u200cها"
ROWS = pd.DataFrame(
    {
        "id": range(400),
        "score": [f"{50 + 10 * value:.0f}%" for value in X[:, 1]],
        "pay": (3000 + 500 * X[:, 0]).round(2),
        "role": np.where(X[:, 2] > 0, "Wife", "Husband"),
        "day": pd.date_range("1969-06-01", periods=400),
        "visit": range(1000, 1400),
        "sex": np.where(GROUP == "a", PERSIAN, "men"),
        "result": np.where(Y, "+ve", "-ve"),
    }
)
FIT = "fit rows.csv --target result --positive +ve --sensitive sex --keep visit --out model.skops"
FRACTIONS = ROWS["score"].str.rstrip("%").astype(float) / 100


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("later")
    ROWS.to_csv(folder / "rows.csv", index=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        assert main(FIT.split()) == 0
    return folder / "model.skops"


@pytest.fixture
def predict(run, model):
    def predict(rows, options="", status=0):
        rows.to_csv("new.csv", index=False)
        out, err = run(f"predict '{model}' new.csv --key id {options}", status)
        return pd.read_csv(io.StringIO(out)) if out else err

    return predict


@pytest.mark.parametrize(
    ("column", "values", "n_rows"),
    [
        ("score", FRACTIONS, 400),
        ("score", FRACTIONS, 3),
        ("score", ROWS["score"].where(ROWS.index % 9 > 0, FRACTIONS), 400),
        ("pay", ROWS["pay"] / 1000, 400),
        ("pay", None, 400),
        ("day", None, 400),
        ("role", ROWS["role"].replace("Wife", "Spouse"), 400),
    ],
    ids=range(7),
)
def test_a_changed_column_is_refused_unless_that_is_accepted(predict, column, values, n_rows):
    rows = ROWS.assign(**{column: values})[:n_rows]
    message = predict(rows, status=2)
    assert f"'{column}'" in message and "--accept-shift" in message and " X " not in message
    assert ("'spouse'" in message) == (column == "role")
    assert len(predict(rows, "--accept-shift")) == n_rows and len(predict(rows[:1])) == 1


def test_percentages_may_lose_their_sign(predict):
    bare = ROWS.assign(score=ROWS["score"].str.rstrip("%"))
    assert predict(bare, "--explain").equals(predict(ROWS, "--explain"))


@pytest.mark.parametrize("start", ["1930-01-01", "2031-01-01 12:30"])
def test_dates_and_counters_move_on(predict, model, start):
    rows = ROWS.assign(day=pd.date_range(start, periods=400, freq="5D"), visit=ROWS["visit"] + 9000)
    found = predict(rows, "--explain")
    assert found.equals(predict(rows, "--explain --accept-shift"))
    assert "'pay'" in predict(rows.assign(pay=ROWS["pay"] / 1000), status=2)


def test_the_model_uses_the_columns_that_the_reader_kept(model):
    options = {"target": "result", "positive": "+ve", "sensitive": "sex", "keep": "visit"}
    rows, fitted = read_dataset(model.with_name("rows.csv"), **options).X, load(model)
    risk = fitted.explain(rows)["risk"]
    for name in ("day", "visit"):
        assert not risk.equals(fitted.explain(rows.assign(**{name: rows[name] + 9}))["risk"])


@pytest.mark.parametrize("copies", [1, 4])
@pytest.mark.parametrize("more", [-17, 17])
def test_the_reasons_of_a_ranking_match_its_decisions(predict, copies, more):
    rows = pd.concat([ROWS[: 400 // copies]] * copies).assign(id=range(400))
    top = round(predict(ROWS, "--explain")["chance"].sum()) // 2 * 2 + more
    found = predict(rows, f"--top {top} --explain")
    is_selected, margin = found["decision"] == "'+ve", found.eval("risk + adjustment - cutoff")
    is_sure = found["chance"].isin([0, 1])
    assert is_selected.sum() == top and is_sure.mean() > 0.9
    assert ((margin > 0) == is_selected)[is_sure].all()
    assert (found["chance"] == is_selected)[is_sure].all()
    assert (margin.abs() < 1e-12).sum() == (copies if copies > 1 else 0)


def test_our_own_output_reads_back(predict, run):
    selected = predict(ROWS)["decision"] == "'+ve"
    predict(ROWS, "--keep sex --out out.csv")
    found = read_dataset("out.csv", target="decision", positive="+ve", sensitive="sex", keep="id")
    assert found.y.tolist() == selected.tolist()
    run("audit out.csv --decision decision --positive +ve --sensitive sex --tol 1")


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_decisions_replace_only_decisions(predict, suffix):
    out, past = Path(f"out.{suffix}"), ROWS.rename(columns={"result": "decision"})
    for options in ("--explain", "", "--keep sex", "--keep sex"):
        predict(ROWS, f"{options} --out {out}")
    getattr(past, f"to_{suffix}")(out, index=False)
    before = out.read_bytes()
    assert "would overwrite" in predict(ROWS, f"--out {out}", 2) and out.read_bytes() == before


def test_a_report_replaces_only_a_report(run):
    ROWS.to_csv("rows.csv", index=False)
    audit = "audit rows.csv --decision result --positive +ve --sensitive sex --tol 1"
    for _ in range(2):
        run(f"{audit} --report page.html")
    Path("page.html").write_text("<html>mine")
    assert "not a report" in run(f"{audit} --report page.html", 2)[1]
    assert Path("page.html").read_text() == "<html>mine"


def test_a_terminal_is_shown_text_and_obeys_none(predict, run, model, monkeypatch):
    rows = ROWS.assign(remark="\x1b]0;title\x07\x9b2J")
    assert predict(rows, "--keep remark")["remark"][0] == rows["remark"][0]
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    out, _ = run(f"predict '{model}' new.csv --key id --keep remark sex")
    assert PERSIAN in out and "\\x1b]0;title\\x07\\x9b2J" in out and "\x1b" not in out


def test_joiners_are_printed_as_they_are(run):
    ROWS.assign(result=np.where(Y, "می\u200cشود", "نه")).to_csv("rows.csv", index=False)
    out, err = run(FIT.replace("+ve", "می\u200cشود"))
    assert "می\u200cشود" in out and "می\u200cشود" in err and PERSIAN in out
    assert "u200c" not in out + err


def test_every_command_takes_the_names_of_columns(run, predict, model):
    ROWS.to_csv("rows.csv", index=False, header=False, sep=" ")
    names, roles = ",".join(ROWS), "--positive +ve --sensitive sex"
    run(f"{FIT} --columns {names}")
    found = run(f"predict model.skops rows.csv --key id --columns {' '.join(ROWS)}")[0]
    assert pd.read_csv(io.StringIO(found)).equals(predict(ROWS))
    run(f"audit rows.csv --decision result {roles} --tol 1 --columns {names}")
    quick = "--methods unmitigated --splits 1"
    run(f"compare rows.csv --target result {roles} {quick} --columns {names}")
