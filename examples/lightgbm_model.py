"""Equal opportunity on Adult with LightGBM. Needs lightgbm and the demo extra."""

from lightgbm import LGBMClassifier
from sklearn.model_selection import train_test_split

from fairlearn_plugin import PlugInClassifier, metric_frame
from fairlearn_plugin.datasets import CREDITS, load_adult

adult = load_adult()
text_columns = adult.X.select_dtypes(exclude="number").columns
features = adult.X.astype(dict.fromkeys(text_columns, "category"))
X, X_test, y, y_test, sex, sex_test = train_test_split(
    features, adult.y, adult.sensitive_features, test_size=0.3, random_state=0
)

boosting = LGBMClassifier(n_estimators=60, n_jobs=1, verbose=-1)
fair = PlugInClassifier(boosting, "equal_opportunity", tol=0.02).fit(X, y, sensitive_features=sex)
print(fair.summary())
print(metric_frame(fair, X_test, y_test, sensitive_features=sex_test).by_group.round(3))
print(CREDITS["adult"])
