"""
Start from scores made elsewhere
================================

Your scores come from a system that you cannot retrain, and you know people's groups for only a
sample. For everyone else, a second system estimates the group from surname and postcode.
`fit_rule` needs only those numbers, and returns a `Rule` that can be stored as JSON. The data is
simulated.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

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

# %%
# The system that decides needs only the JSON text. It turns the two estimates for each new person
# into a chance of being selected. The gap on new rows differs from `tol` by sampling noise.
deployed = Rule.from_json(rule.to_json())
chance = deployed.decision_probability(scores[new], proxy[new])
decisions = pd.DataFrame(
    {"score above 0.5": scores[new] > 0.5, "fair rule": rng.random(len(chance)) < chance}
)
rates = decisions.groupby(group[new]).mean()
print(f"Gap on new rows: {np.ptp(rates['fair rule']):.3f}")

ax = (100 * rates).T.plot.bar(rot=0, ylim=(0, 70), width=0.8)
for bars in ax.containers:
    ax.bar_label(bars, fmt="%.1f%%")
ax.set(title="Selection in each true group", ylabel="new people selected (%)")
ax.legend(title="group", ncols=3)
plt.show()
