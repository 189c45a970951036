"""Columns of an Arrow table. They are converted a batch at a time, to keep memory bounded."""

from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import types

from plcuda._values import Values, array_of, as_objects, from_numpy, type_of_dtype


def is_list(kind: Any) -> bool:
    return bool(types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind))


def is_number(kind: Any) -> bool:
    return bool(types.is_integer(kind) or types.is_floating(kind) or types.is_boolean(kind))


def is_tensor(kind: Any) -> bool:
    return getattr(kind, "extension_name", "") == "arrow.fixed_shape_tensor"


def type_of(kind: Any) -> str | None:
    """None if only the values can tell."""
    if is_tensor(kind):
        return type_of(pa.list_(kind.value_type))
    if types.is_dictionary(kind):
        return type_of(kind.value_type)
    if is_list(kind):
        element = type_of(kind.value_type)
        if element == "boolean" and types.is_fixed_size_list(kind):
            return f"bit({kind.list_size})"
        return element and array_of("boolean" if element.startswith("bit(") else element)
    if is_number(kind):
        return type_of_dtype(pa.array([], kind).to_numpy(zero_copy_only=False).dtype)
    if types.is_timestamp(kind):
        return "timestamptz" if kind.tz else "timestamp"
    for word, name in [
        ("string", "text"),
        ("binary", "bytea"),
        ("date", "date"),
        ("time", "time"),
        ("duration", "interval"),
        ("decimal", "numeric"),
    ]:
        if str(kind).removeprefix("large_").removeprefix("fixed_size_").startswith(word):
            return name
    return None


def convert(array: Any) -> Values:
    kind = array.type
    if types.is_dictionary(kind):
        return convert(array.dictionary_decode())
    nulls = array.is_null().to_numpy(zero_copy_only=False) if array.null_count else None
    if is_number(kind) or is_tensor(kind) or is_list(kind):
        present = dense(array.drop_null() if array.null_count else array)
        if present is not None and nulls is not None:
            spread = np.zeros((len(array), *present.shape[1:]), present.dtype)
            spread[~nulls] = present
            return Values(spread, nulls)
        if present is not None:
            return Values(present)
    elif types.is_timestamp(kind) or types.is_date(kind) or types.is_duration(kind):
        zoned = bool(getattr(kind, "tz", None))
        return from_numpy(array.to_numpy(zero_copy_only=False), nulls, zoned)
    elif types.is_time(kind):
        array = array.cast(pa.time64("us"))  # It refuses to drop nanoseconds.
    return from_numpy(as_objects(array.to_pylist()))


def dense(array: Any) -> Any:
    """Numbers, or lists of them that have one length, as one NumPy array. Otherwise None."""
    if array.null_count or len(array) == 0:
        return None
    if is_number(array.type):
        return array.to_numpy(zero_copy_only=False)
    if is_tensor(array.type):
        return array.to_numpy_ndarray()
    if not is_list(array.type):
        return None
    lengths = array.value_lengths().to_numpy()
    elements = dense(array.flatten()) if (lengths == lengths[0]).all() else None
    return None if elements is None else elements.reshape(len(array), -1, *elements.shape[1:])


class ArrowColumn:
    def __init__(self, chunks: Any) -> None:
        self._chunks = chunks if isinstance(chunks, pa.ChunkedArray) else pa.chunked_array([chunks])

    def __len__(self) -> int:
        return len(self._chunks)

    def batch(self, start: int, stop: int) -> Values:
        part = self._chunks.slice(start, stop - start)
        return convert(part.chunk(0) if part.num_chunks == 1 else part.combine_chunks())

    def new_type(self) -> str:
        return type_of(self._chunks.type) or self.batch(0, len(self)).new_type()


def table_columns(data: Any) -> list[tuple[str, Any]]:
    table = data if isinstance(data, pa.Table | pa.RecordBatch) else pa.table(data)
    return list(zip(table.schema.names, table.columns, strict=True))
