"""One script, run with fairlearn's ExponentiatedGradient and with its replacement."""

from fairlearn.reductions import DemographicParity, ExponentiatedGradient
from sklearn.linear_model import LogisticRegression

from fairlearn_plugin import metric_frame
from fairlearn_plugin.reductions import PlugInReduction
from fairlearn_plugin.theory import Population

X, y, group = Population().sample(10_000, random_state=0)
X_test, y_test, group_test = Population().sample(20_000, random_state=1)

for Reduction in (ExponentiatedGradient, PlugInReduction):
    model = Reduction(LogisticRegression(), DemographicParity(difference_bound=0.02))
    model.fit(X, y, sensitive_features=group)
    frame = metric_frame(model, X_test, y_test, sensitive_features=group_test)
    accuracy, gap = frame.overall["accuracy"], frame.difference()["selection_rate"]
    print(f"{Reduction.__name__}: accuracy {accuracy:.3f}, gap between groups {gap:.3f}")
