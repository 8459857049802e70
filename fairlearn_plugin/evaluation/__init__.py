"""The frontier, comparisons, plots and the report."""
