"""Arrays in, `Rule` out: criteria, the solver and certification."""
