"""device="cuda" on the test doubles. They read the environment once, so each test has a process of its own."""

import contextlib
import ctypes
import functools
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
import types
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy
import pytest
from conftest import ROOT, ffmpeg

import framepipe
from framepipe import _cuda

sys.path.append(str(ROOT / "tests" / "gpucheck"))
from python_frames import check_values, helpers
from python_frames import through_driver as to_host

DOUBLES = ROOT / "build" / "doubles"
pytestmark = pytest.mark.skipif(not (DOUBLES / "nvidia-parser.so").exists(), reason="'make doubles' builds the GPU's doubles")
# With these a frame takes 3 MB, and the slow doubles of the decoder and the kernels do not run.
LARGE = {"device": "cuda", "backend": "cpu", "width": 1024, "height": 1024, "filter": "nearest"}


def in_fork(work):
    process = multiprocessing.get_context("fork").Process(target=work)
    process.start()
    process.join()
    assert process.exitcode == 0


def on_doubles(**environment):
    def decorate(test):
        @functools.wraps(test)
        def outer(**fixtures):
            def inner():
                os.environ.update({"LD_LIBRARY_PATH": str(DOUBLES), "CUDA_VISIBLE_DEVICES": "0,1", **environment})
                driver()
                test(**fixtures)
                assert count("live pushes") == count("live handles") == 0

            in_fork(inner)

        return outer

    return decorate


def driver():
    return ctypes.CDLL(str(DOUBLES / "libcuda.so.1"))


def count(name):
    return driver().double_count(name.encode())


def address(array):
    return array.__cuda_array_interface__["data"][0]


