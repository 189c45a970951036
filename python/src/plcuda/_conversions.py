"""Converts values to a column's representation, and refuses those that it would change."""

import datetime
import decimal
from typing import Any

import numpy as np

from plcuda._catalog import EPOCH, MOMENT_UNITS
from plcuda._values import Array, Mask, as_objects, where

INTERVAL = np.dtype([("microseconds", ">i8"), ("days", ">i4"), ("months", ">i4")])
MICROSECONDS_A_DAY = 86_400_000_000
MOST_DAYS = 2**63 // MICROSECONDS_A_DAY


def refuse(array: Array, bad: Mask, complaint: str) -> None:
    if bad.any():
        raise ValueError(f"{array[bad][0]!s:.60} {complaint}")


def require_kind(array: Array, kinds: str, expected: str) -> None:
    if array.dtype.kind not in kinds:
        raise TypeError(f"expected {expected}, not {array.dtype}")


def require_instances(objects: Any, kinds: Any, expected: str) -> None:
    for kind in set(map(type, objects)):
        if not issubclass(kind, kinds):
            raise TypeError(f"expected {expected}, not {kind.__name__}")


def numbers_of_objects(objects: Array, dtype: np.dtype[Any]) -> Array:
    """Integers and floats go apart, because no dtype holds both exactly."""
    flat = objects.reshape(-1)
    require_instances(flat, int | float | np.integer | np.floating | np.bool_, "numbers")
    floats = where(lambda value: isinstance(value, float | np.floating), flat)
    whole = flat[~floats]
    refuse(whole, where(lambda value: not -(2**63) <= int(value) < 2**63, whole), "is out of range")
    result = np.empty(len(flat), dtype)
    result[floats] = to_numbers(flat[floats].astype("f8"), dtype.str)
    result[~floats] = to_numbers(whole.astype("i8"), dtype.str)
    return result.reshape(objects.shape)


def to_numbers(array: Array, code: str) -> Array:
    """A float may be rounded to a narrower float. Any other value must stay what it is."""
    dtype, given = np.dtype(code), array.dtype
    if given == dtype:
        return array
    if given.kind == "O":
        return numbers_of_objects(array, dtype)
    require_kind(array, "biuf", "numbers")
    with np.errstate(all="ignore"):
        result = array.astype(dtype)
        if given.kind == dtype.kind and given.itemsize <= dtype.itemsize:
            return result
        if given.kind == dtype.kind == "f":
            refuse(array, np.isinf(result) & np.isfinite(array), "is out of range")
            return result
        changed = (result.astype(given) != array) | ((result < 0) != (array < 0))
        # Some processors saturate, so that a float just out of range survives the round trip.
        if given.kind + dtype.kind in ("fi", "if", "uf"):
            floats, whole = (array, dtype) if given.kind == "f" else (result, given)
            changed |= ~(floats.astype("f8") < float(np.iinfo(whole).max + 1)) | np.isinf(floats)
    refuse(array, changed, "cannot be held exactly")
    return result


def to_decimal(value: Any) -> decimal.Decimal:
    if not isinstance(value, decimal.Decimal):
        require_instances([value], int | float | np.integer | np.floating, "numbers")
    # By way of its shortest digits, so that 0.1 stays 0.1.
    return decimal.Decimal(int(value) if isinstance(value, int) else str(value))


def to_unit(array: Array, unit: str) -> Array:
    """Counts of that unit, from datetimes or timedeltas."""
    if np.datetime_data(array.dtype)[0] == "generic":
        raise TypeError(f"{array.dtype} has no unit")
    result = array.astype(f"{array.dtype.kind}8[{unit}]")
    word = "days" if unit == "D" else "microseconds"
    refuse(array, result.astype(array.dtype) != array, f"cannot be held in whole {word}")
    return result.view(np.int64)


def unbox(objects: Array, code: str) -> Array:
    """Python's or pandas' dates, datetimes or timedeltas, as NumPy's."""
    for value in objects[where(lambda value: isinstance(value, np.generic), objects)]:
        to_unit(np.array([value]), "us")  # Each has a unit of its own, which may not convert.
    finer = where(lambda v: bool(getattr(v, "nanosecond", getattr(v, "nanoseconds", 0))), objects)
    refuse(objects, finer, "cannot be held in whole microseconds")
    return objects.astype(code)


def to_moments(array: Array, base: str, zoned: bool) -> Array:
    if array.dtype.kind == "O":
        require_instances(array, datetime.date | np.datetime64, "dates or datetimes")
        aware = where(lambda value: getattr(value, "tzinfo", None) is not None, array)
        zoned = bool(aware.any())
        array = array.copy()
        array[aware] = as_objects(
            [value.astimezone(datetime.UTC).replace(tzinfo=None) for value in array[aware]]
        )
        array = unbox(array, "M8[us]")
    require_kind(array, "M", "dates or datetimes")
    if zoned and base != "timestamptz":
        raise TypeError("the values have a time zone, which it would lose")
    unit, code = MOMENT_UNITS[base]
    counts, epoch = to_unit(array, unit), int(np.array(EPOCH, f"M8[{unit}]").view(np.int64))
    limits = np.iinfo(code)  # The two ends stand for infinity.
    outside = (counts <= limits.min + epoch) | (counts >= min(limits.max + epoch, 2**63 - 1))
    refuse(array, outside, "is out of range")
    return (counts - epoch).astype(code)


def to_intervals(array: Array) -> Array:
    if array.dtype.kind == "O":
        require_instances(array, datetime.timedelta | np.timedelta64, "timedeltas")
        too_long = where(lambda value: abs(getattr(value, "days", 0)) >= MOST_DAYS, array)
        refuse(array, too_long, "is out of range")
        array = unbox(array, "m8[us]")
    require_kind(array, "m", "timedeltas")
    result = np.zeros(len(array), INTERVAL)
    if np.datetime_data(array.dtype)[0] in ("Y", "M"):
        result["months"] = to_numbers(array.astype("m8[M]").view(np.int64), "i4")
    else:
        total = to_unit(array, "us")
        result["microseconds"] = rest = np.fmod(total, MICROSECONDS_A_DAY)
        result["days"] = (total - rest) // MICROSECONDS_A_DAY
    return result


def to_bits(array: Array, length: int | None) -> tuple[Array, int]:
    """Packed bytes and their number of bits. `length` is that of a bit(n) column."""
    width = array.shape[1]
    if array.dtype == np.uint8 and length and width == -(-length // 8):
        refuse(array, (array[:, -1] & (1 << -length % 8) - 1) != 0, f"has over {length} bits")
        return array, length
    if length and width != length:
        raise ValueError(
            f"expected rows of {length} booleans or of {-(-length // 8)} packed uint8, "
            f"not of {width} {array.dtype}"
        )
    if array.dtype == np.uint8 and not length:
        return array, 8 * width
    return np.packbits(to_numbers(array, "?"), axis=1), width


def bits_of(text: str) -> Mask:
    if text.strip("01"):
        raise ValueError(f"{text!r:.60} is not a string of bits")
    return np.equal(np.frombuffer(text.encode(), np.uint8), ord("1"))
