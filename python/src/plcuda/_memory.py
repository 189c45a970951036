"""The two places where an image can lie. Arrays are copied out, so that they can outlast it."""

import math
from typing import Any, Protocol

import numpy as np

from plcuda._cuda import Gpu
from plcuda._gpu_array import GpuArray
from plcuda._values import Array


class Memory(Protocol):
    device: str

    def read(self, start: int, stride: int, shape: tuple[int, ...], dtype: str) -> Array:
        """Rows that are `stride` bytes apart, as an array on the host."""

    def take(self, start: int, stride: int, shape: tuple[int, ...], dtype: str) -> Array | GpuArray:
        """The same, as an array on this device."""

    def put(self, array: Array) -> Array | GpuArray:
        """A host's array, on this device."""


def row_bytes(shape: tuple[int, ...], dtype: str) -> int:
    return math.prod(shape[1:]) * np.dtype(dtype).itemsize


class HostMemory:
    device = "cpu"

    def __init__(self, image: Array) -> None:
        self._image = image

    def read(self, start: int, stride: int, shape: tuple[int, ...], dtype: str) -> Array:
        result = np.empty(shape, dtype)
        if result.size:
            layout = shape[0], row_bytes(shape, dtype)
            rows: Any = np.ndarray(layout, np.uint8, self._image.data, start, (stride, 1))
            result.reshape(-1).view(np.uint8).reshape(layout)[...] = rows
        return result

    take = read

    @staticmethod
    def put(array: Array) -> Array:
        return array


class GpuMemory:
    def __init__(self, gpu: Gpu, address: int) -> None:
        self.device = f"cuda:{gpu.number}"
        self._gpu = gpu
        self._address = address

    def read(self, start: int, stride: int, shape: tuple[int, ...], dtype: str) -> Array:
        if stride != row_bytes(shape, dtype):
            return self.take(start, stride, shape, dtype).to_numpy()
        result = np.empty(shape, dtype)
        if size := result.nbytes:
            self._gpu.call("cuMemcpyDtoH_v2", result.ctypes.data, self._address + start, size)
        return result

    def take(self, start: int, stride: int, shape: tuple[int, ...], dtype: str) -> GpuArray:
        result = GpuArray(self._gpu, shape, np.dtype(dtype))
        width = row_bytes(shape, dtype)
        self._gpu.gather(address_of(result), self._address + start, stride, width, shape[0])
        return result

    def put(self, array: Array) -> GpuArray:
        result = GpuArray(self._gpu, array.shape, array.dtype)
        if array.size:
            self._gpu.call("cuMemcpyHtoD_v2", address_of(result), array.ctypes.data, array.nbytes)
            self._gpu.synchronize()  # The copy may return before its bytes have arrived.
        return result


def address_of(array: GpuArray) -> int:
    return int(array.__cuda_array_interface__["data"][0])
