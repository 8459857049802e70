"""The unit of work of a benchmark, and the data that it runs on."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from pandas.util import hash_pandas_object
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from .. import datasets
from ..estimators.default_model import boosting_model, forest_model, logistic_model
from ..evaluation.task import Task
from ..preprocessing import TableEncoder

TOL = 0.02
PARITY, OPPORTUNITY, ODDS = "demographic_parity", "equal_opportunity", "equalized_odds"
_QUICK_ROWS = 3000

MODELS: dict[str, Callable[[Any], Any]] = {
    "logistic": logistic_model,
    "boosting": lambda X: boosting_model(),
    "full forest": lambda X: forest_model(min_samples_leaf=1),
    "depth-3 tree": lambda X: make_pipeline(TableEncoder(), DecisionTreeClassifier(max_depth=3)),
}

Row = dict[str, Any]


@dataclass(frozen=True)
class Case:
    """`run` gives rows with `metric` and `value`. `labels` name the case, and go on every row."""

    labels: Row
    run: Callable[[], list[Row]]


def measurements(values: dict[str, float], **labels: Any) -> list[Row]:
    return [{**labels, "metric": name, "value": value} for name, value in values.items()]


@dataclass(frozen=True)
class Data:
    """A data set by one sensitive column, or by one of its groups against the rest."""

    name: str
    sensitive: str
    folder: Path | None = None
    quick: bool = False
    group: str | None = None

    def __str__(self) -> str:
        return f"{self.name} by {self.sensitive}" + (" (two groups)" if self.group else "")

    @property
    def is_small(self) -> bool:
        return self.name in ("german", "compas")

    def task(self, constraints: str, model: str = "logistic", epsilon: float = 1.0) -> Task:
        data = load(self)
        estimator = MODELS[model](data.X)
        groups = data.sensitive_features
        return Task.read(data.X, data.y, groups, estimator, constraints, TOL, epsilon, 0)


@cache
def load(data: Data) -> datasets.Dataset:
    if data.folder:
        loaded = datasets.load_file(data.name, data.folder, data.sensitive)
    elif data.quick:
        loaded = datasets.load_adult(data.sensitive)
    else:
        loaded = datasets.fetch(data.name, data.sensitive)
    groups = loaded.sensitive_features
    if data.group:
        loaded = replace(loaded, sensitive_features=groups.where(groups == data.group, "the rest"))
    if data.quick:
        parts: Any = (loaded.X, loaded.y, loaded.sensitive_features)
        return datasets.Dataset(*(part.head(_QUICK_ROWS) for part in parts))
    return loaded


def fingerprint(data_sets: Sequence[Data]) -> str:
    """Depends on the values alone, so moving the files does not change it."""
    digest = hashlib.sha256()
    for data in map(load, data_sets):
        for part in (data.X, data.y, data.sensitive_features):
            digest.update(hash_pandas_object(part, index=False).to_numpy().tobytes())
    return digest.hexdigest()[:12]


@dataclass(frozen=True)
class Plan:
    """Which data a run uses, and how much of the work it does."""

    folder: Path | None
    quick: bool

    @property
    def adult(self) -> Data:
        return Data("adult", "sex", self.folder, self.quick)

    @property
    def two_groups(self) -> list[Data]:
        if self.folder:
            compas = Data("compas", "race", self.folder, self.quick, "African-American")
            return [self.adult, replace(self.adult, name="german"), compas]
        return [self.adult] + ([] if self.quick else [Data("credit-card", "SEX")])

    @property
    def many_groups(self) -> list[Data]:
        adult = replace(self.adult, sensitive="race")
        if self.folder:
            return [adult, replace(adult, name="compas")]
        return [adult] + ([] if self.quick else [Data("bank", "marital")])

    def splits(self, full: int) -> range:
        return range(1 if self.quick else full)
