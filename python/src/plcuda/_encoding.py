"""Turns a batch of one column into the binary form of the column's SQL type."""

import datetime
import json
import struct
import uuid
from dataclasses import replace
from typing import Any

import numpy as np
import psycopg
from psycopg.pq import Format

from plcuda import _conversions as convert
from plcuda._catalog import BIT_TYPES, MOMENT_UNITS, NUMBER_DTYPES, VECTOR_DTYPES, Column
from plcuda._copy_format import Encoded, Field, Fixed, array_head, join_fields
from plcuda._values import SEQUENCES, Array, Values, from_numpy

TEXT_TYPES = {"text", "varchar", "bpchar", "enum", "citext"}
JSON_HEADS = {"json": b"", "jsonb": b"\x01"}
MOST_VECTOR_LENGTH = 16_000  # pgvector's limit.


def as_array(row: Any) -> Array:
    """One row's array. Nothing is converted yet, so no value can change unseen."""
    if not isinstance(row, np.ndarray):
        return np.array(row, dtype=object)
    if row.dtype.kind == "O" or np.ma.is_masked(row):
        return np.array(row.tolist(), dtype=object)
    return np.asarray(row)


class Encoder:
    def __init__(self, column: Column, conn: psycopg.Connection[Any]) -> None:
        self._column = column
        self._conn = conn
        self._encoding = conn.info.encoding

    def encode(self, values: Values) -> Field:
        nulls = values.nulls if values.nulls is not None and values.nulls.any() else None
        array = values.array if nulls is None else values.array[~nulls]
        column = self._column
        if len(array) == 0:
            return Field([], nulls)
        if not (column.element_oid or column.base in VECTOR_DTYPES or column.base in BIT_TYPES):
            return Field(self._scalars(array, values.zoned), nulls)
        if array.ndim == 1 and array.dtype.kind in "OU":
            return Field(self._separate_rows(array), nulls)
        return Field(self._matrix(array), nulls)

    def _scalars(self, array: Array, zoned: bool) -> Encoded:
        base = self._column.base
        if array.ndim > 1:
            raise TypeError(f"expected one value for each row, not an array of {array.shape[1:]}")
        if base in NUMBER_DTYPES:
            return Fixed(convert.to_numbers(array, NUMBER_DTYPES[base]))
        if base in MOMENT_UNITS:
            return Fixed(convert.to_moments(array, base, zoned))
        if base == "interval":
            return Fixed(convert.to_intervals(array))
        keeps_dtype = array.dtype.kind in ("Mmf" if base == "numeric" else "Mm")
        items = list(array) if keeps_dtype else array.tolist()
        if base in TEXT_TYPES:
            convert.require_instances(items, str, "strings")
            return [text.encode(self._encoding) for text in items]
        if base == "bytea":
            convert.require_instances(items, bytes | bytearray | memoryview, "bytes")
            return list(map(bytes, items))
        if base in JSON_HEADS:
            texts = [item if isinstance(item, str) else json.dumps(item) for item in items]
            return [JSON_HEADS[base] + text.encode(self._encoding) for text in texts]
        return self._adapted(items)

    def _adapted(self, items: list[Any]) -> Encoded:
        """For the other types, such as numeric and uuid, as far as psycopg knows them."""
        if self._column.base == "numeric":
            items = list(map(convert.to_decimal, items))
        elif self._column.base == "uuid":
            items = [uuid.UUID(item) if isinstance(item, str) else item for item in items]
        elif self._column.base in ("time", "timetz"):
            convert.require_instances(items, datetime.time, "times")
            if self._column.base == "time" and any(item.tzinfo for item in items):
                raise TypeError("the values have a time zone, which it would lose")
        try:
            kind = self._conn.adapters.get_dumper_by_oid(self._column.base_oid, Format.BINARY)
        except psycopg.ProgrammingError:
            raise TypeError("psycopg has no binary form for this type") from None
        dump = kind(type(None), self._conn).dump
        try:
            return [bytes(dump(item) or b"") for item in items]
        except (AttributeError, struct.error):
            kinds = sorted({type(item).__name__ for item in items})
            raise TypeError(f"psycopg cannot convert values of {', '.join(kinds)} to it") from None

    def _matrix(self, array: Array) -> Encoded:
        """Rows of one shape."""
        column = self._column
        if array.ndim == 1 or (array.ndim > 2 and not column.element_oid):
            raise TypeError(f"expected a 2-D array, with a row for each, not a {array.ndim}-D one")
        if column.element_oid:
            if column.base not in NUMBER_DTYPES or has_none(array):
                return [self._any_array(row) for row in array]
            numbers = convert.to_numbers(array, NUMBER_DTYPES[column.base])
            head = array_head(column.element_oid, array.shape[1:])
            return Fixed(numbers, head, element_lengths=True)
        if column.base in BIT_TYPES:
            exact = column.base == "bit" and column.modifier > 0
            packed, length = convert.to_bits(array, column.modifier if exact else None)
            return Fixed(packed, struct.pack(">i", length))
        if array.shape[1] > MOST_VECTOR_LENGTH:
            raise ValueError(f"a vector has at most {MOST_VECTOR_LENGTH} elements")
        numbers = convert.to_numbers(array, VECTOR_DTYPES[column.base])
        return Fixed(numbers, struct.pack(">hh", array.shape[1], 0))

    def _separate_rows(self, objects: Array) -> Encoded:
        """Rows that are each a list or an array, or a string of bits."""
        if self._column.base in BIT_TYPES and not self._column.element_oid:
            rows = [convert.bits_of(row) if isinstance(row, str) else row for row in objects]
        else:
            rows = list(objects)
        convert.require_instances(rows, SEQUENCES, "a list or an array in each row")
        arrays = list(map(as_array, rows))
        if len({(array.shape, array.dtype) for array in arrays}) == 1:
            return self._matrix(np.stack(arrays))
        return [only_value(self._matrix(array[np.newaxis])) for array in arrays]

    def _any_array(self, row: Array) -> bytes:
        if row.size == 0:
            return array_head(self._column.element_oid, ())
        encoder = Encoder(replace(self._column, element_oid=0), self._conn)
        field = encoder.encode(from_numpy(row.reshape(-1)))
        head = array_head(self._column.element_oid, row.shape, field.nulls is not None)
        return head + join_fields(row.size, [field]).tobytes()


def has_none(array: Array) -> bool:
    return array.dtype.kind == "O" and any(value is None for value in array.flat)


def only_value(encoded: Encoded) -> bytes:
    if isinstance(encoded, Fixed):
        return join_fields(1, [Field(encoded)])[4:].tobytes()
    return encoded[0]
