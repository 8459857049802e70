"""Search a Pipeline's settings for accuracy and for the gap at once."""

import pandas as pd
import sklearn
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import PolynomialFeatures

from fairlearn_plugin import PlugInClassifier, make_fairness_scorer
from fairlearn_plugin.theory import Population

# Routing is what carries sensitive_features to the scorer.
sklearn.set_config(enable_metadata_routing=True)
X, y, group = Population().sample(6000, random_state=0)


def most_accurate_within_bound(results):
    table = pd.DataFrame(results)
    return table[table["mean_test_fairness"] >= -0.12]["mean_test_accuracy"].idxmax()


search = GridSearchCV(
    Pipeline([("terms", PolynomialFeatures()), ("fair", PlugInClassifier(LogisticRegression()))]),
    {"terms__degree": [1, 2], "fair__tol": [0.08, 0.2]},
    scoring={"accuracy": "accuracy", "fairness": make_fairness_scorer("demographic_parity")},
    refit=most_accurate_within_bound,
    cv=3,
).fit(X, y, sensitive_features=group)
print(search.best_params_)
print(search.best_estimator_["fair"].summary())
