"""Arrays in the GPU memory that a helper shares. The driver is called through ctypes, in the primary context, which PyTorch uses too."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import math
import operator
import os
import sys
import weakref
from collections.abc import Callable, Iterator
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint64, c_void_p
from typing import Any, NoReturn, SupportsIndex

import numpy

from ._memory import OnGPU, Place

# These are from cuda.h and dlpack.h.
_NOT_INITIALIZED, _POSIX_DESCRIPTOR, _LOCATION_DEVICE, _READ_AND_WRITE, _UUID_SIZE = 3, 1, 1, 3, 16
_DLPACK_CUDA = 2
# The GPU is waited for once this many bytes of arrays have been dropped.
_DROPPED_BYTES = 64 << 20


def current_device() -> str:
    """Returns what "cuda" means to PyTorch, without starting CUDA, which forked processes could then not use."""
    cuda = sys.modules.get("torch.cuda")
    return f"cuda:{cuda.current_device() if cuda and cuda.is_initialized() else 0}"


class _DriverError(RuntimeError):
    """It is not a framepipe.Error, since it is no fault of a video's, and skipping that video would not help."""


@functools.cache
def _driver() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def _call(function: str, *arguments: object) -> None:
    if result := getattr(_driver(), function)(*arguments):
        if result == _NOT_INITIALIZED:
            raise _DriverError(
                "this process was forked from one that had used CUDA, so it cannot take frames on a GPU; "
                'give the DataLoader num_workers=0 or multiprocessing_context="spawn", or use device="cpu"'
            )
        text = c_char_p()
        _driver().cuGetErrorString(result, byref(text))
        raise _DriverError(f"frames cannot be taken on the GPU: {function} failed: {(text.value or b'').decode()} (CUDA error {result})")


class _GPU:
    """It takes no lock, since finalizers call it."""

    def __init__(self, ordinal: int) -> None:
        device, uuid = c_int(), ctypes.create_string_buffer(_UUID_SIZE)
        self._context = c_void_p()
        _call("cuInit", 0)
        _call("cuDeviceGet", byref(device), ordinal)
        _call("cuDeviceGetUuid_v2", uuid, device)
        _call("cuDevicePrimaryCtxRetain", byref(self._context), device)
        self.ordinal, self.uuid, self._process = ordinal, uuid.raw, os.getpid()
        self._dropped: list[tuple[CudaSegment, Callable[[], None]]] = []
        self._dropped_bytes = 0

    @contextlib.contextmanager
    def current(self) -> Iterator[None]:
        """Leaves the thread with the context that it had."""
        _call("cuCtxPushCurrent_v2", self._context)
        try:
            yield
        finally:
            _driver().cuCtxPopCurrent_v2(byref(c_void_p()))

    def clean_up(self, function: str, *arguments: object) -> None:
        """Has nobody to report to. A forked process leaves the memory to its parent."""
        if os.getpid() == self._process:
            with contextlib.suppress(_DriverError), self.current():
                _call(function, *arguments)

    def drop(self, segment: CudaSegment, size: int, give_back: Callable[[], None]) -> None:
        """Keeps a block, and its segment, for the kernels that were queued while it had an array."""
        if os.getpid() == self._process:
            self._dropped.append((segment, give_back))
            self._dropped_bytes += size
            if self._dropped_bytes >= _DROPPED_BYTES:
                self.give_back_dropped()

    def give_back_dropped(self) -> None:
        """Those kernels may be on any stream, so this waits for all. That stalls the program, so it is done for many blocks at once."""
        self._dropped_bytes, blocks = 0, []
        with contextlib.suppress(IndexError):
            while True:
                blocks.append(self._dropped.pop())
        if not blocks:
            return
        try:
            with self.current():
                _call("cuCtxSynchronize")
        except _DriverError:
            self._dropped += blocks
        else:
            for _, give_back in blocks:
                give_back()


_gpus: dict[int, _GPU] = {}
os.register_at_fork(after_in_child=_gpus.clear)


