import html
import io
import json
import re
import urllib.error

import numpy as np
import pandas as pd
import pytest
from fairlearn import datasets as fairlearn_datasets
from sklearn.utils import Bunch

from fairlearn_plugin import compare
from fairlearn_plugin.benchmark import runner
from fairlearn_plugin.cli import commands, main
from fairlearn_plugin.cli.printing import render
from fairlearn_plugin.datasets import Dataset, fetch, load_adult
from tests.samples import raw_frame

QUICK = ["--target", "repaid", "--sensitive", "sex", "--methods", "unmitigated,plug-in"]


@pytest.fixture
def table():
    X, y, groups = raw_frame(800)
    return X.drop(columns="start").round(2).assign(sex=groups, repaid=np.where(y, "yes", "no"))


@pytest.fixture
def path(table, tmp_path):
    table.to_csv(tmp_path / "loans.csv", index=False)
    return str(tmp_path / "loans.csv")


def figures(capsys, path, *options):
    assert main(["compare", str(path), *QUICK, "--format", "json", *options]) == 0
    return pd.DataFrame(json.loads(capsys.readouterr().out)).drop(columns="fit_seconds")


def test_a_file_saved_another_way_gives_the_same_result(table, path, tmp_path, capsys):
    messy = table.assign(
        sex=table["sex"].where(table.index % 3 > 0, " " + table["sex"].str.upper())
    )
    text = messy.rename(columns=str.title).to_csv(sep=";", decimal=",", index=False, na_rep="?")
    (tmp_path / "messy.csv").write_text(f"Loans\n\n{text}", encoding="utf-16", newline="\r\n")
    table.to_parquet(tmp_path / "loans.parquet")
    clean = figures(capsys, path)
    assert {"method", "accuracy", "balanced_accuracy", "gap"} <= set(clean)
    assert clean["gap"][1] < clean["gap"][0]
    for name in ("messy.csv", "loans.parquet"):
        pd.testing.assert_frame_equal(figures(capsys, tmp_path / name), clean)
    assert not figures(capsys, path, "--seed", "1").equals(clean)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--target", "repayd"], "repaid"),
        (["--tol", "-1"], "--tol"),
        (["--epsilon", "nan"], "--epsilon"),
        (["--methods", "magic"], "magic"),
        (["--constraint", "nice"], "invalid choice"),
        (["--sensitive", "income"], "[Bb]in"),
        (["--report", "no/such/folder/report.html"], "--report"),
    ],
)
def test_bad_input_gets_one_line_and_keeps_the_report(path, tmp_path, capsys, options, message):
    report = tmp_path / "report.html"
    report.write_text("old")
    assert main(["compare", path, *QUICK, "--report", str(report), *options]) == 2
    out, err = capsys.readouterr()
    assert out == "" and err.count("\n") == 1 and re.search(message, err)
    assert report.read_text() == "old"


def test_report_never_replaces_the_data(path, capsys):
    assert main(["compare", path, *QUICK, "--report", path]) == 2
    assert "overwrite" in capsys.readouterr().err


def test_reports_code_reads_the_file_again(path, tmp_path, capsys):
    report = tmp_path / "report.html"
    assert main(["compare", path, *QUICK, "--tol", "0.07", "--report", str(report)]) == 0
    names = {}
    exec(
        html.unescape(re.search("<code>(.*)</code>", report.read_text("utf-8"), re.DOTALL)[1]),
        names,
    )
    assert names["model"].tol_ == 0.07 and "sex" not in names["X"]


def test_csv_cells_are_never_formulas(data):
    result = compare(*data[:2], sensitive_features=data[2], methods={"=1+1": "unmitigated"})
    assert pd.read_csv(io.StringIO(render(result, "csv")))["method"][0] == "'=1+1"


def test_demo(monkeypatch, capsys):
    adult = load_adult()
    assert adult.X.shape == (32_561, 12) and adult.y.sum() == 7841
    sample = Dataset(adult.X[:1200], adult.y[:1200], adult.sensitive_features[:1200])
    monkeypatch.setattr(commands, "load_adult", lambda: sample)
    assert main(["demo"]) == 0
    out, err = capsys.readouterr()
    assert len(re.findall(r"^\S+ +0\.\d+ ±.* (yes|no) ", out, re.MULTILINE)) == 7
    assert "Becker and Kohavi" in out and "comparing" in err


def test_benchmark_resumes(tmp_path, monkeypatch, capsys):
    arguments = ["benchmark", "--quick", "--study", "privacy", "--out", str(tmp_path)]
    assert main(arguments) == 0
    first = pd.read_csv(tmp_path / "results.csv")
    assert first[["scikit-learn", "seed", "value"]].notna().all(axis=1).mean() > 0.9
    next(tmp_path.glob("cases-*/*.json")).unlink()
    ran, run_case = [], runner._run_case
    monkeypatch.setattr(runner, "_run_case", lambda *case: ran.append(run_case(*case)))
    assert main(arguments) == 0
    assert len(ran) == 1 and len(pd.read_csv(tmp_path / "results.csv")) == len(first)


def test_benchmark_never_resumes_from_other_data(tmp_path, monkeypatch):
    monkeypatch.setattr(runner.privacy, "cases", lambda plan: [runner.Case({}, count_a_run)])
    monkeypatch.setattr(runner.privacy, "summarise", lambda results, out: {})
    runs = []

    def count_a_run():
        runs.append(folder.name)
        return []

    for name, age in [("first", 30), ("moved", 30), ("edited", 31)]:
        folder = tmp_path / name
        folder.mkdir()
        for data in ("adult", "german", "compas"):
            (folder / f"{data}.csv").write_text(f"age,sex,race,class,two_year_recid\n{age},f,a,x,1")
        runner.run_benchmark(tmp_path / "out", folder, quick=True, studies=["privacy"])
    assert runs == ["first", "edited"]


def test_downloaded_data_take_the_rarer_label_as_positive(monkeypatch):
    table = pd.DataFrame(
        {"V1": [30, 40, 50], "V3": pd.Categorical(["single", "married", "single"])}
    )
    bunch = Bunch(data=table, target=pd.Series(["1", "2", "1"], dtype="category"))
    monkeypatch.setattr(fairlearn_datasets, "fetch_bank_marketing", lambda **options: bunch)
    bank = fetch("bank", "V3")
    assert (list(bank.X), bank.y.tolist(), list(bank.sensitive_features)) == (
        ["V1"],
        [0, 1, 0],
        ["V3"],
    )


def test_benchmark_offline(tmp_path, monkeypatch, capsys):
    def offline(**options):
        raise urllib.error.URLError("no route")

    monkeypatch.setattr(fairlearn_datasets, "fetch_adult", offline)
    assert main(["benchmark", "--out", str(tmp_path)]) == 2
    assert "--data-dir" in capsys.readouterr().err
