"""An array in GPU memory, and the two protocols by which other libraries take it."""

import ctypes
import math
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from plcuda._cuda import Allocation, Gpu

DLPACK_CUDA = 2
DLPACK_BOOL = 6


class DlTensor(ctypes.Structure):
    """The start of DLPack's DLManagedTensor."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("type_code", ctypes.c_uint8),
    )


class HostDisguise:
    """Shows NumPy device memory as its own. NumPy only describes it, and never reads it."""

    def __init__(self, memory: Allocation, shape: tuple[int, ...], typestr: str) -> None:
        self.memory = memory
        self.__array_interface__ = {
            "version": 3,
            "shape": shape,
            "typestr": typestr,
            "data": (memory.address, False),
        }


def tensor_in(capsule: object) -> DlTensor:
    prototype = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    pointer_of = prototype(("PyCapsule_GetPointer", ctypes.pythonapi))
    return DlTensor.from_address(pointer_of(capsule, b"dltensor"))


class GpuArray:
    """A C-contiguous column on a GPU, for `torch.as_tensor`, `cupy.asarray` or any `from_dlpack`.

    Its memory is freed once neither it nor any array that was made from it is in use.
    """

    def __init__(self, gpu: Gpu, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        self._shape = shape
        self._dtype = dtype
        self._bytes = math.prod(shape) * dtype.itemsize
        self._memory = Allocation(gpu, self._bytes)

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._dtype

    @property
    def device(self) -> str:
        """Like "cuda:0", as this process numbers its GPUs."""
        return f"cuda:{self._memory.gpu.number}"

    def to_numpy(self) -> NDArray[Any]:
        """Copies it to the host."""
        result = np.empty(self._shape, self._dtype)
        gpu = self._memory.gpu
        if self._bytes:
            gpu.synchronize()
            gpu.call("cuMemcpyDtoH_v2", result.ctypes.data, self._memory.address, self._bytes)
        return result

    def __len__(self) -> int:
        return self._shape[0]

    def __repr__(self) -> str:
        return f"GpuArray(shape={self._shape}, dtype={self._dtype}, device={self.device!r})"

    def __array__(self, dtype: object = None, copy: object = None) -> NoReturn:
        raise TypeError("this array is on a GPU; to_numpy() copies it to the host")

    def __reduce__(self) -> NoReturn:
        raise TypeError("a GpuArray cannot be pickled or copied; use to_numpy()")

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        # It names no stream, because our own work on the array is done.
        return {
            "version": 3,
            "shape": self._shape,
            "typestr": self._dtype.str,
            "strides": None,
            "data": (self._memory.address if self._bytes else 0, False),
        }

    def __dlpack_device__(self) -> tuple[int, int]:
        return DLPACK_CUDA, self._memory.gpu.number

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        if dl_device is not None and tuple(dl_device) != self.__dlpack_device__():
            raise BufferError(f"this array is on {self.device}, and DLPack gives it only there")
        memory = self._memory
        if copy:
            memory = Allocation(memory.gpu, self._bytes)
            memory.gpu.synchronize()
            memory.gpu.gather(memory.address, self._memory.address, self._bytes, self._bytes, 1)
            memory.gpu.synchronize()
        # NumPy makes the capsule because its deleter is in C. One in Python is unsafe while an
        # exception is pending or the interpreter exits. Before 1.25 it refuses booleans.
        is_bool = self._dtype.kind == "b"
        disguise = HostDisguise(memory, self._shape, "|u1" if is_bool else self._dtype.str)
        capsule = np.asarray(disguise).__dlpack__()
        tensor = tensor_in(capsule)
        tensor.device_type, tensor.device_id = self.__dlpack_device__()
        if is_bool:
            tensor.type_code = DLPACK_BOOL
        return capsule
