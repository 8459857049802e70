"""With no keys, a lot follows from the row, so that one person gets one answer."""

import pickle
import subprocess
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from fairlearn.reductions import DemographicParity
from scipy import sparse, stats
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from fairlearn_plugin import FairnessWarning, Limit, PlugInClassifier, PrivatePlugInClassifier
from fairlearn_plugin.features.digests import row_digests
from fairlearn_plugin.fit.models.default_model import forest_model
from fairlearn_plugin.fit.row_lots import lots_of
from fairlearn_plugin.postprocessing import PlugInOptimizer
from fairlearn_plugin.privacy import RowPrivatePlugInClassifier
from fairlearn_plugin.reductions import PlugInReduction
from tests import oracles
from tests.samples import jobs, people

pytestmark = pytest.mark.filterwarnings("ignore::fairlearn_plugin.FairnessWarning")

X, Y, GROUP = people(3000)
TREE = DecisionTreeClassifier(max_depth=2, random_state=0)
PRIVATE = {"groups": ["a", "b"], "noise_seed": 0, "tol": 0, "aware": True}
TABLE = pd.DataFrame(
    {"age": [31, 47, 31], "pay": [0.1, np.nan, -0.0], "job": ["cook", None, "Zoë"]}
)


def test_a_rows_lot_never_changes():
    """Worked out here with plain integers, as docs/deploying.md states it."""

    def mixed(value, salt):
        value = (value + (salt + 1) * 0x9E3779B97F4A7C15) % 2**64
        value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        value = (value ^ value >> 27) * 0x94D049BB133111EB % 2**64
        return value ^ value >> 31

    assert mixed(0, 0) == 0xE220A8397B1DCDAF  # SplitMix64's first output from the seed 0
    bits = [0x41F80000, 0x3DCCCCCD, zlib.crc32(b"cook")]
    digest = sum(each * (mixed(at, 0) | 1) for at, each in enumerate(bits)) % 2**64
    assert lots_of(row_digests(TABLE), 7)[0] == (mixed(digest, 7) >> 11) / 2**53


@pytest.mark.parametrize(
    "form",
    [
        TABLE[["job", "age", "pay"]],
        TABLE.assign(unread=[1, 2, 3]),
        TABLE.astype({"age": "int8", "pay": "float32", "job": "category"}),
        TABLE.convert_dtypes(),
        TABLE.astype(object),
        TABLE.assign(pay=[0.1, None, 0], job=[" Cook", "", "ZOË"]),
        TABLE.to_numpy(),
        TABLE.to_numpy().tolist(),
        pl.from_pandas(TABLE),
        pl.from_pandas(TABLE).to_arrow(),
    ],
    ids=lambda form: type(form).__name__,
)
def test_the_digest_survives_a_change_of_form(form):
    assert row_digests(form, list(TABLE)).tolist() == row_digests(TABLE).tolist()


def test_sparse_rows_have_the_digests_of_dense_ones():
    counts = X.round().clip(0)
    for form in (sparse.csr_array(counts), sparse.coo_matrix(counts), counts.astype(int)):
        np.testing.assert_array_equal(row_digests(form), row_digests(counts))


def test_rows_of_a_grid_get_uniform_and_independent_lots():
    grid = np.array(list(np.ndindex(10, 10, 10, 10)))
    one, other = (lots_of(row_digests(grid), salt) for salt in (0, 1))
    assert len(set(one)) == len(grid) and stats.kstest(one, "uniform").pvalue > 0.01
    assert np.abs(np.corrcoef([one, other, np.roll(one, 1), *grid.T])[0, 1:]).max() < 0.04


