"""
Fit, choose, audit and share under one budget
=============================================

You may use people's sex to make a model fair, but must not reveal it. Every use of that column
spends some privacy, measured by ε, and one `PrivacyAccountant` keeps the total under a ceiling.
This example spends a budget of 3 on four tasks. The noise is drawn afresh, so each run differs.

Each person's sex is protected. X and y are not, and neither is what X reveals about sex.
"""

import matplotlib.pyplot as plt
from sklearn.model_selection import train_test_split

from fairlearn_plugin import PrivatePlugInClassifier, fit_frontier
from fairlearn_plugin.datasets import load_adult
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

# %%
# One private fit gives a whole :doc:`frontier </terms>` of candidates. Choosing among
# them reads the sex of other people, so it is charged too. If none were within `tol`, the choice
# would raise `InfeasibleError`.
frontier = fit_frontier(
    PrivatePlugInClassifier(epsilon=1.0, **shared), X, y, sensitive_features=sex
)
candidates = [frontier.select(tol) for tol in (0.0, 0.02, 0.04, 0.06, 0.1)]

held_out = {"sensitive_features": sex_test, **shared}
model = candidates[private_select(candidates, X_test, y_test, epsilon=0.5, tol=0.04, **held_out)]
print(f"Chose the rule with tol={model.tol}")

# %%
# Audit the chosen model, and make a stand-in for the column that can be given to others.
audit = private_audit(y_test, model.predict(X_test), epsilon=0.5, **held_out)
print(audit.metric_frame.by_group.T.round(3), audit.intervals.round(3), sep="\n")

synthetic = synthesize_sensitive_features(X_test, y_test, epsilon=1.0, **held_out)
print(f"The column to share is {(synthetic == 'Female').mean():.1%} female")

# %%
# The ledger lists each charge. The budget is now spent, so another would raise `BudgetError`.
ledger = budget.ledger
print(ledger.to_string(), f"Total (epsilon, delta): {budget.total()}", sep="\n")

_, ax = plt.subplots(figsize=(8, 3.5), layout="constrained")
spent_before = ledger["epsilon"].cumsum() - ledger["epsilon"]
bars = ax.barh(ledger["purpose"], ledger["epsilon"], left=spent_before)
ax.bar_label(bars, fmt="ε = %g", label_type="center", color="white")
ax.axvline(budget.epsilon, color="grey", linestyle=":", label="ceiling")
ax.set(title="Where the budget went", xlabel="ε spent so far", xlim=(0, 3.2))
ax.invert_yaxis()
ax.legend(loc="upper center")
plt.show()
