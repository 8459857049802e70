"""Lend for profit, with the four-fifths rule between the sexes.

The people are Adult's, and a high income stands for repaying. Their loans are made up.
"""

import numpy as np
from sklearn.model_selection import train_test_split

from fairlearn_plugin import Parity, PlugInClassifier, Profit
from fairlearn_plugin.datasets import load_adult

adult, rng = load_adult(), np.random.default_rng(0)
amount = rng.integers(1, 21, len(adult.X)) * 1000
loans = adult.X.assign(amount=amount, interest=amount * rng.uniform(0.2, 0.6, len(amount)))
X, X_new, y, y_new, sex, sex_new = train_test_split(
    loans, adult.y, adult.sensitive_features["sex"], train_size=9000, test_size=9000, random_state=0
)

# A loan that is repaid earns its interest, and one that is not loses its amount.
lender = PlugInClassifier(
    constraints=Parity("demographic_parity", min_ratio=0.8),
    objective=Profit(gain="interest", loss="amount"),
)
print(lender.fit(X, y, sensitive_features=sex).summary())

earned = np.where(y_new == 1, X_new["interest"], -X_new["amount"])
chances = {"profit alone": lender.plain_chance(X_new), "fair": lender.predict_proba(X_new)[:, 1]}
print("\nOn new applicants:")
for name, chance in chances.items():
    women, men = (chance[sex_new == group].mean() for group in ("Female", "Male"))
    print(
        f"  {name}: lends to {women:.1%} of women and {men:.1%} of men, and earns "
        f"{np.mean(chance * earned):.0f} for each applicant."
    )
