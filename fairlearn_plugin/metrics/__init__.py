"""`MetricFrame` from rows or from cells, and the fairness scorer."""
