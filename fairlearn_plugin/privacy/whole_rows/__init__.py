"""Privacy for whole rows. Only `curator.py` reads them; docs/privacy-proofs.md has the proofs."""
