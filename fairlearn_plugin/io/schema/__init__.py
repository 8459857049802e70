"""From a table of text to features, labels, groups and keys."""
