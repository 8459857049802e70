"""No argument carries the true groups into a pickle or a copy."""

import copy
import inspect
import io
import itertools
import pickle
import zipfile

import joblib
import numpy as np
import pandas as pd
import pytest
from fairlearn import reductions
from sklearn import config_context
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, PredefinedSplit, RepeatedKFold, ShuffleSplit, check_cv
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fairlearn_plugin import PrivatePlugInClassifier, fit_frontier
from fairlearn_plugin.baselines import DPPostProcessor
from fairlearn_plugin.privacy import PrivacyAccountant
from tests.samples import people
from tests.stored.test_archives import ARCHIVES

MODEL_ARCHIVES = [path for path in ARCHIVES if path.name.startswith("state-")]

X, Y, GROUPS = people(300)
SECRETS = np.char.add("secret ", GROUPS).astype(object)
CLASSES = [PrivatePlugInClassifier, DPPostProcessor]


class Foreign:
    """A learner that has none of scikit-learn's base classes."""

    def __init__(self):
        self.inner = LogisticRegression()

    def fit(self, X, y):
        self.inner.fit(X, y)
        return self

    def predict_proba(self, X):
        return self.inner.predict_proba(X)


class Remembering(KFold):
    def __init__(self, column):
        super().__init__(3)
        self.column = column


def used(moment):
    moment.load_data(X, Y, sensitive_features=SECRETS)
    return moment


def trained(model=None):
    return (model or LogisticRegression()).fit(X, SECRETS)


def routed():
    with config_context(enable_metadata_routing=True):
        return trained(LogisticRegression().set_fit_request(sample_weight=True))


def reduction():
    model = reductions.GridSearch(LogisticRegression(), reductions.DemographicParity(), grid_size=2)
    model.fit(X, Y, sensitive_features=SECRETS)
    return model


def stored_forms(item):
    dumped = io.BytesIO()
    joblib.dump(item, dumped)
    yield from (pickle.dumps(item), dumped.getvalue())
    # Pickling the attributes of a copy finds what it holds, and bypasses its own filter.
    yield from (pickle.dumps(vars(twin)) for twin in (copy.deepcopy(item), reloaded(item)))


def reloaded(item):
    return pickle.loads(pickle.dumps(item))


def fitted(kind, **options):
    options = {"estimator": LogisticRegression(), "groups": ["a", "b"], "noise_seed": 0, **options}
    return kind(**options).fit(X, Y, sensitive_features=GROUPS)


@pytest.fixture(scope="module")
def carriers():
    return [
        SECRETS,
        list(SECRETS),
        pd.Series(SECRETS),
        used(reductions.EqualizedOdds()),
        used(reductions.ErrorRate()),
        used(reductions.BoundedGroupLoss(reductions.ZeroOneLoss(), upper_bound=0.1)),
        trained(),
        trained(Foreign()),
        routed(),
        trained(make_pipeline(StandardScaler(), LogisticRegression())),
        reduction(),
        FrozenEstimator(reduction()),
        Remembering(SECRETS),
    ]


@pytest.mark.parametrize(
    ("kind", "name"), [(k, name) for k in CLASSES for name in inspect.signature(k).parameters]
)
def test_no_parameter_carries_the_groups(kind, name, carriers):
    for carrier in carriers:
        assert b"secret" in pickle.dumps(carrier)
        assert not any(b"secret" in form for form in stored_forms(kind(**{name: carrier}))), carrier


@pytest.mark.parametrize(
    ("kind", "name", "make"),
    [
        (PrivatePlugInClassifier, "constraints", lambda: used(reductions.DemographicParity())),
        (PrivatePlugInClassifier, "cv", lambda: Remembering(SECRETS)),
        *[(kind, "objective", lambda: used(reductions.ErrorRate())) for kind in CLASSES],
        *[(kind, "estimator", make) for kind in CLASSES for make in (trained, routed)],
        *[(kind, "estimator", lambda: trained(Foreign())) for kind in CLASSES],
    ],
)
def test_fitted_model_holds_no_groups_and_decides_the_same(kind, name, make):
    argument = make()
    model = fitted(kind, **{name: argument})
    model.note = SECRETS
    assert not any(b"secret" in form for form in stored_forms(model))
    assert getattr(model, name) is argument and b"secret" in pickle.dumps(argument)
    chances = (m.predict_proba(X, sensitive_features=GROUPS) for m in (model, reloaded(model)))
    np.testing.assert_array_equal(*chances)


