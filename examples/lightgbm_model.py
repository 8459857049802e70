"""
Use a LightGBM model
====================

Your best model is not one of scikit-learn's own. Any classifier with the same interface will do,
and it receives your table as it is, so LightGBM can use its own handling of categories. Here the
aim is equal opportunity: among people with a high income, women and men are found equally often.
"""

import matplotlib.pyplot as plt
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.model_selection import train_test_split

from fairlearn_plugin import PlugInClassifier, metric_frame
from fairlearn_plugin.datasets import load_adult

adult = load_adult()
text_columns = adult.X.select_dtypes(exclude="number").columns
features = adult.X.astype(dict.fromkeys(text_columns, "category"))
X, X_test, y, y_test, sex, sex_test = train_test_split(
    features, adult.y, adult.sensitive_features, test_size=0.3, random_state=0
)

boosting = LGBMClassifier(n_estimators=60, n_jobs=1, verbose=-1)
fair = PlugInClassifier(boosting, "equal_opportunity", tol=0.02).fit(X, y, sensitive_features=sex)
print(fair.summary())

# %%
# `estimator_` is the LightGBM model with no constraint. Few women in the test rows have a high
# income, so their rate is uncertain by a few points.
found = {}
for name, model in {"LightGBM alone": fair.estimator_, "equal opportunity": fair}.items():
    frame = metric_frame(model, X_test, y_test, sensitive_features=sex_test)
    label = f"{name}\naccuracy {frame.overall['accuracy']:.3f}"
    found[label] = 100 * frame.by_group["true_positive_rate"]

ax = pd.DataFrame(found).T.plot.bar(rot=0, ylim=(0, 90))
for bars in ax.containers:
    ax.bar_label(bars, fmt="%.1f%%")
ax.set(title="High earners found in the test rows", ylabel="true positive rate (%)")
plt.show()
