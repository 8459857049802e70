"""A file in which people have several rows."""

import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fairlearn_plugin.benchmark.people import People
from fairlearn_plugin.io import load, read_dataset

ROWS = People(rows_each=10).sample(3000, np.random.default_rng(0))
NEW = People().sample(5000, np.random.default_rng(1))
VISITS = pd.DataFrame(ROWS.X, columns=list("abcd")).assign(sex=ROWS.groups, ill=ROWS.y)
OPTIONS = "visits.csv --target ill --sensitive sex --model forest"


@pytest.mark.parametrize(
    ("name", "keys", "flag"),
    [("patient_id", ROWS.person, ""), ("chart", [f"c{n}" for n in ROWS.person], "--key chart")],
    ids=["by its name", "by the flag"],
)
def test_the_card_is_for_new_people(run, name, keys, flag):
    VISITS.assign(**{name: keys}).to_csv("visits.csv", index=False)
    run(f"fit {OPTIONS} {flag} --out model.skops --report card.html")
    model = load("model.skops")
    assert list(model.feature_names_in_) == list("abcd")
    accuracy = model.score(pd.DataFrame(NEW.X, columns=list("abcd")), NEW.y)
    assert model.rule_.objective_value == pytest.approx(accuracy, abs=0.05)
    assert re.search(r"\b90 (held-out )?(rows|people)", Path("card.html").read_text("utf-8"))


def test_a_comparison_is_for_new_people(run):
    VISITS.assign(PatientID=ROWS.person).to_csv("visits.csv", index=False)
    out, err = run(f"compare {OPTIONS} --methods unmitigated --splits 1 --format csv")
    assert "300 people in 3,000 rows" in err
    assert pd.read_csv(io.StringIO(out))["accuracy"].item() < 0.87


def test_a_row_with_no_key_is_a_person_and_a_place_is_none(tmp_path):
    path = tmp_path / "visits.csv"
    keys = pd.Series(ROWS.person).mask(ROWS.person < 2)
    VISITS.assign(ward_id=ROWS.person % 40, patient_id=keys).to_csv(path, index=False)
    data = read_dataset(path, target="ill", sensitive=["sex"], drop=["patient_id"])
    assert data.keys.nunique() == 298 + 20 and "ward_id" in data.X
