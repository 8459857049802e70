"""Turn a raw table, with strings, dates and gaps, into numbers."""

from .estimators.table_encoder import TableEncoder

__all__ = ["TableEncoder"]
