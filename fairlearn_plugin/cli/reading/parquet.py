"""Read Parquet into the same table of text as CSV, so that both give one result."""

from typing import Any

import numpy as np
import pandas as pd

from fairlearn_plugin.cli.reading import limits
from fairlearn_plugin.cli.reading.messages import InputError, quoted
from fairlearn_plugin.cli.reading.names import Roles, column_names
from fairlearn_plugin.cli.reading.table import Column, Table

_UNPACKED = "The file, once decompressed,"


def is_parquet(content: bytes) -> bool:
    # A CSV header may start with PAR1 too, but no control character follows it.
    return content.startswith(b"PAR1") and (content.endswith(b"PAR1") or content[4:5] == b"\x15")


def read_parquet(content: bytes, roles: Roles) -> Table:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise InputError(
            'Reading Parquet needs the parquet extra: run pip install ".[parquet]" in the '
            "project's folder, or save the table as CSV."
        ) from None
    try:
        metadata = pyarrow.parquet.read_metadata(pyarrow.BufferReader(content))
        _check_limits(metadata)
        # As dictionaries, long repeated strings take no more memory than the checked size.
        paths = [metadata.schema.column(index).path for index in range(metadata.num_columns)]
        file = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(content), read_dictionary=paths)
        return Table(_to_columns(file.read(), roles), usual_decimal=".")
    except (pyarrow.ArrowException, OSError, UnicodeError):
        raise InputError("The Parquet file is damaged or cut short. Export it again.") from None


def _check_limits(metadata: Any) -> None:
    limits.check_shape(rows=metadata.num_rows, columns=metadata.num_columns)
    groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
    limits.check_size(sum(group.total_byte_size for group in groups), _UNPACKED)
    # The values inside lists are not counted among the rows.
    values = [
        group.column(index).num_values for group in groups for index in range(group.num_columns)
    ]
    limits.check_size(sum(values), _UNPACKED)
    if not metadata.num_columns:
        raise InputError("The file has no columns. Export the table again.")


def _to_columns(table: Any, roles: Roles) -> dict[str, Column]:
    names = column_names(table.column_names)
    dropped = roles.among(names).drop
    positions = np.arange(1, table.num_rows + 1)
    columns = {}
    for name, values in zip(names, table.columns, strict=True):
        # A dropped column may be of any type, so its values are never looked at.
        texts = np.full(table.num_rows, "", object) if name in dropped else _texts(name, values)
        codes, spellings = pd.factorize(texts)
        columns[name] = Column(name, spellings.tolist(), codes, positions, "row")
    return columns


def _texts(name: str, values: Any) -> np.ndarray:
    import pyarrow

    try:
        chunks = [_chunk_texts(chunk) for chunk in values.chunks]
    except (pyarrow.ArrowNotImplementedError, pyarrow.ArrowInvalid):
        raise InputError(
            f"Column {quoted(name)} holds lists, records or bytes, not numbers or text. Leave it "
            f"out with --drop {quoted(name)}."
        ) from None
    return np.concatenate([np.empty(0, object), *chunks])


def _chunk_texts(chunk: Any) -> np.ndarray:
    import pyarrow

    if pyarrow.types.is_dictionary(chunk.type):
        # The last entry stands for null.
        spellings = np.append(_chunk_texts(chunk.dictionary), np.array([""], object))
        return spellings[chunk.indices.cast("int64").fill_null(-1).to_numpy()]
    if pyarrow.types.is_float16(chunk.type):
        chunk = pyarrow.array(chunk.to_numpy(zero_copy_only=False).astype(float))
    texts = chunk.cast("string").fill_null("").to_pylist()
    return np.array([text.replace("\0", "") for text in texts], object)
