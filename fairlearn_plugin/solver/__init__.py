"""From probabilities and a policy to the best rule. It knows nothing of estimators."""
