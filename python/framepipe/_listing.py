"""The runner's inputs with their labels, in memory that other processes share. internal/helper/list.go lists them."""

from __future__ import annotations

import ctypes
import json
import math
import mmap
import os
import struct
import warnings
import weakref
from base64 import b64encode
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from multiprocessing import context, reduction
from typing import Any, NamedTuple

import numpy

from . import _helper
from ._errors import Error, VideoWarning
from ._memory import Array
from ._video import _URL

Entry = str | os.PathLike[str] | Mapping[str, Any]
_OFFSETS = struct.Struct("=qq")
_MFD_CLOEXEC = 1


def memory_file(size: int) -> int:
    """Returns the descriptor of a file of zeros that is only in memory, and needs no room in /dev/shm."""
    # conda's Python has no os.memfd_create.
    descriptor: int = _helper.libc.memfd_create(b"framepipe dataset", _MFD_CLOEXEC)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    os.ftruncate(descriptor, size)
    return descriptor


class Shared:
    """Bytes that child processes share, however they are started. A pickle or a copy has its own."""

    def __init__(self, content: bytes | Array) -> None:
        self._map(memory_file(len(content)))
        self.bytes[:] = memoryview(content)  # type: ignore[arg-type]

    def _map(self, descriptor: int) -> None:
        self._descriptor = descriptor
        weakref.finalize(self, os.close, descriptor).atexit = False  # type: ignore[misc]
        self.bytes = mmap.mmap(descriptor, 0)

    def __getstate__(self) -> Any:
        return reduction.DupFd(self._descriptor) if context.get_spawning_popen() else self.bytes[:]

    def __setstate__(self, state: Any) -> None:
        if isinstance(state, bytes):
            Shared.__init__(self, state)
        else:
            self._map(state.detach())
            os.set_inheritable(self._descriptor, False)


@dataclass(frozen=True)
class Column:
    """A label, with the one type that all its cells have."""

    name: str
    type: str
    length: int
    empty: int

    def value(self, cell: str) -> Any:
        if self.type == "text":
            return cell
        if not cell:
            return numpy.full(self.length or (), math.nan, self.type)[()]
        # Outside a list, a comma is a decimal one.
        value = json.loads(cell.lower() if self.length else cell.lower().replace(",", "."))
        return numpy.array(value, self.type)[()] if self.length or self.type.startswith("float") else value


class Row(NamedTuple):
    location: str
    name: str
    start: str
    end: str
    failure: str
    cells: list[str]


def _plain(value: Any) -> Any:
    """Returns what JSON has for a path, a NumPy value or a missing number."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, float) and math.isnan(value):
        return None
    return os.fsdecode(value) if isinstance(value, os.PathLike) else value


def _entry(given: Entry) -> dict[str, object]:
    if isinstance(given, Mapping):
        values = [json.dumps(_plain(value), separators=(",", ":"), ensure_ascii=False, default=_plain) for value in given.values()]
        return {"columns": [str(name) for name in given], "values": values}
    if not isinstance(given, str | os.PathLike):
        raise TypeError(f"an input is a path, a URL or a row such as {{'path': 'a.mp4', 'label': 'cat'}}, not {type(given).__name__}")
    return {"location": b64encode(os.fsencode(given)).decode()}


class Listing:
    """It has no Python object for a row, since a forked process copies each object that it looks at."""

    def __init__(self, inputs: Entry | Iterable[Entry], options: Mapping[str, str]) -> None:
        """The options are those that the inputs will be read with."""
        entries = [inputs] if isinstance(inputs, str | os.PathLike | Mapping) else inputs
        request = {
            "action": "list",
            "entries": [_entry(entry) for entry in entries],
            "properties": [{"name": name, "text": text} for name, text in options.items()],
        }
        self._folder = os.getcwd()
        # A new helper has the present folder and environment, and ending it frees what a long list took.
        with _helper.borrow(new=True) as helper:
            try:
                helper.send(request, None)
                reply = helper.receive()
            except _helper.Crashed as failure:
                raise Error(f"listing the inputs: {failure}") from failure
            finally:
                helper.close()
        if reply.error:
            raise (ValueError if reply.mistake else Error)(reply.error)
        if reply.array is None or not reply.count:
            raise ValueError("there are no inputs")
        for text in reply.warnings:
            warnings.warn(text, VideoWarning, stacklevel=3)
        self._rows, self._count = Shared(reply.array), reply.count
        self.failure: str = reply.listing["failure"]
        self.cores: int = reply.listing["cores"]
        # These are the different cells of the label column.
        self.labels: list[str] = sorted(value for column in reply.listing["columns"] for value in column.pop("values", ()))
        self.columns = [Column(**column) for column in reply.listing["columns"]]

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: int) -> Row:
        first, end = _OFFSETS.unpack_from(self._rows.bytes, 8 * index)
        written, _, texts = self._rows.bytes[first:end].partition(b"\0")
        location = os.fsdecode(written)
        name, start, stop, failure, *cells = json.loads(texts)
        cells += [""] * (len(self.columns) - len(cells))
        return Row(location if _URL.match(location) else os.path.join(self._folder, location), name, start, stop, failure, cells)
