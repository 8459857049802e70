"""The fitted rule."""
