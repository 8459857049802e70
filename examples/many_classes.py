"""
Choose among six classes
========================

You suggest one of six occupations to each person, and a model trained on past jobs steers women
and men to different ones. With more than two labels, `PlugInClassifier` limits the difference
between the groups for every label at once. It needs no extra argument.
"""

import matplotlib.pyplot as plt
import pandas as pd
from sklearn.model_selection import train_test_split

from fairlearn_plugin import PlugInClassifier
from fairlearn_plugin.datasets import load_adult

data = load_adult()
occupation = data.X["occupation"]
rows = occupation[occupation.isin(occupation.value_counts().index[:6])].index
X, X_test, y, y_test, sex, sex_test = train_test_split(
    data.X.loc[rows].drop(columns="occupation"),
    occupation[rows],
    data.sensitive_features.loc[rows],
    train_size=6000,
    random_state=0,
)

fair = PlugInClassifier(tol=0.02).fit(X, y, sensitive_features=sex)

# %%
# `estimator_` is the model underneath, with no constraint. The fair classifier suggests each
# occupation to women and to men about equally often, and is less accurate for it.
_, axes = plt.subplots(1, 2, figsize=(9, 4), sharex=True, sharey=True, layout="constrained")
models = {"No constraint": fair.estimator_, "Fair": fair}
for ax, (name, model) in zip(axes, models.items(), strict=True):
    accuracy = model.score(X_test, y_test)
    print(f"{name}: accuracy {accuracy:.3f} on new rows")
    shares = pd.crosstab(model.predict(X_test), sex_test["sex"].to_numpy(), normalize="columns")
    (100 * shares).plot.barh(
        ax=ax, title=name, xlabel="people given this suggestion (%)", ylabel=""
    )
    ax.legend(title=None)
plt.show()
