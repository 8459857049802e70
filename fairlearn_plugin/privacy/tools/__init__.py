"""Private calls that fit no classifier."""
