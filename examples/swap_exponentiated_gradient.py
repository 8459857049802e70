"""
Replace ExponentiatedGradient
=============================

You use fairlearn's `ExponentiatedGradient`, which trains your model again and again.
`PlugInReduction` takes the same arguments and has no such loop. This script runs the same lines
with each class, on simulated data.
"""

import matplotlib.pyplot as plt
import pandas as pd
from fairlearn.reductions import DemographicParity, ExponentiatedGradient
from sklearn.linear_model import LogisticRegression

from fairlearn_plugin import metric_frame
from fairlearn_plugin.reductions import PlugInReduction
from fairlearn_plugin.theory import Population

X, y, group = Population().sample(10_000, random_state=0)
X_test, y_test, group_test = Population().sample(20_000, random_state=1)

models = {"no constraint": LogisticRegression().fit(X, y)}
for Reduction in (ExponentiatedGradient, PlugInReduction):
    model = Reduction(LogisticRegression(), DemographicParity(difference_bound=0.02))
    model.fit(X, y, sensitive_features=group)
    models[Reduction.__name__] = model

selected = {}
for name, model in models.items():
    frame = metric_frame(model, X_test, y_test, sensitive_features=group_test)
    accuracy, gap = frame.overall["accuracy"], frame.difference()["selection_rate"]
    print(f"{name}: accuracy {accuracy:.3f}, gap between groups {gap:.3f}")
    selected[name] = 100 * frame.by_group["selection_rate"]

# %%
# Both classes bring the two groups' rates together, at about the same accuracy. As in fairlearn,
# `difference_bound` limits each group's distance from the overall rate, so the gap between the
# groups can be wider than 0.02.
ax = pd.DataFrame(selected).T.plot.bar(rot=0, ylim=(0, 40))
for bars in ax.containers:
    ax.bar_label(bars, fmt="%.1f%%")
ax.set(title="Demographic parity from either class", ylabel="new rows selected (%)")
ax.legend(title="group")
plt.show()
