"""
Monitor a model privately
=========================

A deployed model can drift, so you audit it again and again on the same people. Each audit spends
some of their privacy, measured by ε. Simply adding up 100 audits at ε = 0.05 gives 5. An accountant
with `slack` uses advanced composition, which gives a smaller total in return for a tiny chance δ
that the promise fails. The data is simulated, and the noise is drawn afresh on each run.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from fairlearn_plugin.privacy import PrivacyAccountant, private_audit
from fairlearn_plugin.theory import Population

EPSILON = 0.05
X, y, group = Population().sample(50_000, random_state=0)
advanced = PrivacyAccountant(epsilon=3.0, delta=1e-6, slack=1e-6)

rows = []
for drift in np.linspace(0, 1, 100):
    decisions = (X @ [drift, 1 - drift] > 0).astype(int)
    audit = private_audit(
        y, decisions, sensitive_features=group, groups=[0, 1], epsilon=EPSILON, accountant=advanced
    )
    low, high = audit.intervals.loc["selection_rate"]
    rows.append([low, high, advanced.total(slack=0)[0], advanced.total()[0]])
log = pd.DataFrame(rows, range(1, 101), ["low", "high", "simple sum", "advanced composition"])
print(log.loc[[1, 20, 40, 60, 80, 100]].round(3))

# %%
# The audits follow the drift despite their noise, and all of them fit under the ceiling.
_, (left, right) = plt.subplots(1, 2, figsize=(9, 4), layout="constrained")
left.fill_between(log.index, log["low"], log["high"], alpha=0.6)
left.set(title="What the audits found", xlabel="audit", ylabel="gap in selection rate (interval)")
log[["simple sum", "advanced composition"]].plot(ax=right)
right.axhline(advanced.epsilon, color="grey", linestyle=":", label="ceiling")
right.set(title="What they cost", xlabel="audit", ylabel="ε spent so far")
right.legend()
plt.show()
