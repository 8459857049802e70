"""One script, run with fairlearn's ThresholdOptimizer and with its replacement."""

from fairlearn.metrics import equalized_odds_difference
from fairlearn.postprocessing import ThresholdOptimizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score

from fairlearn_plugin.postprocessing import PlugInOptimizer
from fairlearn_plugin.theory import Population

X, y, group = Population().sample(20_000, random_state=0)
X_test, y_test, group_test = Population().sample(20_000, random_state=1)

for Optimizer in (ThresholdOptimizer, PlugInOptimizer):
    model = Optimizer(estimator=LogisticRegression(), constraints="equalized_odds")
    model.fit(X, y, sensitive_features=group)
    decisions = model.predict(X_test, sensitive_features=group_test, random_state=0)
    gap = equalized_odds_difference(y_test, decisions, sensitive_features=group_test)
    print(f"{Optimizer.__name__}: accuracy {accuracy_score(y_test, decisions):.3f}, gap {gap:.3f}")

blind = PlugInOptimizer(estimator=LogisticRegression(), constraints="equalized_odds", aware=False)
blind.fit(X, y, sensitive_features=group)
print(f"Without the group at prediction: accuracy {blind.score(X_test, y_test):.3f}")
