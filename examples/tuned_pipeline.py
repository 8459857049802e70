"""
Tune a pipeline for accuracy and fairness
=========================================

A grid search picks the most accurate settings, which are usually the least fair. Give it a second
scorer from `make_fairness_scorer`, and it can pick the most accurate settings among those whose
:doc:`gap </terms>` is small enough. The data is simulated.
"""

import matplotlib.pyplot as plt
import pandas as pd
import sklearn
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import PolynomialFeatures

from fairlearn_plugin import PlugInClassifier, make_fairness_scorer
from fairlearn_plugin.theory import Population

LARGEST_GAP = 0.12

# Routing is what carries sensitive_features to the scorer.
sklearn.set_config(enable_metadata_routing=True)
X, y, group = Population().sample(6000, random_state=0)


def most_accurate_within_bound(results):
    table = pd.DataFrame(results)
    return table[table["mean_test_fairness"] >= -LARGEST_GAP]["mean_test_accuracy"].idxmax()


search = GridSearchCV(
    Pipeline([("terms", PolynomialFeatures()), ("fair", PlugInClassifier(LogisticRegression()))]),
    {"terms__degree": [1, 2], "fair__tol": [0.08, 0.2]},
    scoring={"accuracy": "accuracy", "fairness": make_fairness_scorer("demographic_parity")},
    refit=most_accurate_within_bound,
    cv=3,
).fit(X, y, sensitive_features=group)
print(search.best_params_)
print(search.best_estimator_["fair"].summary())

# %%
# Each point is one combination of settings. The search takes the highest one left of the line.
_, ax = plt.subplots(layout="constrained")
for degree, rows in pd.DataFrame(search.cv_results_).groupby("param_terms__degree"):
    ax.plot(-rows["mean_test_fairness"], rows["mean_test_accuracy"], "o-", label=f"degree {degree}")
best = pd.DataFrame(search.cv_results_).loc[search.best_index_]
chosen = -best["mean_test_fairness"], best["mean_test_accuracy"]
ax.scatter(*chosen, s=250, facecolors="none", edgecolors="black", label="chosen")
ax.axvline(LARGEST_GAP, color="grey", linestyle=":", label="largest gap allowed")
ax.set(title="The settings that were tried", xlabel="gap (cross-validated)")
ax.set_ylabel("accuracy (cross-validated)")
ax.legend()
plt.show()