def gpu_files(process="self"):
    """The double keeps a descriptor for each handle and mapping of shared memory."""
    names = []
    for link in Path(f"/proc/{process}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            names.append(os.readlink(link))
    return sum("GPU double" in name for name in names)


def eventually(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@on_doubles()
def test_the_check_for_a_real_card_passes(clip):
    check_values(clip, to_host)


@on_doubles()
def test_every_way_of_asking_gives_the_runners_bytes(clip, frames, tmp_path):
    os.environ["DOUBLE_REPORT"] = str(tmp_path / "report")
    video = framepipe.open(clip, device="cuda", backend="gpu")
    some = video[10:50:2]
    assert (some.shape, some.dtype, some.device, len(some)) == ((20, 64, 96, 3), numpy.uint8, "cuda:0", 20)
    assert numpy.array_equal(to_host(some), frames[10:50:2])
    assert numpy.array_equal(to_host(some[-1][5]), frames[48, 5])
    assert numpy.array_equal(to_host(video[-1]), frames[-1])
    assert numpy.array_equal(to_host(video.at([2.0, 1.0]).data), frames[[60, 30]])
    assert numpy.array_equal(to_host(video.sample(fps=1).data), frames[::30])
    assert numpy.array_equal([to_host(frame) for frame in video], frames)
    assert numpy.array_equal(video.sample(fps=1, device="cpu").data, frames[::30])
    assert video[[]].shape == (0, 64, 96, 3) and address(video[[]]) == 0
    assert count("cuMemImportFromShareableHandle") == 1
    assert {"0 cuvidDecodePicture", "0 cuLaunchKernel"} == set((tmp_path / "report").read_text().splitlines())
    with pytest.raises(IndexError):
        some[20]
    for misuse in (lambda: some[1:], lambda: numpy.asarray(some), lambda: pickle.dumps(some)):
        with pytest.raises(TypeError, match=r"torch\.from_dlpack"):
            misuse()


@on_doubles()
def test_a_stream_that_the_gpu_cannot_decode_is_uploaded(tmp_path):
    ffmpeg("-f", "lavfi", "-i", "testsrc2=s=64x48:d=0.2", "-c:v", "ffv1", "-pix_fmt", "yuv420p10le", tmp_path / "a.mkv")
    for options in ({}, {"dtype": "uint16"}, {"format": "GRAY8", "width": 33}):
        wanted = framepipe.open(tmp_path / "a.mkv", backend="cpu", **options)[:]
        assert numpy.array_equal(to_host(framepipe.open(tmp_path / "a.mkv", device="cuda", **options)[:]), wanted)


@on_doubles()
def test_a_block_is_reused_but_not_before_queued_work_has_read_it(clip):
    video, wanted = framepipe.open(clip, **LARGE), framepipe.open(clip, **LARGE | {"device": "cpu"})[0]
    first = video[0]
    stream, copy, size = ctypes.c_void_p(), ctypes.c_uint64(), ctypes.c_size_t(wanted.nbytes)
    with _cuda._gpus[0].current():
        assert not driver().cuStreamCreate(ctypes.byref(stream), 1) and not driver().cuMemAlloc_v2(ctypes.byref(copy), size)
        # The double runs this only once something waits for it.
        assert not driver().cuMemcpyDtoDAsync_v2(copy, ctypes.c_uint64(address(first)), size, stream)
    place = address(first)
    del first
    assert place in [address(video[i]) for i in range(1, 90)]
    with _cuda._gpus[0].current():
        assert not driver().cuStreamSynchronize(stream)
    assert numpy.array_equal(to_host(framepipe.CudaArray(copy.value, wanted.shape, wanted.dtype, 0)), wanted)
    # 90 frames are nine segments' worth.
    assert count("cuMemImportFromShareableHandle") <= 4 and count("cuCtxSynchronize") <= 8


@on_doubles()
def test_a_large_array_is_freed_in_both_processes_when_it_is_dropped(clip):
    frame = framepipe.open(clip, **LARGE)[:][3]
    (helper,) = helpers()
    assert gpu_files() == 1 and gpu_files(helper) > 0
    del frame
    assert gpu_files() == count("live ranges") == 0
    eventually(lambda: gpu_files(helper) == 0)


@on_doubles()
def test_the_memory_of_helpers_that_were_killed_is_freed(clip, frames):
    video = framepipe.open(clip, device="cuda", backend="cpu")
    for i in range(5):
        frame = video[i]
        os.kill(*helpers(), signal.SIGKILL)
        len(framepipe.open(clip, device="cuda", backend="cpu"))
        assert numpy.array_equal(to_host(frame), frames[i])
        del frame
        assert gpu_files() == count("live ranges") == 1


@on_doubles()
def test_dlpack_keeps_the_block_until_its_consumer_or_an_unused_capsule_lets_go(clip):
    array = framepipe.open(clip, device="cuda", backend="cpu", dtype="float16")[:3]
    alive, place = weakref.ref(array), address(array[1])
    unused, capsule = array.__dlpack__(stream=1), array[1].__dlpack__(max_version=(1, 0), dl_device=(2, 0), copy=False)
    for refused in ({"copy": True}, {"dl_device": (1, 0)}):
        with pytest.raises(BufferError):
            array.__dlpack__(**refused)
    device = (ctypes.c_int32 * 2).from_address(_cuda._capsule_pointer(capsule, b"dltensor") + 8)
    assert tuple(device) == array.__dlpack_device__() == (2, 0)
    # NumPy is the consumer here. It takes only the host's memory, and does not read it.
    device[0] = 1
    taken = [numpy.from_dlpack(types.SimpleNamespace(__dlpack__=lambda capsule=capsule, **_: capsule))]
    described = taken[0].ctypes.data, taken[0].shape, taken[0].dtype, taken[0].flags.c_contiguous
    assert described == (place, (64, 96, 3), numpy.float16, True)
    del array, capsule, unused
    assert alive()
    dropper = threading.Thread(target=taken.clear)
    dropper.start()
    dropper.join()
    assert not alive()


@on_doubles(DOUBLE_DEVICES="2")
def test_threads_read_on_two_gpus(clip, frames):
    class Device:
        def __str__(self):
            return "cuda:1"

    videos = [framepipe.open(clip, device=device, backend="cpu") for device in ("cuda:0", Device())]
    with ThreadPoolExecutor(2) as threads:
        arrays = list(threads.map(lambda i: videos[i % 2][i], range(12)))
    assert [array.device for array in arrays] == ["cuda:0", "cuda:1"] * 6
    assert numpy.array_equal([to_host(array) for array in arrays], frames[:12])
    sys.modules["torch.cuda"] = types.SimpleNamespace(is_initialized=lambda: True, current_device=lambda: 1)
    assert framepipe.open(clip, device="cuda", backend="cpu")[0].device == "cuda:1"


@on_doubles(DOUBLE_DEVICES="2")
def test_visible_devices_may_change_until_this_process_uses_cuda(clip, frames):
    video = framepipe.open(clip, device="cuda", backend="cpu")
    os.environ["CUDA_VISIBLE_DEVICES"] = "1"
    assert numpy.array_equal(to_host(video[3]), frames[3])
    os.environ["CUDA_VISIBLE_DEVICES"] = "0"
    with pytest.raises(RuntimeError, match="CUDA_VISIBLE_DEVICES"):
        video[3]


@on_doubles()
def test_forked_workers_use_the_gpu_unless_their_parent_has(clip, frames):
    video = framepipe.open(clip, device="cuda", backend="cpu")
    assert len(video) == 90
    in_fork(lambda: numpy.testing.assert_array_equal(to_host(video[5]), frames[5]))
    held = [video[:]]

    def too_late():
        held.clear()
        with pytest.raises(RuntimeError, match="forked.*spawn") as raised:
            video[5]
        assert not isinstance(raised.value, framepipe.Error)
        assert numpy.array_equal(framepipe.open(clip, backend="cpu")[5], frames[5])

    in_fork(too_late)
    assert numpy.array_equal(to_host(held[0]), frames)


@on_doubles(DOUBLE_WRONG="sharing")
def test_sharing_that_does_not_work_fails_the_self_test(clip):
    with pytest.raises(RuntimeError, match="self-test"):
        framepipe.open(clip, device="cuda", backend="cpu")[0]
    assert gpu_files() == count("live ranges") == 0


@on_doubles()
def test_a_device_that_is_not_there_is_named(clip, frames):
    assert numpy.array_equal(framepipe.open(clip, device="cpu", backend="cpu")[0], frames[0])
    for device, cause in {"cuda:1": "device is cuda:1, but there is no GPU 1", "mps": "must be", "cuda:-1": "must be"}.items():
        with pytest.raises(ValueError, match=cause):
            framepipe.open(clip, device=device)
    os.environ["DOUBLE_DEVICES"] = "0"
    with pytest.raises(ValueError, match="device is cuda:0, but starting the NVIDIA driver failed"):
        framepipe.open(clip, device="cuda")


@on_doubles()
def test_each_call_of_this_process_fails_cleanly(clip, frames):
    video = framepipe.open(clip, device="cuda", backend="cpu")
    starting = ["cuInit", "cuDeviceGet", "cuDeviceGetUuid_v2", "cuDevicePrimaryCtxRetain", "cuCtxPushCurrent_v2"]
    for function in [*starting, "cuMemImportFromShareableHandle", "cuMemAddressReserve", "cuMemMap", "cuMemSetAccess", "cuMemcpyDtoH_v2"]:
        driver().double_fail(function.encode(), ctypes.c_long(1))
        with pytest.raises(RuntimeError, match=f"{function} failed"):
            video[0]
        assert gpu_files() == count("live ranges") == 0
    assert numpy.array_equal(to_host(video[0]), frames[0])


@on_doubles()
def test_no_block_is_given_back_after_a_wait_that_failed(clip):
    video = framepipe.open(clip, **LARGE)
    place = address(video[0])
    driver().double_fail(b"cuCtxSynchronize", ctypes.c_long(-1))
    assert place not in [address(video[i]) for i in range(30)]
    assert count("failures") > 0


@on_doubles()
def test_each_call_of_the_helper_fails_cleanly(clip):
    making = ["cuMemGetAllocationGranularity", "cuMemCreate", "cuMemAddressReserve", "cuMemMap", "cuMemSetAccess", "cuMemExportToShareableHandle"]
    for function in ["cuDeviceGetUuid_v2", *making, "cuStreamCreate", "cuMemcpyHtoDAsync_v2"]:
        os.environ["DOUBLE_FAIL"] = function
        with pytest.raises(framepipe.Error, match=r"clip.mp4: allocating 1 MB for the frames: .*CUDA error"):
            framepipe.open(clip, device="cuda", backend="cpu")[0]
        assert gpu_files(*helpers()) == 0
    os.environ["DOUBLE_FAIL"] = "cuMemcpy2DAsync_v2:2"
    video = framepipe.open(clip, device="cuda", backend="cpu")
    with pytest.raises(framepipe.Error, match="copying a picture on the GPU failed"):
        video[0]
    assert video[0].shape == (64, 96, 3)


@on_doubles(DOUBLE_POISON_WIDTH="80")
def test_the_next_call_works_after_a_fault_on_the_gpu(clip, frames, tmp_path):
    ffmpeg("-i", clip, "-frames", "2", "-s", "80x64", tmp_path / "fault.mp4")
    with pytest.raises(framepipe.Error, match="fault.mp4: .*illegal memory access"):
        framepipe.open(tmp_path / "fault.mp4", device="cuda")[0]
    assert numpy.array_equal(to_host(framepipe.open(clip, device="cuda")[0]), frames[0])


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@on_doubles()
def test_a_dataset_gives_pytorch_its_clips_on_the_gpu(clip, torch):
    from framepipe.torch import ClipDataset

    taken = []

    def as_tensor(array, device):
        taken.append((type(array), device))
        return torch.from_numpy(to_host(array))

    options = {"length": 3, "clips": 2, "size": 32, "crop": "random", "flip": 1, "backend": "cpu"}
    wanted = ClipDataset(clip, **options)[0]["frames"]
    # PyTorch cannot use the doubles.
    torch.as_tensor = as_tensor
    got = ClipDataset(clip, device=torch.device("cuda"), **options)[0]["frames"]
    assert taken == [(framepipe.CudaArray, "cuda:0")] and numpy.array_equal(got.numpy(), wanted.numpy())
