"""
Replace ThresholdOptimizer
==========================

You use fairlearn's `ThresholdOptimizer`, and would like to decide without asking for each
person's group. `PlugInOptimizer` takes the same arguments, so the first step is to change the
class and see that the results agree. The data is simulated.

The :doc:`criterion </terms>` is equalized odds. To meet it, both classes decide some rows by lot,
and `PlugInOptimizer` warns that it does.
"""

import matplotlib.pyplot as plt
import pandas as pd
from fairlearn.metrics import equalized_odds_difference
from fairlearn.postprocessing import ThresholdOptimizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score

from fairlearn_plugin.postprocessing import PlugInOptimizer
from fairlearn_plugin.theory import Population

X, y, group = Population().sample(20_000, random_state=0)
X_test, y_test, group_test = Population().sample(20_000, random_state=1)

results = {}
for Optimizer in (ThresholdOptimizer, PlugInOptimizer):
    model = Optimizer(estimator=LogisticRegression(), constraints="equalized_odds")
    model.fit(X, y, sensitive_features=group)
    decisions = model.predict(X_test, sensitive_features=group_test, random_state=0)
    results[Optimizer.__name__] = decisions

# %%
# With `aware=False`, the group is needed to fit and not to predict.
blind = PlugInOptimizer(estimator=LogisticRegression(), constraints="equalized_odds", aware=False)
blind.fit(X, y, sensitive_features=group)
results["with aware=False"] = blind.predict(X_test, random_state=0)
results["no constraint"] = LogisticRegression().fit(X, y).predict(X_test)

table = pd.DataFrame(index=list(results), columns=["accuracy", "gap"], dtype=float)
for name, decisions in results.items():
    gap = equalized_odds_difference(y_test, decisions, sensitive_features=group_test)
    table.loc[name] = accuracy_score(y_test, decisions), gap
print(table.round(3))

_, axes = plt.subplots(1, 2, figsize=(8, 3.5), sharey=True, layout="constrained")
for ax, column in zip(axes, table, strict=True):
    ax.bar_label(ax.barh(table.index, table[column]), fmt="%.3f", padding=3)
    ax.set(xlabel=f"{column} on new rows", xlim=(0, 1.25 * table[column].max()))
axes[0].invert_yaxis()
plt.suptitle("Equalized odds, with and without the group at prediction")
plt.show()
