"""What a rule is asked to do: its constraints and its objective."""
