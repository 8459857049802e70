"""The frontier, audits, comparisons, and their plots and reports."""
