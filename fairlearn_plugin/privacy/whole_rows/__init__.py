"""Privacy for whole rows. Only `curator.py` reads them; docs/row-privacy.md has the proofs."""
