"""Scripts and saved models also know `TableEncoder` by this path."""

from ..preprocessing import TableEncoder

__all__ = ["TableEncoder"]
