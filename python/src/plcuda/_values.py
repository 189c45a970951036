"""A column of the caller's data, in the one form that the encoders take."""

import datetime
import decimal
import uuid
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Mask = NDArray[np.bool_]

# The narrowest type that holds every value of a dtype. Nothing does for uint64.
NUMBER_TYPES = {
    "b1": "boolean",
    "i1": "smallint",
    "u1": "smallint",
    "i2": "smallint",
    "u2": "integer",
    "i4": "integer",
    "u4": "bigint",
    "i8": "bigint",
    "u8": "bigint",
    "f2": "real",
    "f4": "real",
    "f8": "double precision",
}
OTHER_TYPES = {"U": "text", "T": "text", "S": "bytea", "m": "interval"}
# A subclass comes before its base.
OBJECT_TYPES: dict[type, str] = {
    str: "text",
    bytes: "bytea",
    bytearray: "bytea",
    bool: "boolean",
    int: "bigint",
    float: "double precision",
    decimal.Decimal: "numeric",
    datetime.datetime: "timestamp",
    datetime.date: "date",
    datetime.time: "time",
    datetime.timedelta: "interval",
    uuid.UUID: "uuid",
    dict: "jsonb",
}
WIDENING = ["smallint", "integer", "bigint", "real", "double precision"]
SEQUENCES = (list, tuple, np.ndarray)


class Source(Protocol):
    def __len__(self) -> int: ...

    def batch(self, start: int, stop: int) -> "Values": ...

    def new_type(self) -> str:
        """The SQL type for it in a new store."""


@dataclass(frozen=True)
class Values:
    array: Array
    nulls: Mask | None = None  # For each row. The array holds anything there.
    zoned: bool = False  # Whether its datetimes had a time zone. They are in UTC now.
    known_type: str | None = None

    def __len__(self) -> int:
        return len(self.array)

    def batch(self, start: int, stop: int) -> "Values":
        nulls = None if self.nulls is None else self.nulls[start:stop]
        return replace(self, array=self.array[start:stop], nulls=nulls)

    def without_nulls(self) -> Array:
        return self.array if self.nulls is None else self.array[~self.nulls]

    def new_type(self) -> str:
        dtype, dimensions = self.array.dtype, self.array.ndim
        if self.known_type:
            return self.known_type
        if dtype.kind == "b" and dimensions == 2:
            return f"bit({self.array.shape[1]})"
        if dtype.kind == "O":
            name = type_of_objects(self.without_nulls().flat)
        else:
            name = "timestamptz" if self.zoned else type_of_dtype(dtype)
        return name if dimensions == 1 else array_of(name)


def array_of(name: str) -> str:
    return name.removesuffix("[]") + "[]"


def type_of_dtype(dtype: np.dtype[Any]) -> str:
    if dtype.kind == "M":
        return "date" if np.datetime_data(dtype)[0] in "YMWD" else "timestamp"
    if name := NUMBER_TYPES.get(dtype.str[1:]) or OTHER_TYPES.get(dtype.kind):
        return name
    raise TypeError(f"PostgreSQL has no type for {dtype}")


def type_of_objects(objects: Iterable[Any]) -> str:
    names = types_among(objects)
    if len(names) == 1:
        return names.pop()
    if not names:
        raise TypeError("it has no value to show its type; give it a dtype, or create the store")
    for suffix in ["", "[]"]:
        if names <= {name + suffix for name in WIDENING}:
            whole = not names & {"real" + suffix, "double precision" + suffix}
            return ("bigint" if whole else "double precision") + suffix
    raise TypeError(f"it mixes values of types {', '.join(sorted(names))}")


def types_among(objects: Iterable[Any]) -> set[str]:
    names: set[str] = set()
    plain: set[type] = {type(None)}  # Those whose SQL type does not depend on the value.
    for value in objects:
        if type(value) in plain:
            continue
        if isinstance(value, np.ndarray) and value.dtype.kind != "O":
            names.add(array_of(type_of_dtype(value.dtype)))
        elif isinstance(value, SEQUENCES):
            names.update(map(array_of, types_among(value)))
        elif isinstance(value, np.generic):
            names.add(type_of_dtype(value.dtype))
        elif isinstance(value, datetime.datetime | datetime.time):
            name = "time" if isinstance(value, datetime.time) else "timestamp"
            names.add(name + "tz" if value.tzinfo else name)
        else:
            known = [name for kind, name in OBJECT_TYPES.items() if isinstance(value, kind)]
            if not known:
                raise TypeError(f"PostgreSQL has no type for {type(value).__name__}")
            names.add(known[0])
            plain.add(type(value))
    return names


def as_objects(items: Any) -> Array:
    """Unlike np.array, it neither converts the items nor looks inside them."""
    return np.fromiter(items, object, len(items))


def where(test: Callable[[Any], bool], objects: Array) -> Mask:
    return np.fromiter(map(test, objects), bool, len(objects))


def find_missing(objects: Array) -> Mask:
    kinds = set(map(type, objects))
    # By name, so as not to import pandas.
    nothings = {kind for kind in kinds if kind.__name__ in ("NoneType", "NAType", "NaTType")}
    moments = kinds & {np.datetime64, np.timedelta64}
    if not (nothings or moments):
        return np.zeros(len(objects), bool)
    return where(lambda v: type(v) in nothings or (type(v) in moments and np.isnat(v)), objects)


def from_numpy(data: Any, nulls: Mask | None = None, zoned: bool = False) -> Values:
    """A masked value, None and NaT are NULL."""
    array = as_objects(data) if isinstance(data, list | tuple) else np.asarray(data)
    if array.ndim == 0:
        raise TypeError(f"expected an array with a value for each row, not {type(data).__name__}")
    if np.ma.is_masked(data) and array.dtype.names is None:
        each_row = np.ma.getmaskarray(data).reshape(len(array), -1)
        nulls = np.logical_and.reduce(each_row, axis=1)
        if (each_row.any(axis=1) != nulls).any():
            array = as_objects(data)  # Rows with NULL elements take the slow way.
    if array.dtype.kind == "T":
        array = array.astype(object)
    if array.ndim == 1 and array.dtype.kind in "OMm":
        missing = find_missing(array) if array.dtype.kind == "O" else np.isnat(array)
        nulls = missing if nulls is None else nulls | missing
    return Values(array, nulls, zoned)
