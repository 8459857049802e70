"""
Close a gap without making a group worse off
============================================

Your model selects men far more often than women. The most accurate way to close that
:doc:`gap </terms>` is partly to select fewer men, which is called
:doc:`levelling down </terms>`. Adding `NoHarm` forbids it. This example fits
three classifiers to show what each choice does to each group, and what it costs.
"""

import matplotlib.pyplot as plt
import pandas as pd
from sklearn.model_selection import train_test_split

from fairlearn_plugin import NoHarm, Parity, PlugInClassifier, metric_frame
from fairlearn_plugin.datasets import load_adult

adult = load_adult()
X, X_new, y, y_new, sex, sex_new = train_test_split(
    adult.X, adult.y, adult.sensitive_features, train_size=9000, test_size=9000, random_state=0
)

parity = Parity("demographic_parity", min_ratio=0.8)
policies = {
    "No constraint": [],
    "Parity": [parity],
    "Parity and NoHarm": [parity, NoHarm("selection_rate")],
}
selected = {}
for name, policy in policies.items():
    model = PlugInClassifier(constraints=policy).fit(X, y, sensitive_features=sex)
    rates = metric_frame(model, X_new, y_new, sensitive_features=sex_new).by_group
    selected[f"{name}\naccuracy {model.score(X_new, y_new):.3f}"] = 100 * rates["selection_rate"]
print(model.summary())

# %%
# With `NoHarm`, men keep their places and women gain more. The price is a lower accuracy.
ax = pd.DataFrame(selected).T.plot.bar(rot=0, figsize=(7, 4.5), ylim=(0, 32), width=0.7)
for bars in ax.containers:
    ax.bar_label(bars, fmt="%.1f%%")
ax.set_title("Parity takes places from men, unless NoHarm forbids it")
ax.set_ylabel("new people selected (%)")
ax.legend(ncols=2, frameon=False, loc="upper center")
plt.show()
