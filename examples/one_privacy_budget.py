"""Fit, choose, audit and share under one privacy budget. Needs the demo extra.

Each person's sex is protected. X and y are not, and neither is what X reveals about sex.
"""

from sklearn.model_selection import train_test_split

from fairlearn_plugin import PrivatePlugInClassifier, fit_frontier
from fairlearn_plugin.datasets import CREDITS, load_adult
from fairlearn_plugin.privacy import (
    PrivacyAccountant,
    private_audit,
    private_select,
    synthesize_sensitive_features,
)

adult = load_adult()
X, X_test, y, y_test, sex, sex_test = train_test_split(
    adult.X, adult.y, adult.sensitive_features["sex"], test_size=0.3, random_state=0
)
budget = PrivacyAccountant(epsilon=3.0)
shared = {"groups": ["Female", "Male"], "accountant": budget}

frontier = fit_frontier(
    PrivatePlugInClassifier(epsilon=1.0, **shared), X, y, sensitive_features=sex
)
candidates = [frontier.select(tol) for tol in (0.0, 0.02, 0.04, 0.06, 0.1)]

held_out = {"sensitive_features": sex_test, **shared}
model = candidates[private_select(candidates, X_test, y_test, epsilon=0.5, tol=0.04, **held_out)]
print(f"Chose the rule with tol={model.tol}")

audit = private_audit(y_test, model.predict(X_test), epsilon=0.5, **held_out)
print(audit.metric_frame.by_group.round(3), audit.intervals.round(3), sep="\n")

synthetic = synthesize_sensitive_features(X_test, y_test, epsilon=1.0, **held_out)
print(f"The column to share is {(synthetic == 'Female').mean():.1%} female")

print(budget.ledger, f"Total (epsilon, delta): {budget.total()}", CREDITS["adult"], sep="\n")
