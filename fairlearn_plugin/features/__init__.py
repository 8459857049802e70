"""The columns of X: what each one holds, and whether a later batch is like the fit's."""
