"""The file reader, under the name by which scripts written for 0.1 import it."""

from ..io import InputError, read_dataset

__all__ = ["InputError", "read_dataset"]
