import dask.dataframe
import numpy as np
import pandas as pd
import pytest
from distributed import Client, get_task_stream
from joblib import parallel_config
from sklearn.linear_model import LogisticRegression

from fairlearn_plugin import PlugInClassifier, compare
from tests.samples import people


@pytest.fixture(scope="module")
def cluster():
    with Client(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as client:
        yield client


@pytest.mark.slow
def test_folds_and_comparisons_run_unchanged_on_a_cluster(cluster, data):
    X, y, groups = data

    def work(n_jobs):
        model = PlugInClassifier(LogisticRegression(), cv=3, n_jobs=n_jobs).fit(
            X, y, sensitive_features=groups
        )
        methods = ["plug-in", "threshold-optimizer"]
        table = compare(
            X, y, sensitive_features=groups, methods=methods, n_splits=2, n_jobs=n_jobs
        ).table
        return np.r_[model.decision_function(X), table["accuracy"], table["gap"]]

    with parallel_config(backend="dask"), get_task_stream(cluster) as stream:
        remote = work(2)
    names = " ".join(str(task["key"]) for task in stream.data)
    assert "_fit_fold" in names and "run_trial" in names
    np.testing.assert_allclose(remote, work(None), equal_nan=False)


def test_a_lazy_frame_is_refused_as_one():
    X, y, groups = people(100)
    lazy = dask.dataframe.from_pandas(pd.DataFrame(X), npartitions=2)
    with pytest.raises(TypeError, match=r"lazy DataFrame.*X\.compute"):
        PlugInClassifier().fit(lazy, y, sensitive_features=groups)
