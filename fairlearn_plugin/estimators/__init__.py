"""scikit-learn plumbing: input checks, cross-fitting and the classifier."""
