"""From rows to models, their probabilities, and a rule."""
