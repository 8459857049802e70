"""What a count table reaches under a policy, and how sure that is."""
