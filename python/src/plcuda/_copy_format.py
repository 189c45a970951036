"""The rows of binary COPY, put together from whole columns."""

import struct
from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike, NDArray

from plcuda._values import Array, Mask

Bytes = NDArray[np.uint8]

SIGNATURE = b"PGCOPY\n\xff\r\n\0" + bytes(8)
TRAILER = struct.pack(">h", -1)


@dataclass(frozen=True)
class Fixed:
    """Values of one size: a head that all share, then a row of `body`."""

    body: Array
    head: bytes = b""
    element_lengths: bool = False  # Whether each element has its length before it, as in an array.

    def layout(self) -> np.dtype[np.void]:
        element = self.body.dtype.newbyteorder(">")
        if self.element_lengths:
            element = np.dtype([("length", ">i4"), ("value", element)])
        return np.dtype([("head", "u1", (len(self.head),)), ("body", element, self.body.shape[1:])])

    def fill_constants(self, target: Array) -> None:
        target["head"] = np.frombuffer(self.head, np.uint8)
        if self.element_lengths:
            target["body"]["length"] = self.body.itemsize

    def place_of_body(self, target: Array) -> Array:
        return target["body"]["value"] if self.element_lengths else target["body"]


# Each holds the values of the rows that are not NULL.
Encoded = Fixed | list[bytes]


@dataclass(frozen=True)
class Field:
    values: Encoded
    nulls: Mask | None = None


def join_fields(count: int, fields: list[Field], row_head: bytes = b"") -> Bytes:
    """Each row is its head, then each field's length and value."""
    parts: list[tuple[str, DTypeLike]] = [("head", np.dtype(("u1", (len(row_head),))))]
    for number, field in enumerate(fields):
        parts.append((f"length{number}", ">i4"))
        if isinstance(field.values, Fixed):
            parts.append((f"value{number}", field.values.layout()))

    model = np.zeros(1, parts)
    model["head"] = np.frombuffer(row_head, np.uint8)
    for number, field in enumerate(fields):
        if isinstance(field.values, Fixed):
            model[f"length{number}"] = model.dtype[f"value{number}"].itemsize
            field.values.fill_constants(model[f"value{number}"])
    grid = np.tile(model.view(np.uint8), (count, 1))
    rows = grid.view(model.dtype)[:, 0]

    for number, field in enumerate(fields):
        present = slice(None) if field.nulls is None else ~field.nulls
        lengths = rows[f"length{number}"]
        if isinstance(field.values, Fixed):
            field.values.place_of_body(rows[f"value{number}"])[present] = field.values.body
        else:
            lengths[present] = np.fromiter(map(len, field.values), np.int32, len(field.values))
        if field.nulls is not None:
            lengths[field.nulls] = -1

    if all(isinstance(field.values, Fixed) and field.nulls is None for field in fields):
        return grid.reshape(-1)
    return make_ragged(grid, rows, fields)


def make_ragged(grid: Bytes, rows: Array, fields: list[Field]) -> Bytes:
    """Takes out the room of NULLs, and puts in the values that vary in size."""
    kept = np.ones(grid.shape, bool)
    sizes = np.empty((len(rows), len(fields)), np.int64)
    at = rows.dtype["head"].itemsize
    for number, field in enumerate(fields):
        sizes[:, number] = np.maximum(rows[f"length{number}"], 0)
        width = rows.dtype[f"value{number}"].itemsize if isinstance(field.values, Fixed) else 0
        if field.nulls is not None:
            kept[field.nulls, at + 4 : at + 4 + width] = False
        at += 4 + width
    skeleton: Bytes = grid[kept]
    if all(isinstance(field.values, Fixed) for field in fields):
        return skeleton

    steps = sizes + 4
    steps[:, 0] += rows.dtype["head"].itemsize
    ends = steps.cumsum().reshape(steps.shape)
    result = np.empty(ends[-1, -1], np.uint8)
    is_skeleton = np.ones(len(result), bool)
    for number, field in enumerate(fields):
        if not isinstance(field.values, Fixed):
            size = sizes[:, number]
            places = np.repeat(ends[:, number] - size.cumsum(), size)
            places += np.arange(len(places))
            result[places] = np.frombuffer(b"".join(field.values), np.uint8)
            is_skeleton[places] = False
    result[is_skeleton] = skeleton
    return result


def copy_rows(count: int, fields: list[Field]) -> Bytes:
    return join_fields(count, fields, struct.pack(">h", len(fields)))


def array_head(element_oid: int, shape: tuple[int, ...], has_nulls: bool = False) -> bytes:
    bounds = b"".join(struct.pack(">ii", length, 1) for length in shape)
    return struct.pack(">iiI", len(shape), has_nulls, element_oid) + bounds
