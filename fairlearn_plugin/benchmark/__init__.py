"""The published runs."""
