"""Audit anyone's decisions."""
