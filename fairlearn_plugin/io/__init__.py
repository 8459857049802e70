"""Read a CSV, TSV or Parquet file, as people save them, into a `Dataset`."""

from ..datasets import Dataset
from .dataset import read_dataset
from .messages import InputError

__all__ = ["Dataset", "InputError", "read_dataset"]
