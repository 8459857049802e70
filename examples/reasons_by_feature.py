"""Say why one person was refused: by risk and adjustment, and then by feature with shap."""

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


def score(rows):
    return fair.decision_function(pd.DataFrame(rows, columns=features))


reasons = shap.KernelExplainer(score, X[:50].to_numpy())
shares = reasons.shap_values(refused.to_numpy()[0], silent=True)
print(
    f"The average score is {reasons.expected_value:.3f}, and this one is {score(refused)[0]:.3f}."
)
print("Each feature's part of the difference, the most harmful first:")
print(pd.Series(shares, features).sort_values().round(3).to_string())
