"""What the Python peers share: the arguments, the threads and the clock.

A peer gives only its library's calls. The clock starts after its imports.
"""

import argparse
import json
import os
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np

QUALITY = 90
CORES = len(os.sched_getaffinity(0))
# Past a gap of a usual GOP, seeking beats decoding on.
SEEK_GAP = 250

Frame = TypeVar("Frame")


@dataclass
class Stretch:
    """Wanted frames of a video that are near enough to be decoded in one go."""

    path: str
    frames: list[int]


@dataclass
class Picture:
    """What is asked of each frame."""

    size: tuple[int, int] | None
    matrix: str
    rgb: bool


@dataclass
class Library(Generic[Frame]):
    version: str
    decode: Callable[[Stretch, Picture, int], Iterator[Frame]]  # with so many threads
    to_rgb: Callable[[Frame, Picture], np.ndarray]
    write_jpeg: Callable[[Frame, Picture, str], None]


def indices(ranges: str) -> list[int]:
    bounds = [part.split("-") for part in ranges.split(",")]
    return [index for ends in bounds for index in range(int(ends[0]), int(ends[-1]) + 1)]


def stretches(path: str, frames: list[int]) -> Iterator[Stretch]:
    first = 0
    for end in range(1, len(frames) + 1):
        if end == len(frames) or frames[end] - frames[end - 1] > SEEK_GAP:
            yield Stretch(path, frames[first:end])
            first = end


def arguments(version: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser()
    parser.add_argument("--version", action="version", version=version)
    parser.add_argument("--out", type=Path, required=True, help="has a folder for each video")
    parser.add_argument("--matrix", required=True)
    parser.add_argument("--size", type=int, nargs=2)
    parser.add_argument("--rgb", type=indices, help="read to RGB, and save these frames once the clock has stopped")
    parser.add_argument("videos", nargs="+", metavar="VIDEO FRAMES")
    return parser.parse_args()


def bytes_read() -> int:
    counts = Path("/proc/self/io")
    return int(counts.read_text().split()[1]) if counts.exists() else 0


def read_all(library: Library[Frame], work: list[Stretch], picture: Picture, take: Callable[[str, int, Frame], None]) -> int:
    """Decodes on all the cores, gives take each frame with its path and index, and returns how many there were."""
    # A decoder for each core is the fastest, but a few stretches of unlike lengths need frame threads to fill the cores.
    threads = 1 if len(work) >= 3 * CORES else CORES
    room = threading.Semaphore(2 * CORES)

    def finish(path: str, index: int, frame: Frame) -> None:
        try:
            take(path, index, frame)
        finally:
            room.release()

    def read(stretch: Stretch) -> int:
        finishing: list[Future[None]] = []
        for frame, index in zip(library.decode(stretch, picture, threads), stretch.frames):
            room.acquire()
            finishing.append(finishers.submit(finish, stretch.path, index, frame))
        return len([future.result() for future in finishing])

    # All the libraries let go of the interpreter's lock while they work.
    with ThreadPoolExecutor(CORES) as finishers, ThreadPoolExecutor(CORES) as readers:
        return sum(readers.map(read, work))


def run(library: Library[Frame]) -> None:
    asked = arguments(library.version)
    picture = Picture(asked.size and tuple(asked.size), asked.matrix, asked.rgb is not None)
    work = [s for path, ranges in zip(asked.videos[::2], asked.videos[1::2]) for s in stretches(path, indices(ranges))]
    kept: dict[int, np.ndarray] = {}

    def take(path: str, index: int, frame: Frame) -> None:
        if asked.rgb is None:
            library.write_jpeg(frame, picture, f"{asked.out}/{Path(path).stem}/{index:06}.jpg")
            return
        rgb = library.to_rgb(frame, picture)
        if index in asked.rgb:
            kept[index] = rgb

    read_before, began, cpu_began = bytes_read(), time.perf_counter(), time.process_time()
    frames = read_all(library, work, picture, take)
    report = {"seconds": time.perf_counter() - began, "cpuSeconds": time.process_time() - cpu_began, "frames": frames}
    report["bytesRead"] = bytes_read() - read_before
    for index, rgb in kept.items():
        (asked.out / f"{index}.rgb").write_bytes(rgb.tobytes())
    print(json.dumps(report))
