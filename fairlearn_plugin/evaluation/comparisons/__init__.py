"""Compare methods on the same splits."""
