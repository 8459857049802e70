"""The public classifier, and how a fitted one decides."""
