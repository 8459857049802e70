"""What files from earlier releases need. The living code knows nothing of their shapes."""
