"""
Explain one decision with SHAP
==============================

Someone was refused and asks why. `explain` splits the decision into the model's estimate and the
adjustment made for fairness. The shap library can then say how much each feature contributed.
"""

import matplotlib.pyplot as plt
import pandas as pd
import shap

from fairlearn_plugin import PlugInClassifier
from fairlearn_plugin.datasets import load_adult

adult = load_adult()
features = ["age", "education-num", "hours-per-week", "capital-gain"]
X, y, sex = adult.X[features][:5000], adult.y[:5000], adult.sensitive_features[:5000]

# Only a deterministic rule decides by the sign of its score, which is what shap explains.
fair = PlugInClassifier(tol=0.05, randomized=False).fit(X, y, sensitive_features=sex)
applicants = adult.X[features][5000:5050]
refused = applicants[fair.predict(applicants) == 0][:1]
print(fair.explain(refused).round(3))


# %%
# The score is `risk + adjustment - cutoff`, and a score below zero means a refusal. shap shares
# out the difference between this person's score and the average one.
def score(rows):
    return fair.decision_function(pd.DataFrame(rows, columns=features))


reasons = shap.KernelExplainer(score, X[:50].to_numpy())
shares = reasons.shap_values(refused.to_numpy()[0], silent=True)
print(
    f"The average score is {reasons.expected_value:.3f}, and this one is {score(refused)[0]:.3f}."
)

labels = [f"{name} = {value:g}" for name, value in refused.iloc[0].items()]
parts = pd.Series(shares, labels).sort_values(ascending=False)
_, ax = plt.subplots(figsize=(7, 3.5), layout="constrained")
parts.plot.barh(ax=ax, color=["tab:blue" if part > 0 else "tab:orange" for part in parts])
ax.axvline(0, color="black", linewidth=0.8)
ax.set_title("What moves this person's score from the average")
ax.set_xlabel("effect on the score (below 0 counts against them)")
plt.show()
