"""
Lend for profit
===============

A lender cares about money more than accuracy, and a large loan matters more than a small one.
`Profit` takes each applicant's gain and loss from columns of the data. Here it is combined with
the four-fifths rule: each sex must be approved at least 0.8 times as often as the other.

The people are Adult's, and a high income stands for repaying. Their loans are made up.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

from fairlearn_plugin import Parity, PlugInClassifier, Profit
from fairlearn_plugin.datasets import load_adult

adult, rng = load_adult(), np.random.default_rng(0)
amount = rng.integers(1, 21, len(adult.X)) * 1000
loans = adult.X.assign(amount=amount, interest=amount * rng.uniform(0.2, 0.6, len(amount)))
X, X_new, y, y_new, sex, sex_new = train_test_split(
    loans, adult.y, adult.sensitive_features["sex"], train_size=9000, test_size=9000, random_state=0
)

# A loan that is repaid earns its interest, and one that is not loses its amount.
lender = PlugInClassifier(
    constraints=Parity("demographic_parity", min_ratio=0.8),
    objective=Profit(gain="interest", loss="amount"),
)
print(lender.fit(X, y, sensitive_features=sex).summary())

# %%
# To see what fairness costs, compare it on new applicants with the
# :doc:`plain rule </terms>`, which seeks profit alone.
earned = np.where(y_new == 1, X_new["interest"], -X_new["amount"])
chances = pd.DataFrame(
    {"profit alone": lender.plain_chance(X_new), "fair": lender.predict_proba(X_new)[:, 1]}
)
approved = 100 * chances.groupby(sex_new.to_numpy()).mean()
profit = chances.mul(earned, axis=0).mean()

_, (left, right) = plt.subplots(1, 2, figsize=(8, 4), layout="constrained")
approved.T.plot.bar(ax=left, rot=0, title="Who gets a loan", ylabel="applicants approved (%)")
profit.plot.bar(ax=right, rot=0, color="grey", title="What the lender earns")
right.set_ylabel("mean profit for each applicant")
for ax in (left, right):
    ax.margins(y=0.25)
    for bars in ax.containers:
        ax.bar_label(bars, fmt="%.1f")
plt.show()
