"""The outcome and group models, and what can be told about a user's estimator."""