class CudaSegment:
    """GPU memory of the helper's. It stays mapped while it has arrays, even if the helper ends."""

    def __init__(self, descriptor: int, on: OnGPU) -> None:
        gpu = self._gpu = _gpus.get(on["ordinal"]) or _gpus.setdefault(on["ordinal"], _GPU(on["ordinal"]))
        # A few small blocks could otherwise keep many segments whose helpers have ended.
        gpu.give_back_dropped()
        handle, address, size, no_flags = c_uint64(), c_uint64(), c_size_t(on["size"]), c_uint64(0)
        stamp = ctypes.create_string_buffer(_UUID_SIZE)
        with gpu.current(), contextlib.ExitStack() as undo:
            _call("cuMemImportFromShareableHandle", byref(handle), c_void_p(descriptor), _POSIX_DESCRIPTOR)
            try:
                _call("cuMemAddressReserve", byref(address), size, c_size_t(0), c_uint64(0), no_flags)
                undo.callback(gpu.clean_up, "cuMemAddressFree", address, size)
                _call("cuMemMap", address, size, c_size_t(0), handle, no_flags)
                undo.callback(gpu.clean_up, "cuMemUnmap", address, size)
            finally:
                gpu.clean_up("cuMemRelease", handle)  # The mapping keeps the memory.
            _call("cuMemSetAccess", address, size, (c_int * 3)(_LOCATION_DEVICE, gpu.ordinal, _READ_AND_WRITE), c_size_t(1))
            # The helper has written its GPU's UUID at the end.
            _call("cuMemcpyDtoH_v2", stamp, c_uint64(address.value + size.value - _UUID_SIZE), c_size_t(_UUID_SIZE))
            if stamp.raw != gpu.uuid:
                raise _DriverError(
                    f"sharing the memory of cuda:{gpu.ordinal} with the decoder failed its self-test; "
                    'set CUDA_VISIBLE_DEVICES before this process first uses CUDA and leave it so, or use device="cpu"'
                )
            weakref.finalize(self, undo.pop_all().close).atexit = False  # type: ignore[misc]
        self._address = address.value

    def array(self, place: Place, give_back: Callable[[int], None]) -> CudaArray:
        """Calls give_back some time after the array is gone, once the GPU has finished with its block."""
        array = CudaArray(self._address + place["offset"], tuple(place["shape"]), numpy.dtype(place["dtype"]), self._gpu.ordinal)
        weakref.finalize(array, self._gpu.drop, self, place["size"], functools.partial(give_back, place["block"])).atexit = False  # type: ignore[misc]
        return array


class _TensorStart(ctypes.Structure):
    """The first fields of DLPack's DLManagedTensor."""

    _fields_ = (("data", c_void_p), ("device_type", ctypes.c_int32), ("device_id", ctypes.c_int32))


_capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(("PyCapsule_GetPointer", ctypes.pythonapi))


class _AsIfOnHost:
    """Describes an array to NumPy, which must never read it."""

    def __init__(self, array: CudaArray, address: int) -> None:
        self._array = array
        self.__array_interface__ = {"version": 3, "data": (address, False), "shape": array.shape, "typestr": array.dtype.str}


class CudaArray:
    """Frames in GPU memory. torch.as_tensor, torch.from_dlpack, CuPy and JAX take it without a copy.

    Its values are complete, so any stream can read them. An integer indexes its first axis.
    """

    __module__ = "framepipe"

    def __init__(self, address: int, shape: tuple[int, ...], dtype: numpy.dtype[Any], ordinal: int, base: CudaArray | None = None) -> None:
        self.shape, self.dtype, self.device = shape, dtype, f"cuda:{ordinal}"
        self._address, self._ordinal, self._base = address, ordinal, base

    def __repr__(self) -> str:
        return f"<framepipe.CudaArray {self.shape} of {self.dtype} on {self.device}>"

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array with no axes has no length")
        return self.shape[0]

    def __getitem__(self, key: SupportsIndex) -> CudaArray:
        if isinstance(key, bool) or not hasattr(key, "__index__"):
            raise TypeError(f"a CudaArray takes an integer, not {type(key).__name__}; index torch.from_dlpack(array) instead")
        offset = range(len(self))[operator.index(key)] * math.prod(self.shape[1:]) * self.dtype.itemsize
        return CudaArray(self._address + offset, self.shape[1:], self.dtype, self._ordinal, self)

    def __array__(self, *_: object, **__: object) -> NoReturn:
        raise TypeError(f"the frames are on {self.device}; torch.from_dlpack(array).cpu() copies them to the host")

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"frames on {self.device} cannot be pickled or copied; use torch.from_dlpack(array).clone()")

    @property
    def __cuda_array_interface__(self) -> dict[str, object]:
        address = self._address if all(self.shape) else 0
        return {"version": 3, "data": (address, False), "shape": self.shape, "typestr": self.dtype.str, "strides": None, "stream": None}

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_CUDA, self._ordinal

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        """No work is pending, so the stream need not wait. The capsule is of the kind without a version, which every consumer takes."""
        if copy or dl_device not in (None, self.__dlpack_device__()):
            raise BufferError(f"frames on {self.device} can only be given in place")
        # NumPy makes the capsule, since its deleters are in C. One in Python is unsafe while an exception is raised, or at exit.
        capsule = numpy.asarray(_AsIfOnHost(self, self._address)).__dlpack__()
        tensor = _TensorStart.from_address(_capsule_pointer(capsule, b"dltensor"))
        tensor.device_type, tensor.device_id = self.__dlpack_device__()
        return capsule
