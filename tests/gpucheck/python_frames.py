"""Checks the Python package's frames in GPU memory against those that the CPU gives.

usage: python_frames.py driver|torch VIDEO
"""

import ctypes
import os
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy

import framepipe


def through_driver(array: Any) -> Any:
    """Copies an array to the host with nothing but its __cuda_array_interface__."""
    interface, driver, context = array.__cuda_array_interface__, ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
    host = numpy.empty(interface["shape"], interface["typestr"])
    assert not driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), array.__dlpack_device__()[1])
    assert not driver.cuCtxPushCurrent_v2(context)
    assert not driver.cuMemcpyDtoH_v2(ctypes.c_void_p(host.ctypes.data), ctypes.c_uint64(interface["data"][0]), ctypes.c_size_t(host.nbytes))
    assert not driver.cuCtxPopCurrent_v2(ctypes.byref(context))
    return host


def through_torch(array: Any) -> Any:
    import torch

    tensors = torch.as_tensor(array, device=array.device), torch.from_dlpack(array)
    for tensor in tensors:
        assert (str(tensor.device), tensor.data_ptr()) == (array.device, array.__cuda_array_interface__["data"][0]), "it was copied"
    assert torch.equal(*tensors)
    return tensors[0].cpu().numpy()


def helpers() -> list[int]:
    return [int(child) for task in Path("/proc/self/task").iterdir() for child in (task / "children").read_text().split()]


def check_values(path: str, to_host: Callable[[Any], Any]) -> None:
    cases: list[dict[str, Any]] = [{}, {"width": 51, "height": 37, "format": "RGBP", "dtype": "float16"}, {"backend": "cpu"}]
    for options in cases:
        wanted = framepipe.open(path, **options | {"backend": "cpu"})[[7, 0, 0]]
        video = framepipe.open(path, device="cuda", **options)
        held = video[[7, 0, 0]]
        assert numpy.array_equal(to_host(held), wanted), options
        assert numpy.array_equal(to_host(next(iter(video))), wanted[1]), options
    assert helpers()
    for helper in helpers():
        os.kill(helper, signal.SIGKILL)
    assert numpy.array_equal(to_host(video[7]), wanted[0]), "after the helper was killed"
    assert numpy.array_equal(to_host(held), wanted), "an array did not outlive its helper"


def check_queued_kernels(path: str) -> None:
    """Each tensor is dropped while the kernel that reads it waits behind others, and its block is wanted again."""
    import torch

    wanted = framepipe.open(path, backend="cpu", width=2048, height=2048)[:8].sum(axis=(1, 2, 3)).tolist()
    video = framepipe.open(path, device="cuda", width=2048, height=2048)
    sums = []
    with torch.cuda.stream(torch.cuda.Stream()):
        busy = torch.zeros(8192, 8192, device="cuda")
        for i in range(40):
            frame = torch.from_dlpack(video[i % 8])
            for _ in range(4):
                busy = busy @ busy
            sums.append(frame.sum())
        assert [int(value) for value in sums] == wanted * 5, "a frame was written over while a kernel had yet to read it"


def check_dataset(path: str) -> None:
    import torch

    from framepipe.torch import ClipDataset

    wanted = ClipDataset(path, length=2, clips=2, size=64, backend="cpu")[0]["frames"]
    data = ClipDataset(path, length=2, clips=2, size=64, device="cuda")
    for workers in ({}, {"num_workers": 1, "multiprocessing_context": "spawn"}):
        for batch in torch.utils.data.DataLoader(data, **workers):
            assert batch["frames"].is_cuda and torch.equal(batch["frames"][0].cpu(), wanted), workers


if __name__ == "__main__":
    check_values(sys.argv[2], {"driver": through_driver, "torch": through_torch}[sys.argv[1]])
    if sys.argv[1] == "torch":
        check_queued_kernels(sys.argv[2])
        check_dataset(sys.argv[2])
