"""Takes columns out of a store's image, whose layout is in docs/images.md."""

import struct
from typing import NamedTuple

import numpy as np

from plcuda._catalog import BIT_TYPES, EPOCH, MOMENT_UNITS, NUMBER_DTYPES, VECTOR_DTYPES, Column
from plcuda._memory import Memory
from plcuda._snapshot import Contents
from plcuda._values import Array, Mask

HEAD = struct.Struct("<QIII44x")
COLUMN_HEAD = struct.Struct("<6xHIiQ8xQII")
UNIT_BYTES = 8
ARRAY_HEAD_BYTES = 16


class Placement(NamedTuple):
    payload_offset: int
    type_oid: int
    modifier: int
    start_units: int
    values_offset: int
    stride: int
    null_count: int

    @property
    def start(self) -> int:
        return self.start_units * UNIT_BYTES

    @property
    def first_value(self) -> int:
        return self.start + self.values_offset


def is_read_from_image(column: Column) -> bool:
    if column.element_oid:
        return column.base in NUMBER_DTYPES
    return column.base in {*NUMBER_DTYPES, *VECTOR_DTYPES, *BIT_TYPES, *MOMENT_UNITS}


class Image:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self.length, self.rows, _, self.store_oid = HEAD.unpack(self._bytes(0, HEAD.size).tobytes())

    def contents(self, column: Column) -> Contents:
        at = HEAD.size + (column.number - 1) * COLUMN_HEAD.size
        place = Placement(*COLUMN_HEAD.unpack(self._bytes(at, COLUMN_HEAD.size).tobytes()))
        is_scalar = not column.element_oid and column.base not in {*VECTOR_DTYPES, *BIT_TYPES}
        if is_scalar and place.type_oid != column.base_oid:
            raise RuntimeError(f"{column} was altered while the store was being opened")
        nulls = self._nulls(place, is_scalar) if place.null_count else None
        if column.base in MOMENT_UNITS:
            return self._moments(column, place, nulls)

        dtype = {**NUMBER_DTYPES, **VECTOR_DTYPES}.get(column.base, "u1")
        row_shape = () if is_scalar else self._row_shape(column, place, nulls)
        if row_shape is None:
            return Contents(
                problem=f"{column} is not a matrix: its values differ in shape, have NULL "
                "elements, are compressed, or are mostly NULL. Read it with SQL"
            )
        shape = (self.rows, *row_shape)
        if place.start:
            start = place.first_value + place.payload_offset
            values = self._memory.take(start, place.stride, shape, dtype)
        else:
            values = self._memory.put(np.zeros(shape, dtype))
        return Contents(values, nulls, self._memory.put, hides_nulls=nulls is not None)

    def _bytes(self, start: int, count: int) -> Array:
        return self._memory.read(start, 1, (count,), "u1")

    def _nulls(self, place: Placement, has_bitmap: bool) -> Mask:
        if not place.start:
            return np.ones(self.rows, bool)
        if not has_bitmap:
            return np.equal(self._memory.read(place.start, 4, (self.rows,), "u4"), 0)
        start = place.start + -(-self.rows * place.stride // UNIT_BYTES) * UNIT_BYTES
        bitmap = self._bytes(start, -(-self.rows // 8))
        return np.equal(np.unpackbits(bitmap, count=self.rows, bitorder="little"), 0)

    def _moments(self, column: Column, place: Placement, nulls: Mask | None) -> Contents:
        """No GPU library has a type for these, so they go to the host."""
        unit, dtype = MOMENT_UNITS[column.base]
        counts = np.zeros(self.rows, dtype)
        if place.start:
            counts = self._memory.read(place.start, place.stride, (self.rows,), dtype)
        epoch, limits = int(np.array(EPOCH, f"M8[{unit}]").view(np.int64)), np.iinfo(dtype)
        if ((counts == limits.min) | (counts >= min(limits.max, 2**63 - epoch))).any():
            return Contents(problem=f"{column} holds a value, like infinity, that NumPy cannot")
        values = (counts.astype(np.int64) + epoch).view(f"M8[{unit}]")
        if nulls is not None:
            values[nulls] = None
        return Contents(values, nulls)

    def _row_shape(
        self, column: Column, place: Placement, nulls: Mask | None
    ) -> tuple[int, ...] | None:
        """None unless all rows have the same."""
        is_bits = column.base in BIT_TYPES
        if not place.start:
            length = max(column.modifier, 0)
            return (-(-length // 8) if is_bits else length,)
        if not place.stride:
            return None
        if column.element_oid:
            dimensions = (place.payload_offset - ARRAY_HEAD_BYTES) // 8
            offset, count, dtype = ARRAY_HEAD_BYTES, dimensions, "i4"
        else:
            offset, count, dtype = 4, 1, "i4" if is_bits else "i2"

        # The values are of one size, but that leaves 2 x 3 or 3 x 2 open, and 7 bits or 8.
        if count > 1 or (is_bits and (column.base == "varbit" or column.modifier < 0)):
            first, rows = 0, self.rows
        else:
            first, rows = 0 if nulls is None else int(nulls.argmin()), 1
        start = place.first_value + first * place.stride + offset
        shapes = self._memory.read(start, place.stride, (rows, count), dtype)
        if nulls is not None:
            shapes = shapes[~nulls[first : first + rows]]
        if (shapes != shapes[0]).any():
            return None
        shape = tuple(shapes[0].tolist()) or (0,)
        return (-(-shape[0] // 8),) if is_bits else shape
