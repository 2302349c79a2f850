"""Forks, threads, crashes, signals and memory."""

import gc
import multiprocessing
import os
import signal
import subprocess
import sys
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy
import pytest
from conftest import ROOT, ffmpeg
from numpy.testing import assert_array_equal

import framepipe
from framepipe import _helper


def helpers():
    return [helper._process.pid for helper in _helper._all]


def end_helpers():
    _helper._close_idle()


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def is_gone(pid):
    try:
        return "\nState:\tZ" in Path(f"/proc/{pid}/status").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return True


def test_arrays_outlast_later_reads_closing_and_the_helper(clip, frames):
    with framepipe.open(clip) as video:
        kept = {index: video[index][::2] for index in range(0, 90, 7)}
        for index in range(90):
            # A write to one array must show in no other, nor in a later one at the same place.
            frame = video[index]
            assert_array_equal(frame, frames[index])
            frame[:] = 0
    end_helpers()
    gc.collect()
    for index, view in kept.items():
        assert_array_equal(view, frames[index][::2])


def test_threads_share_a_video_and_iterations_nest(clip, frames):
    video = framepipe.open(clip)
    with ThreadPoolExecutor(4) as pool:
        assert_array_equal(list(pool.map(video.__getitem__, range(90))), frames)
    for index, (one, other) in enumerate(zip(video, video)):
        assert_array_equal([one, other, video[89 - index]], frames[[index, index, 89 - index]])


def test_an_abandoned_iteration_leaves_its_helper_usable(clip, frames):
    end_helpers()
    video = framepipe.open(clip)
    before = helpers()
    for _ in range(5):
        assert_array_equal(next(iter(video)), frames[0])
        assert_array_equal(video[50], frames[50])
    assert helpers() == before


def read_in_child(video, queue):
    queue.put(video[[40, 2]])


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_a_video_opened_before_the_child(clip, frames, method):
    video, context = framepipe.open(clip), multiprocessing.get_context(method)
    going_on, queue = iter(video), context.Queue()
    next(going_on)
    child = context.Process(target=read_in_child, args=(video, queue))
    child.start()
    assert_array_equal(queue.get(timeout=60), frames[[40, 2]])
    child.join()
    assert child.exitcode == 0
    assert_array_equal(list(going_on), frames[1:])


def test_a_fork_has_its_own_copy_of_an_array(clip, frames):
    video, context = framepipe.open(clip), multiprocessing.get_context("fork")
    held, dropped, reused = video[1], video[2], context.Event()

    def in_child():
        held[:] = 0
        reused.wait()
        assert_array_equal(dropped, frames[2])

    child = context.Process(target=in_child)
    child.start()
    dropped = None
    for index in range(20, 60):
        video[index]
    reused.set()
    child.join()
    assert child.exitcode == 0
    assert_array_equal(held, frames[1])


def test_a_small_array_keeps_no_dropped_frames_in_memory(clip):
    def shared_bytes():
        files = [link.stat() for link in Path("/proc/self/fd").iterdir() if link.exists() and "framepipe frames" in os.readlink(link)]
        return sum({file.st_ino: file.st_blocks * 512 for file in files}.values())

    end_helpers()
    gc.collect()
    video, kept, before = framepipe.open(clip, width=384), [], shared_bytes()
    for _ in range(6):
        batch = video[:]
        size = batch.nbytes
        kept.append(video.sample(count=1, width=16).data)
        child = multiprocessing.get_context("fork").Process()
        child.start()
        child.join()
        del batch
        video.sample(count=1, width=16)
    assert size / 2 < shared_bytes() - before < 3 * size
    end_helpers()
    assert shared_bytes() - before < 100_000 and all((array == kept[0]).all() and array.any() for array in kept)


@pytest.fixture
def faulty(tmp_path, monkeypatch):
    """Returns a video that crashes the decoder, and one that hangs it."""
    for name, width in ("CRASH", 80), ("HANG", 112):
        ffmpeg("-f", "lavfi", "-i", f"testsrc2=s={width}x64:d=1", "-pix_fmt", "yuv420p", tmp_path / f"{name.lower()}.mp4")
    monkeypatch.setenv("FAULTY_CRASH_WIDTH", "80")
    monkeypatch.setenv("FAULTY_HANG_WIDTH", "112")
    monkeypatch.setenv("LD_PRELOAD", str(ROOT / "build" / "faulty-decoder.so"))
    end_helpers()
    yield tmp_path / "crash.mp4", tmp_path / "hang.mp4"
    end_helpers()


