"""Times the Python package by turns with OpenCV, PyAV and torchcodec, all in this process, on the same frames.

The peers are those of 'make bench', which spread their work over the cores with threads. Each job opens its file anew.
"""

import argparse
import faulthandler
import random
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import av
import numpy as np
import with_opencv
import with_pyav
import with_torchcodec
from torchcodec.decoders import VideoDecoder

import framepipe
import peer

PEERS: dict[str, peer.Library[Any]] = {"OpenCV": with_opencv.LIBRARY, "PyAV": with_pyav.LIBRARY, "torchcodec": with_torchcodec.LIBRARY}
PICTURE = peer.Picture(None, "bt709", True)
# Every 64th column is kept and compared. That touches each page of a frame, as a user would.
COLUMNS = slice(None), slice(None, None, 64)

Reader = Callable[[Path, list[int] | None], list[np.ndarray]]


def with_framepipe(path: Path, indices: list[int] | None) -> list[np.ndarray]:
    with framepipe.open(path) as video:
        return [frame[COLUMNS].copy() for frame in (video if indices is None else video[indices])]


def with_peer(library: peer.Library[Any], count: int, path: Path, indices: list[int] | None) -> list[np.ndarray]:
    kept: dict[int, np.ndarray] = {}
    work = list(peer.stretches(str(path), indices or list(range(count))))
    peer.read_all(library, work, PICTURE, lambda _, index, frame: kept.update({index: library.to_rgb(frame, PICTURE)[COLUMNS].copy()}))
    return [kept[index] for index in sorted(kept)]


def first_with_torchcodec(mode: str, path: Path, indices: list[int] | None) -> list[np.ndarray]:
    """One frame needs none of the threads that with_peer starts."""
    return [VideoDecoder(str(path), seek_mode=mode)[index].permute(1, 2, 0).numpy()[COLUMNS].copy() for index in indices or []]


def compare(job: str, readers: dict[str, Reader], reads: list[tuple[Path, list[int] | None]], rounds: int) -> None:
    seconds: dict[str, list[float]] = {name: [] for name in readers}
    for _ in range(rounds):
        ours = None
        for name, read in readers.items():
            faulthandler.dump_traceback_later(30 * len(reads), exit=True)
            began = time.perf_counter()
            got = [frame for path, indices in reads for frame in read(path, indices)]
            seconds[name].append((time.perf_counter() - began) / len(reads))
            ours = ours or got
            # The libraries round differently, and OpenCV has no setting for the colour matrix.
            if len(got) != len(ours) or max(np.abs(a.astype(int) - b).mean() for a, b in zip(got, ours)) > 4:
                raise SystemExit(f"{name} gives other frames than framepipe for {job}")
    print(f"{job}: " + ", ".join(f"{name} {1000 * statistics.median(taken):.1f} ms" for name, taken in seconds.items()), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", type=Path, help="a folder like the one that bench/make-inputs fills")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--jobs", nargs="+", default=["whole", "1", "5", "10", "open"], help="some of: %(default)s")
    asked = parser.parse_args()
    # The peers share one FFmpeg. PyAV's log callback wants the interpreter's lock, which another may hold while it waits for that thread.
    av.logging.restore_default_callback()
    whole, long, clips = asked.inputs / "hd.mp4", asked.inputs / "long.mp4", sorted((asked.inputs / "clips").iterdir())
    chance, frames = random.Random(0), len(framepipe.open(long))
    readers: dict[str, Reader] = {"framepipe": with_framepipe}
    peers = {name: partial(with_peer, library, len(framepipe.open(whole))) for name, library in PEERS.items()}
    if "whole" in asked.jobs:
        compare("hd.mp4, every frame", readers | peers, [(whole, None)], asked.rounds)
    for count, requests in (1, 6), (5, 2), (10, 1):
        places = [sorted(chance.sample(range(frames), count)) for _ in range(requests)]
        if str(count) in asked.jobs:
            compare(f"long.mp4, {count} at random places", readers | peers, [(long, indices) for indices in places], asked.rounds)
    if "open" in asked.jobs:
        modes = {f"torchcodec ({mode})": partial(first_with_torchcodec, mode) for mode in ("exact", "approximate")}
        compare("a clip's first frame", readers | modes, [(clip, [0]) for clip in clips], 3 * asked.rounds)
        compare("a clip's frame 100", readers | modes, [(clip, [100]) for clip in clips], asked.rounds)


if __name__ == "__main__":
    main()
