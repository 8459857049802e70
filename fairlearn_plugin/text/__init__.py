"""Users' text: how it is compared, what it means, and how it is shown."""