@pytest.mark.parametrize(
    "model",
    [
        PlugInClassifier(RandomForestClassifier(5, random_state=0), tol=0.02),
        PlugInOptimizer(estimator=TREE),
        PlugInReduction(TREE, DemographicParity(difference_bound=0)),
        PrivatePlugInClassifier(TREE, **PRIVATE),
        RowPrivatePlugInClassifier(classes=[0, 1], domain=(-4, 4), **PRIVATE),
    ],
    ids=lambda model: type(model).__name__,
)
def test_one_answer_in_any_batch_at_the_right_rate(model):
    assert model.fit(X, Y, sensitive_features=GROUP).randomized_
    new, _, groups = people(6000, seed=1)

    def answers(rows, seed=None):
        return model.predict(new[rows], seed, sensitive_features=groups[rows])

    everyone = np.arange(len(new))
    whole, chance = answers(everyone), model.predict_proba(new, sensitive_features=groups)[:, 1]
    by_lot = everyone[(chance > 0) & (chance < 1)][:24]
    with ThreadPoolExecutor(4) as pool:
        assert np.array_equal(np.ravel([*pool.map(answers, by_lot[:, None])]), whole[by_lot])
    assert np.array_equal(answers(everyone[::-3], 0), whole[::-3])
    assert not np.array_equal(answers(everyone, 1), whole)
    for rows in (groups == "a", groups == "b"):
        deviation = np.sqrt(np.sum(chance[rows] * (1 - chance[rows])))
        assert abs(whole[rows].sum() - chance[rows].sum()) <= 3.5 * deviation


@pytest.mark.slow
def test_another_process_gives_the_same_answers():
    table = pd.DataFrame(X).add_prefix("x").assign(job=np.where(X[:, 2] > 0, "cook", "nurse"))
    model = PlugInClassifier(forest_model(), tol=0.02).fit(table, Y, sensitive_features=GROUP)
    chance = model.predict_proba(table)[:, 1]
    rows = table[(chance > 0) & (chance < 1)][:20]
    script = "import pickle, sys; m, rows = pickle.load(sys.stdin.buffer); print(*m.predict(rows))"
    sent = pickle.dumps((model, rows.to_dict("records")))
    run = subprocess.run([sys.executable, "-c", script], input=sent, capture_output=True)
    assert list(map(int, run.stdout.split())) == model.predict(rows).tolist()


def test_nobody_meets_a_model_that_trained_on_them():
    model = PlugInClassifier(KNeighborsClassifier(1), tol=1, aware=True)
    decided = model.fit(X, Y, sensitive_features=GROUP).predict(X, sensitive_features=GROUP)
    assert np.mean(decided == Y) == pytest.approx(model.rule_.objective_value) != 1


def test_a_column_that_holds_the_group_does_not_sway_the_lot():
    table = pd.DataFrame(X).add_prefix("x").assign(sex=GROUP)
    blind = make_pipeline(make_column_transformer(("passthrough", ["x0", "x1", "x3"])), TREE)
    model = PlugInClassifier(blind, tol=0).fit(table, Y, sensitive_features=GROUP)
    assert model.randomized_
    np.testing.assert_array_equal(model.predict(table), model.predict(table.assign(sex="a")))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("sample", [people, jobs])
def test_where_rows_repeat_the_decisions_keep_the_policy(sample, seed):
    fine, y, groups = sample(6000, seed=seed)
    coarse = fine.round()
    model = PlugInClassifier(TREE, tol=0.02, aware=True, random_state=seed)
    model.fit(coarse, y, sensitive_features=groups)
    decided = model.predict(coarse, sensitive_features=groups)
    assert np.array_equal(decided, model.predict(coarse, 5, sensitive_features=groups))
    chances = model.predict_proba(coarse, sensitive_features=groups)
    expected = max(oracles.gap("demographic_parity", 0 * fine[:, 0], c, groups) for c in chances.T)
    gap = pd.crosstab(groups, decided, normalize="index").diff().abs().max(axis=None)
    assert gap <= max(expected, 0.02) + 0.008
    assert np.mean(decided == y) >= model.score(coarse, y, sensitive_features=groups) - 0.004


def test_equal_rows_are_split_where_nothing_else_keeps_the_policy():
    halves = np.sign(X[:, 1:2])
    model = PlugInClassifier(TREE, Limit("selection_rate", at_most=0.25))
    with pytest.warns(FairnessWarning, match="fresh lots.*Pass keys"):
        model.fit(halves, Y, sensitive_features=GROUP)
    assert model.predict(halves).mean() == pytest.approx(0.25, abs=0.035)


def test_a_row_alone_has_its_digest_in_a_batch():
    table = TABLE.assign(
        day=pd.to_datetime(["2024-01-31", None, "2024-02-01 12:00"], format="ISO8601"),
        tags=[["a"], None, {"b": 1}],
        known=pd.array([True, None, False]),
        code=["007", "inf", "1e3"],
    )
    batch = row_digests(pd.concat([table] * 100))
    assert [row_digests(table[at : at + 1])[0] for at in range(3)] == batch[:3].tolist()
