"""Read Parquet into the same table of text as CSV, so that both give one result."""

from typing import Any

import numpy as np
import pandas as pd

from . import limits
from .messages import InputError, quoted
from .names import Wanted
from .table import Column, Table


def is_parquet(content: bytes) -> bool:
    # A CSV header may start with PAR1 too, but no control character follows it.
    return content.startswith(b"PAR1") and (content.endswith(b"PAR1") or content[4:5] == b"\x15")


def read_parquet(content: bytes, wanted: Wanted) -> Table:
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
        return Table(_to_columns(file, wanted), usual_decimal=".")
    except (pyarrow.ArrowException, OSError, UnicodeError):
        raise _damaged() from None


def _check_limits(metadata: Any) -> None:
    limits.check_shape(rows=metadata.num_rows, columns=metadata.num_columns)
    groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
    limits.check_size(
        sum(group.total_byte_size for group in groups), "The file, once decompressed,"
    )
    if not metadata.num_columns:
        raise InputError("The file has no columns. Export the table again.")


def _to_columns(file: Any, wanted: Wanted) -> dict[str, Column]:
    names, dropped = wanted.read_header(file.schema_arrow.names)
    positions = np.arange(1, file.metadata.num_rows + 1)
    columns = {}
    for name, field in zip(names, file.schema_arrow, strict=True):
        # A dropped column may be of any type, so it is never read.
        texts = np.full(len(positions), "", object) if name in dropped else _texts(file, field)
        if len(texts) != len(positions):
            raise _damaged()
        codes, spellings = pd.factorize(texts)
        decimal = "." if _is_fractional(field.type) else None
        columns[name] = Column(name, spellings.tolist(), codes, positions, "row", decimal)
    return columns


def _damaged() -> InputError:
    return InputError("The Parquet file is damaged or cut short. Export it again.")


def _is_fractional(data_type: Any) -> bool:
    import pyarrow

    return pyarrow.types.is_floating(data_type) or pyarrow.types.is_decimal(data_type)


def _texts(file: Any, field: Any) -> np.ndarray:
    import pyarrow

    unusable = InputError(
        f"Column {quoted(field.name)} holds lists, records or bytes, not numbers or text. Leave "
        f"it out with --drop {quoted(field.name)}."
    )
    # Checked before reading, since the limit on cells does not bound the length of a list.
    if pyarrow.types.is_nested(field.type):
        raise unusable
    values = file.read(columns=[field.name]).column(field.name)
    values.validate(full=True)
    try:
        return np.concatenate([np.empty(0, object), *map(_chunk_texts, values.chunks)])
    except (pyarrow.ArrowNotImplementedError, pyarrow.ArrowInvalid):
        raise unusable from None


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
