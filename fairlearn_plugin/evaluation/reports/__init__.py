"""The model card, and the sections and words that all reports share."""
