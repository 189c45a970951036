"""The little of NVIDIA's driver API that opening an export takes. It needs no toolkit."""

import ctypes
import functools
import os
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import POINTER, byref, c_char_p, c_int, c_size_t, c_uint, c_uint64, c_void_p
from typing import Any

LIBRARY = "libcuda.so.1"
OUT_OF_MEMORY = 2
LAZY_ENABLE_PEER_ACCESS = 1
DEVICE_MEMORY = 2
MOST_ROWS_A_COPY = 65_535  # The driver does not say what its limit is. This is its grids'.


class CudaError(RuntimeError):
    pass


class IpcHandle(ctypes.Structure):
    _fields_ = (("bytes", ctypes.c_ubyte * 64),)


class CopySide(ctypes.Structure):
    _fields_ = (
        ("x", c_size_t),
        ("y", c_size_t),
        ("memory_type", c_int),
        ("host", c_void_p),
        ("device", c_uint64),
        ("array", c_void_p),
        ("pitch", c_size_t),
    )


class Copy2D(ctypes.Structure):
    _fields_ = (
        ("source", CopySide),
        ("target", CopySide),
        ("width", c_size_t),
        ("height", c_size_t),
    )


PARAMETERS: dict[str, list[Any]] = {
    "cuInit": [c_uint],
    "cuGetErrorString": [c_int, POINTER(c_char_p)],
    "cuDeviceGetCount": [POINTER(c_int)],
    "cuDevicePrimaryCtxRetain": [POINTER(c_void_p), c_int],
    "cuDevicePrimaryCtxRelease_v2": [c_int],
    "cuCtxGetDevice": [POINTER(c_int)],
    "cuCtxPushCurrent_v2": [c_void_p],
    "cuCtxPopCurrent_v2": [POINTER(c_void_p)],
    "cuCtxSynchronize": [],
    "cuIpcOpenMemHandle_v2": [POINTER(c_uint64), IpcHandle, c_uint],
    "cuIpcCloseMemHandle": [c_uint64],
    "cuMemAlloc_v2": [POINTER(c_uint64), c_size_t],
    "cuMemFree_v2": [c_uint64],
    "cuMemcpyHtoD_v2": [c_uint64, c_void_p, c_size_t],
    "cuMemcpyDtoH_v2": [c_void_p, c_uint64, c_size_t],
    "cuMemcpyDtoD_v2": [c_uint64, c_uint64, c_size_t],
    "cuMemcpy2DUnaligned_v2": [POINTER(Copy2D)],
}


class Driver:
    def __init__(self, path: str) -> None:
        try:
            self._library = ctypes.CDLL(path)
            for name, parameters in PARAMETERS.items():
                getattr(self._library, name).argtypes = parameters
        except (OSError, AttributeError) as error:
            raise CudaError(f"NVIDIA's driver cannot be loaded: {error}") from None
        self._gpus: dict[int, Gpu] = {}

    def call(self, name: str, *arguments: object) -> None:
        if status := getattr(self._library, name)(*arguments):
            text = c_char_p()
            self._library.cuGetErrorString(status, byref(text))
            message = f"{name} failed: {text.value.decode() if text.value else status}"
            raise MemoryError(message) if status == OUT_OF_MEMORY else CudaError(message)

    def visible_gpus(self) -> list[int]:
        """This thread's current one comes first."""
        count, current = c_int(), c_int()
        self.call("cuInit", 0)
        self.call("cuDeviceGetCount", byref(count))
        self._library.cuCtxGetDevice(byref(current))  # With no context it fails, and leaves 0.
        return sorted(range(count.value), key=lambda number: number != current.value)

    def open_export(self, handle: bytes) -> tuple["Gpu", int]:
        """The server may number the GPUs otherwise, so each is tried."""
        failure: Exception = CudaError("no GPU is visible")
        for number in self.visible_gpus():
            try:
                gpu = self._gpus.get(number) or Gpu(self, number)
            except (CudaError, MemoryError) as error:
                failure = error
                continue
            address, ipc_handle = c_uint64(), IpcHandle.from_buffer_copy(handle)
            try:
                gpu.call(
                    "cuIpcOpenMemHandle_v2", byref(address), ipc_handle, LAZY_ENABLE_PEER_ACCESS
                )
            except CudaError as error:
                failure = error
                if number not in self._gpus:
                    self.call("cuDevicePrimaryCtxRelease_v2", number)
                continue
            # The context stays for good, since making one takes longer than all the rest.
            return self._gpus.setdefault(number, gpu), address.value
        raise CudaError(str(failure))


@functools.cache
def driver() -> Driver:
    return Driver(LIBRARY)


class Gpu:
    """A device's primary context, which is the one that PyTorch and CuPy use."""

    def __init__(self, driver: Driver, number: int) -> None:
        self.number = number
        self._driver = driver
        self._context = c_void_p()
        driver.call("cuDevicePrimaryCtxRetain", byref(self._context), number)

    @contextmanager
    def _current(self) -> Iterator[None]:
        self._driver.call("cuCtxPushCurrent_v2", self._context)
        try:
            yield
        finally:
            self._driver.call("cuCtxPopCurrent_v2", byref(c_void_p()))

    def call(self, name: str, *arguments: object) -> None:
        with self._current():
            self._driver.call(name, *arguments)

    def synchronize(self) -> None:
        self.call("cuCtxSynchronize")

    def gather(self, target: int, source: int, stride: int, width: int, rows: int) -> None:
        """Copies rows that are `stride` bytes apart to where they adjoin."""
        if width == 0 or rows == 0:
            return
        if stride == width or rows == 1:
            self.call("cuMemcpyDtoD_v2", target, source, width * rows)
            return
        for row in range(0, rows, MOST_ROWS_A_COPY):
            copy = Copy2D(
                CopySide(memory_type=DEVICE_MEMORY, device=source + row * stride, pitch=stride),
                CopySide(memory_type=DEVICE_MEMORY, device=target + row * width, pitch=width),
                width,
                min(rows - row, MOST_ROWS_A_COPY),
            )
            self.call("cuMemcpy2DUnaligned_v2", byref(copy))


class Allocation:
    """Device memory that lasts as long as anything refers to this."""

    def __init__(self, gpu: Gpu, size: int) -> None:
        address = c_uint64()
        try:
            gpu.call("cuMemAlloc_v2", byref(address), max(size, 1))
        except MemoryError:
            raise MemoryError(
                f"GPU {gpu.number} has no room for a column of {size:,} bytes; open fewer columns"
            ) from None
        self.gpu = gpu
        self.address = address.value
        finalizer: Any = weakref.finalize(self, free, gpu, self.address, os.getpid())
        finalizer.atexit = False  # Another exit handler may still use the memory.


def free(gpu: Gpu, address: int, owner: int) -> None:
    if os.getpid() == owner:  # A forked child cannot use CUDA.
        gpu.synchronize()  # A kernel on any stream may still be using it.
        gpu.call("cuMemFree_v2", address)
