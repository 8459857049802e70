"""Privacy for the sensitive column. Only `privacy/curator.py` reads it."""
