"""Labels, groups and cells, the count table, and the rates that are read from it."""
