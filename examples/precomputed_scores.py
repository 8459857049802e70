"""Scores from one system, proxy group probabilities from another, and a rule saved as JSON."""

import numpy as np
from fairlearn.metrics import MetricFrame

from fairlearn_plugin import Rule, fit_rule

rng = np.random.default_rng(0)
proxy = rng.dirichlet([0.4, 0.3, 0.2], size=40_000)  # P(group | surname, postcode)
group = np.array(["a", "b", "c"])[(rng.random((len(proxy), 1)) > proxy.cumsum(1)[:, :2]).sum(1)]
scores = 0.8 * rng.random(len(proxy)) + 0.2 * proxy[:, 0]  # P(y=1 | x) from a neural network
y = rng.random(len(proxy)) < scores

# The true groups are needed for a sample only, and never at prediction.
known, new = slice(20_000), slice(20_000, None)
rule = fit_rule(scores[known], proxy[known], y[known], sensitive_features=group[known], tol=0.02)
print(rule)

deployed = Rule.from_json(rule.to_json())
chance = deployed.decision_probability(scores[new], proxy[new])
decisions = rng.random(len(chance)) < chance
rates = MetricFrame(
    metrics=lambda y_true, y_pred: y_pred.mean(),
    y_true=y[new],
    y_pred=decisions,
    sensitive_features=group[new],
)
print(f"Gap on new rows: {rates.difference():.3f}")
