"""
Release a model that keeps whole rows private
=============================================

You want to publish a fair model, and everything about the people who trained it is confidential:
their features, their label and their group. `RowPrivatePlugInClassifier` protects all three. It may
read nothing from the data for free, so you declare each column's possible values yourself. The
privacy that it spends is recorded in a file, which outlasts the process.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from fairlearn_plugin import RowPrivatePlugInClassifier, io
from fairlearn_plugin.datasets import load_adult
from fairlearn_plugin.privacy import PrivacyAccountant

# This comes from the survey's code book, and not from the rows. Any other value counts as "other".
DOMAIN = {
    "age": (17, 90),
    "education-num": (1, 16),
    "capital-gain": (0, 99_999),
    "hours-per-week": (1, 99),
    "marital-status": ["Married-civ-spouse", "Never-married", "Divorced"],
    "occupation": ["Adm-clerical", "Craft-repair", "Exec-managerial", "Prof-specialty", "Sales"],
}
adult = load_adult()
X = adult.X[list(DOMAIN)]

with TemporaryDirectory() as folder:  # A real ledger belongs in a folder that is backed up.
    ledger, release = Path(folder, "budget.json"), Path(folder, "income.model")
    model = RowPrivatePlugInClassifier(
        tol=0.02,
        aware=True,
        epsilon=1.0,
        groups=["Female", "Male"],
        classes=[0, 1],
        domain=DOMAIN,
        accountant=PrivacyAccountant(3.0, path=ledger, label="first release"),
    )
    io.save(model.fit(X, adult.y, sensitive_features=adult.sensitive_features["sex"]), release)
    print(io.load(release).summary())

    # Any later process that opens the ledger sees what was spent.
    budget = PrivacyAccountant(3.0, path=ledger)
    print(budget.ledger.to_string())
    print(f"Total: {budget.total()}, for one {budget.relation}")