@pytest.mark.parametrize("read", [lambda video: video[:], list])
def test_a_crash_or_a_hang_names_the_file(clip, frames, faulty, read):
    sound = framepipe.open(clip)
    with pytest.raises(framepipe.Error, match="crash.mp4: the decoder.* ended: (SIGSEGV|Segmentation)"):
        read(framepipe.open(faulty[0]))
    assert_array_equal(sound[33], frames[33])
    hanging = framepipe.open(faulty[1], stall_timeout=2)
    stuck = helpers()
    with pytest.raises(framepipe.Error, match="hang.mp4: the decoder made no progress for 2 s"):
        read(hanging)
    assert all(map(is_gone, stuck))
    assert_array_equal(sound[34], frames[34])


def test_a_helper_that_was_killed_while_idle_fails_nothing(clip, frames):
    video = framepipe.open(clip.read_bytes())
    for pid in helpers():
        os.kill(pid, signal.SIGKILL)
    assert_array_equal(video[8], frames[8])


def start(program, *arguments):
    start = "import framepipe, sys\nfrom framepipe import _helper\n"
    command = [sys.executable, "-W", "error", "-c", start + textwrap.dedent(program), *arguments]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, start_new_session=True)


def test_ctrl_c_interrupts_a_read(clip, faulty):
    program = """
        video = framepipe.open(sys.argv[1])
        try:
            print(flush=True)
            video[:]
        except KeyboardInterrupt:
            print(framepipe.open(sys.argv[2])[3].shape)
    """
    with start(program, faulty[1], clip) as child:
        child.stdout.readline()
        time.sleep(0.3)
        os.killpg(child.pid, signal.SIGINT)
        assert child.stdout.read() == "(64, 96, 3)\n"


def test_a_stuck_helper_ends_with_a_killed_program(faulty):
    # A fork in C runs none of Python's hooks, so that child keeps the sockets open.
    program = """
        import ctypes
        video, libc = framepipe.open(sys.argv[1]), ctypes.PyDLL(None)
        if libc.fork() == 0:
            libc.pause()
        print(_helper._all[0]._process.pid, flush=True)
        video[:]
    """
    with start(program, faulty[1]) as child:
        helper = int(child.stdout.readline())
        time.sleep(0.3)
        child.kill()
        try:
            wait_until(lambda: is_gone(helper))
        finally:
            os.killpg(child.pid, signal.SIGKILL)


def test_nothing_is_in_dev_shm_or_listens(clip):
    held = framepipe.open(clip)[:]
    (pid, *_) = helpers()
    assert held.any() and "/dev/shm" not in Path(f"/proc/{pid}/maps").read_text()
    sockets = {os.readlink(link)[8:-1] for link in Path(f"/proc/{pid}/fd").iterdir() if os.readlink(link).startswith("socket:")}
    # The kernel lists a name after the inode of a socket that has one.
    unnamed = {line.split()[-1] for line in Path("/proc/net/unix").read_text().splitlines()}
    assert len(sockets) == 2 and sockets <= unnamed


def test_memory_and_descriptors_are_flat(clip):
    def use(pid):
        megabytes = int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6
        return numpy.array([megabytes, len(os.listdir(f"/proc/{pid}/fd"))])

    def read_many(count):
        for number in range(count):
            video = framepipe.open(data if number % 4 else clip, width=200 + number % 50)
            video[number % 3]
            if number % 10 == 0:
                kept.append(framepipe.open(clip))
        return use(os.getpid()) + use(*helpers())

    end_helpers()
    data, kept, count = clip.read_bytes(), [], int(os.environ.get("VIDEOS_TO_OPEN", "1000"))
    warm, later = read_many(300), read_many(count)
    print("megabytes and descriptors:", warm, later)
    # A frame that was never freed would add 80 kB for each video.
    assert all(later - warm < [15, 10])


def test_a_missing_or_foreign_program_is_named(clip, tmp_path, monkeypatch):
    end_helpers()
    monkeypatch.setattr(_helper, "PROTOCOL", "0")
    with pytest.raises(framepipe.Error, match="another version of framepipe"):
        framepipe.open(clip)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(framepipe.Error, match="not on the PATH"):
        framepipe.open(clip)
