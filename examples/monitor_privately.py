"""Audit a drifting model 100 times on the same people, under two kinds of composition."""

import numpy as np

from fairlearn_plugin.privacy import PrivacyAccountant, private_audit
from fairlearn_plugin.theory import Population

EPSILON = 0.05
X, y, group = Population().sample(50_000, random_state=0)
advanced = PrivacyAccountant(epsilon=3.0, delta=1e-6, slack=1e-6)

print("audit  gap in selection rate  basic epsilon  advanced epsilon (delta 1e-6)")
for number, drift in enumerate(np.linspace(0, 1, 100), start=1):
    decisions = (X @ [drift, 1 - drift] > 0).astype(int)
    audit = private_audit(
        y, decisions, sensitive_features=group, groups=[0, 1], epsilon=EPSILON, accountant=advanced
    )
    if number == 1 or number % 20 == 0:
        low, high = audit.intervals.loc["selection_rate"]
        basic, spent = advanced.total(slack=0)[0], advanced.total()[0]
        print(f"{number:5}  {low:.3f} to {high:.3f}  {basic:20.2f}  {spent:16.2f}")
