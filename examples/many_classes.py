"""Match people to six occupations, with each offered to women and to men about equally often."""

from sklearn.model_selection import train_test_split

from fairlearn_plugin import PlugInClassifier, metric_frame
from fairlearn_plugin.datasets import load_adult

data = load_adult()
occupation = data.X["occupation"]
rows = occupation[occupation.isin(occupation.value_counts().index[:6])].index
X, X_test, y, y_test, sex, sex_test = train_test_split(
    data.X.loc[rows].drop(columns="occupation"),
    occupation[rows],
    data.sensitive_features.loc[rows],
    train_size=6000,
    random_state=0,
)

fair = PlugInClassifier(tol=0.02).fit(X, y, sensitive_features=sex)
for name, model in {"Unmitigated": fair.estimator_, "Fair": fair}.items():
    frame = metric_frame(model, X_test, y_test, sensitive_features=sex_test)
    print(f"{name}, with an accuracy of {frame.overall['accuracy']:.3f} on new rows:")
    print(frame.by_group.filter(like="selection_rate").T.round(3), end="\n\n")
