"""Arrays in the memory that a helper shares."""

from __future__ import annotations

import mmap
import os
import select
import threading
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


class _Block:
    """The base of an array and all its views, which is collected with the last of them."""

    def __init__(self, address: int, place: Place) -> None:
        self.__array_interface__ = {
            "version": 3,
            "data": (address, False),
            "shape": tuple(place["shape"]),
            "typestr": numpy.dtype(place["dtype"]).str,
        }


class _Forks:
    """Holds the blocks that a forked process has inherited until it ends, since the helper would write over them."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.blocks: weakref.WeakSet[_Block] = weakref.WeakSet()
        # Each key reads a pipe whose other end is kept by a child and by that child's own.
        self._inherited: dict[int, list[_Block]] = {}
        self._childs_end: int | None = None

    def before(self) -> None:
        self.lock.acquire()
        self.forget_ended()
        if held := list(self.blocks):
            own_end, self._childs_end = os.pipe()
            self._inherited[own_end] = held

    def in_parent(self) -> None:
        if self._childs_end is not None:
            os.close(self._childs_end)
        self._childs_end = None
        self.lock.release()

    def in_child(self) -> None:
        for descriptor in self._inherited:
            os.close(descriptor)
        self.lock, self.blocks, self._inherited, self._childs_end = threading.RLock(), weakref.WeakSet(), {}, None

    def forget_ended(self) -> None:
        if self._inherited:
            pipes = select.poll()
            for descriptor in self._inherited:
                pipes.register(descriptor)
            for descriptor, _ in pipes.poll(0):
                del self._inherited[descriptor]
                os.close(descriptor)


_forks = _Forks()
os.register_at_fork(before=_forks.before, after_in_parent=_forks.in_parent, after_in_child=_forks.in_child)


class Segment:
    """A file of the helper's. It stays mapped while it has arrays, even if the helper ends."""

    def __init__(self, descriptor: int) -> None:
        # In a private mapping the helper's writes show, but a forked process's do not, as with any other array.
        self._map = mmap.mmap(descriptor, 0, flags=mmap.MAP_PRIVATE)
        # Only a shared one can free the file's pages.
        self._file = mmap.mmap(descriptor, 0)
        self._address = numpy.frombuffer(self._map, numpy.uint8).ctypes.data
        self._held: dict[int, int] = {}
        # This is the process that frees the pages, once the helper has ended.
        self._owner: int | None = None

    def array(self, place: Place, give_back: Callable[[int], None]) -> Array:
        """Calls give_back with the array's block when that may be written again."""
        self._drop_own_pages(place)
        block = _Block(self._address + place["offset"], place)
        self._held[place["offset"]] = place["size"]
        weakref.finalize(block, self._release, place, give_back).atexit = False  # type: ignore[misc]
        with _forks.lock:
            _forks.blocks.add(block)
            _forks.forget_ended()
        return numpy.asarray(block)

    def take_over(self) -> None:
        """Frees all but the arrays' pages after the helper has ended, or one small array would keep them all."""
        self._owner, start = os.getpid(), 0
        for offset, size in [*sorted(self._held.copy().items()), (len(self._file), 0)]:
            if offset > start:
                self._file.madvise(mmap.MADV_REMOVE, start, offset - start)
            start = offset + size

    def _release(self, place: Place, give_back: Callable[[int], None]) -> None:
        self._drop_own_pages(place)
        del self._held[place["offset"]]
        if self._owner == os.getpid():
            self._file.madvise(mmap.MADV_REMOVE, place["offset"], place["size"])
        give_back(place["block"])

    def _drop_own_pages(self, place: Place) -> None:
        """Pages that the program has written to are its own copies. They take memory, and would hide the next frame."""
        self._map.madvise(mmap.MADV_DONTNEED, place["offset"], place["size"])
