"""Finds the columns of what `load` is given. It imports no library that the caller has not."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from plcuda._catalog import identifier, require_distinct
from plcuda._values import Source, Values, from_numpy


@contextmanager
def blaming(subject: object) -> Iterator[None]:
    try:
        yield
    except TypeError as error:
        raise TypeError(f"{subject}: {error}") from None
    except (ValueError, OverflowError) as error:
        raise ValueError(f"{subject}: {error}") from None


def is_instance(data: object, module: str, *names: str) -> bool:
    library = sys.modules.get(module)
    return library is not None and isinstance(data, tuple(getattr(library, each) for each in names))


def from_pandas(series: Any) -> Source:
    """Whatever pandas calls missing is NULL, NaN included, as in its own to_sql."""
    dtype = series.dtype
    if str(getattr(dtype, "storage", "")).startswith("pyarrow"):
        return source_of(series.array.__arrow_array__())
    nulls = np.asarray(series.isna())
    if getattr(dtype, "tz", None):
        return Values(series.dt.tz_convert(None).to_numpy(), nulls, zoned=True)
    if isinstance(dtype, np.dtype):
        return Values(series.to_numpy(), nulls)
    if hasattr(dtype, "numpy_dtype"):
        return Values(series.to_numpy(dtype.numpy_dtype, na_value=dtype.numpy_dtype.type()), nulls)
    values = Values(series.astype(object).to_numpy(), nulls)
    return replace(values, known_type="text") if dtype.type is str else values


def source_of(column: Any) -> Source:
    if is_instance(column, "pandas", "Series"):
        return from_pandas(column)
    if is_instance(column, "pandas", "Index", "Categorical") or is_instance(
        column, "pandas.api.extensions", "ExtensionArray"
    ):
        return from_pandas(sys.modules["pandas"].Series(column))
    if is_instance(column, "pyarrow", "Array", "ChunkedArray"):
        from plcuda._arrow import ArrowColumn

        return ArrowColumn(column)
    return from_numpy(column)


def named_columns(data: Any) -> list[tuple[str, Any]]:
    if isinstance(data, Mapping):
        return list(data.items())
    if isinstance(data, np.ndarray) and data.dtype.names:
        return [(name, data[name]) for name in data.dtype.names]
    if is_instance(data, "pandas", "DataFrame"):
        indexes = [data.index.get_level_values(level) for level in range(data.index.nlevels)]
        if any(len(each) and each.name is None and each.dtype.kind not in "iu" for each in indexes):
            raise ValueError(
                "the frame's index holds more than row numbers; give it a name to load it, "
                "or drop it with reset_index(drop=True)"
            )
        for index in indexes:
            if index.name in data and not index.equals(data.set_index(index.name).index):
                raise ValueError(f"the frame's index and its column {index.name!r} differ")
        levels = [(str(each.name), each) for each in indexes if each.name not in [None, *data]]
        return levels + [(str(name), series) for name, series in data.items()]
    if is_instance(data, "pyarrow", "Table", "RecordBatch") or hasattr(data, "__arrow_c_stream__"):
        from plcuda._arrow import table_columns

        return table_columns(data)
    raise TypeError(
        'data must be a dict of arrays, as in {"x": array}, a structured array, a pandas frame or '
        f"an Arrow table, not {type(data).__name__}"
    )


def sources_of(data: Any) -> dict[str, Source]:
    """At least one column, and all of one length."""
    columns = named_columns(data)
    if not columns:
        raise ValueError("data has no columns")
    require_distinct([name for name, _ in columns])
    sources = {}
    for name, column in columns:
        identifier(name)
        with blaming(f"column {name!r}"):
            sources[name] = source_of(column)
    lengths = {name: len(source) for name, source in sources.items()}
    if len(set(lengths.values())) > 1:
        raise ValueError(f"the columns differ in length: {lengths}")
    return sources