def test_frontier_and_its_choices_hold_no_groups():
    model = PrivatePlugInClassifier(
        trained(), objective=used(reductions.ErrorRate()), groups=["a", "b"]
    )
    frontier = fit_frontier(model, X, Y, sensitive_features=GROUPS, tols=[0.1])
    for item in (frontier, frontier.select(0.05)):
        assert not any(b"secret" in form for form in stored_forms(item))


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (DPPostProcessor, {}),
        (PrivatePlugInClassifier, {}),
        (PrivatePlugInClassifier, {"aware": True}),
        (PrivatePlugInClassifier, {"mechanism": "local", "trade_off": 0.1}),
    ],
)
def test_all_that_a_fit_sets_is_on_the_list(kind, options):
    model = kind(groups=["a", "b"], **options)
    model.fit(pd.DataFrame(X, columns=list("pqrs")), Y, sensitive_features=GROUPS)
    assert set(vars(reloaded(model))) == set(vars(model))


@pytest.mark.parametrize(
    "cv",
    [None, 4, ShuffleSplit(1, random_state=np.random.RandomState(0)), RepeatedKFold(n_repeats=1)],
)
def test_settings_survive(cv):
    moment = reductions.EqualizedOdds(ratio_bound=0.8, ratio_bound_slack=0.03)
    costs = reductions.ErrorRate(costs={"fp": 1, "fn": 3})
    model = PrivatePlugInClassifier(
        trained(LogisticRegression(max_iter=77)),
        used(copy.copy(moment)),
        objective=used(copy.copy(costs)),
        groups=["a", "b"],
        cv=cv,
        noise_seed=0,
        accountant=PrivacyAccountant(5),
    )
    twin = copy.deepcopy(model)
    assert (vars(twin.constraints), vars(twin.objective)) == (vars(moment), vars(costs))
    assert twin.estimator.max_iter == 77 and twin.accountant is model.accountant
    if not isinstance(cv, RepeatedKFold):  # unseeded
        rules = [m.fit(X, Y, sensitive_features=GROUPS).rule_ for m in (twin, clone(model))]
        assert rules[0] == rules[1]
    assert repr(twin.cv) == repr(cv) or isinstance(cv, ShuffleSplit)


@pytest.mark.parametrize("kind", CLASSES)
@pytest.mark.parametrize("frozen", [False, True])
def test_prefit_model_is_stored_whole(kind, frozen):
    model = LogisticRegression().fit(X, Y)
    options = (
        {"estimator": FrozenEstimator(model)} if frozen else {"estimator": model, "prefit": True}
    )
    assert (reloaded(kind(**options)).estimator.coef_ == model.coef_).all()


@pytest.mark.parametrize(
    "refused",
    [
        lambda codes: {"cv": PredefinedSplit(codes)},
        lambda codes: {"cv": list(PredefinedSplit(codes).split())},
        lambda codes: {"cv": check_cv(PredefinedSplit(codes).split())},
        lambda codes: {"groups": codes},
        lambda codes: {"group_estimator": FrozenEstimator(LogisticRegression().fit(X, codes))},
    ],
)
def test_what_fit_refuses_is_not_stored_and_stays_refused(refused):
    codes = (GROUPS == "a").astype(int)
    first, second = (
        pickle.dumps(
            PrivatePlugInClassifier(**{"groups": [0, 1], **refused(each)}, mechanism="local")
        )
        for each in (codes, codes[::-1])
    )
    assert first == second
    with pytest.raises(ValueError, match=next(iter(refused(codes)))):
        pickle.loads(first).fit(X, Y, sensitive_features=codes)


@pytest.mark.parametrize("kind", CLASSES)
@pytest.mark.parametrize(
    "declare",
    [
        pd.Series.unique,
        pd.Series.drop_duplicates,
        lambda column: column.astype("category").unique(),
        lambda column: column.value_counts().to_dict(),
        lambda column: tuple(column.unique()),
    ],
)
def test_order_and_container_of_groups_leave_no_trace(kind, declare):
    columns = [pd.Series(list(text)) for text in ("aaab", "bab")]
    models = [fitted(kind, groups=declare(column)) for column in columns]
    assert pickle.dumps(models[0]) == pickle.dumps(models[1])
    assert reloaded(models[1]).groups == ["a", "b"]


@pytest.mark.parametrize(
    ("path", "name"), list(itertools.product(MODEL_ARCHIVES, ["private", "post-processor"]))
)
def test_old_pickle_is_scrubbed_on_loading(path, name):
    with zipfile.ZipFile(path) as archive:
        saved = archive.read(f"{name} with used arguments.pickle")
    model = pickle.loads(saved)
    assert (b"secret" in saved) == path.name.startswith("state-v1-")
    assert b"secret" not in pickle.dumps(vars(model))
    assert model.groups == ["a", "b"] and model.objective.fn_cost == 2 and not model.privacy_.void
