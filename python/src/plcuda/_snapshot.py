"""What `open` returns."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from plcuda._gpu_array import GpuArray
from plcuda._values import Array, Mask

ColumnArray = Array | GpuArray


@dataclass(frozen=True)
class Contents:
    values: ColumnArray | None = None
    nulls: Mask | None = None
    put: Callable[[Array], ColumnArray] = np.asarray  # Moves an array to where the values are.
    hides_nulls: bool = False  # Whether its NULLs look like zeros.
    problem: str = ""  # Why there are no values.


class Snapshot(Mapping[str, Any]):
    """A store's columns by name, as of one moment. A row has the same index in each.

    A column is a `GpuArray` or a NumPy array. It stays valid after the snapshot is closed.
    """

    def __init__(self, columns: dict[str, Contents], rows: int, device: str) -> None:
        self._names = list(columns)
        self._columns: dict[str, Contents] | None = columns
        self._rows = rows
        self._device = device

    @property
    def rows(self) -> int:
        return self._rows

    @property
    def device(self) -> str:
        """Where the numbers are: like "cuda:0", or "cpu" if they are NumPy arrays."""
        return self._device

    def __getitem__(self, name: str) -> Any:
        contents = self._contents(name)
        if contents.hides_nulls:
            raise ValueError(
                f"column {name!r} has NULLs, which would look like zeros; "
                f"with_nulls({name!r}) gives its values and a mask"
            )
        return contents.values

    def with_nulls(self, name: str) -> tuple[Any, Any]:
        """The column, and on the same device a boolean for each row that is true for a NULL."""
        contents = self._contents(name)
        nulls = np.zeros(self._rows, bool) if contents.nulls is None else contents.nulls.copy()
        return contents.values, contents.put(nulls)

    def close(self) -> None:
        """Frees the columns that are not in use. Each of the others goes with its last user."""
        self._columns = None

    def _contents(self, name: str) -> Contents:
        if self._columns is None:
            raise ValueError("the snapshot is closed")
        contents = self._columns[name]
        if contents.problem:
            raise ValueError(contents.problem)
        return contents

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    # Mapping's own would compare the arrays.
    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Snapshot(columns={self._names}, rows={self._rows}, device={self._device!r})"
