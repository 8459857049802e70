"""
Fill a fixed number of places
=============================

You have exactly 1,000 places for 10,000 applicants, and want women to be chosen at least four
fifths as often as men. Fit with a `Limit` on the share selected, and then let `predict_top` fill
the places.
"""

import matplotlib.pyplot as plt
import pandas as pd
from sklearn.model_selection import train_test_split

from fairlearn_plugin import Limit, Parity, PlugInClassifier
from fairlearn_plugin.datasets import load_adult

adult = load_adult()
X, X_new, y, y_new, sex, sex_new = train_test_split(
    adult.X,
    adult.y,
    adult.sensitive_features["sex"],
    train_size=9000,
    test_size=10_000,
    random_state=0,
)

# A ranking is fair only near the share that it was fitted to select, so the policy names it.
places = Limit("selection_rate", at_least=0.095, at_most=0.1)
policies = {"budget alone": [places], "fair": [places, Parity("demographic_parity", min_ratio=0.8)]}
selected = {}
for name, policy in policies.items():
    model = PlugInClassifier(constraints=policy, randomized=False)
    model.fit(X, y, sensitive_features=sex)
    chosen = pd.Series(model.predict_top(X_new, 1000, keys=X_new.index), X_new.index)
    women, men = chosen.groupby(sex_new).mean()
    selected[name] = {"women": 100 * women, "men": 100 * men}
    print(
        f"{name}: {chosen.sum()} places go to {women:.1%} of women and {men:.1%} of men, a ratio "
        f"of {women / men:.2f}. Of those chosen, {y_new[chosen == 1].mean():.1%} are positive."
    )

# %%
# Both classifiers fill every place. The fair one shares them more evenly, although on new people
# sampling noise can put the ratio on either side of 0.8.
ax = pd.DataFrame(selected).T.plot.bar(rot=0, ylim=(0, 16))
for bars in ax.containers:
    ax.bar_label(bars, fmt="%.1f%%")
ax.set(title="Who gets the 1,000 places", ylabel="applicants chosen (%)")
plt.show()
