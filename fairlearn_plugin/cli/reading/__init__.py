"""Read a CSV, TSV or Parquet file, as people save them, into a `Dataset`."""

from fairlearn_plugin.cli.reading.dataset import read_dataset
from fairlearn_plugin.cli.reading.messages import InputError

__all__ = ["InputError", "read_dataset"]
