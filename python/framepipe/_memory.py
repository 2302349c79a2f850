"""Arrays in the memory that a helper shares."""

from __future__ import annotations

import mmap
import os
import weakref
from collections.abc import Callable
from typing import Any, TypedDict

import numpy
from numpy.typing import NDArray

Array = NDArray[Any]


class OnGPU(TypedDict):
    """The GPU that has a segment, and the bytes to map."""

    ordinal: int
    size: int


class _Optional(TypedDict, total=False):
    gpu: OnGPU


class Place(_Optional):
    """Where a helper has put an array."""

    block: int
    segment: int
    offset: int
    size: int
    shape: list[int]
    dtype: str


_forks = 0


def _count_fork() -> None:
    global _forks
    _forks += 1


# Another thread can make an array between the two calls.
os.register_at_fork(before=_count_fork, after_in_parent=_count_fork)


class _Block:
    """The base of an array and all its views, which is collected with the last of them."""

    def __init__(self, address: int, place: Place) -> None:
        self.__array_interface__ = {
            "version": 3,
            "data": (address, False),
            "shape": tuple(place["shape"]),
            "typestr": numpy.dtype(place["dtype"]).str,
        }


class Segment:
    """A file of the helper's. It stays mapped while it has arrays, even if the helper ends."""

    def __init__(self, descriptor: int) -> None:
        # In a private mapping the helper's writes show, but a forked process's do not, as with any other array.
        self._map = mmap.mmap(descriptor, 0, flags=mmap.MAP_PRIVATE)
        self._address = numpy.frombuffer(self._map, numpy.uint8).ctypes.data

    def array(self, place: Place, give_back: Callable[[int, bool], None]) -> Array:
        """Calls give_back when the array is gone, with its block and whether that may be written again."""
        self._drop_own_pages(place)
        block = _Block(self._address + place["offset"], place)
        weakref.finalize(block, self._release, place, give_back, _forks).atexit = False  # type: ignore[misc]
        return numpy.asarray(block)

    def _release(self, place: Place, give_back: Callable[[int, bool], None], forks: int) -> None:
        self._drop_own_pages(place)
        give_back(place["block"], forks == _forks)

    def _drop_own_pages(self, place: Place) -> None:
        """Pages that the program has written to are its own copies. They take memory, and would hide the next frame."""
        self._map.madvise(mmap.MADV_DONTNEED, place["offset"], place["size"])
