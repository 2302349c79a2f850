"""A video as a sequence of frames."""

from __future__ import annotations

import contextlib
import copy
import itertools
import operator
import os
import re
import warnings
import weakref
from base64 import b64encode
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import Any, BinaryIO, SupportsIndex
from urllib.parse import unquote, urlsplit

import numpy
from numpy.typing import NDArray

from . import _cuda, _helper
from ._errors import Error, MissingFile, VideoWarning
from ._helper import Helper, Reply
from ._memory import Array

Source = str | os.PathLike[str] | bytes | bytearray | memoryview | BinaryIO
Option = bool | int | float | str | Fraction | Iterable[int | float | str | Fraction] | None

# An iteration has this many frames on their way while the program works on one.
_FRAMES_AHEAD = 3
_URL = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]*://")
_numbers = itertools.count()


@dataclass(frozen=True, eq=False)
class Frames:
    """Frames along the first axis of data, with the index of each, and its time in seconds since frame 0.

    If frameselect chose them, measures has the brightness, sharpness, change and shot of each.
    """

    data: Array
    indices: NDArray[numpy.int64]
    times: NDArray[numpy.float64]
    measures: list[dict[str, float]] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.indices)


def open(source: Source, *, stall_timeout: float | None = 60, **options: Option) -> Video:
    """Opens a path, a URL, a video's bytes, or a binary file, which is read whole.

    The options are colorconv's properties, and those of nvdecsrc that choose no frames, with _ for -.
    With device="cuda" or one such as "cuda:1", frames stay in GPU memory, and each array is a CudaArray.
    A decoder that makes no progress for stall_timeout seconds is stopped.
    """
    return Video(source, stall_timeout=stall_timeout, **options)


def _as_text(value: object) -> str:
    """Spells a value as a config does."""
    if isinstance(value, type):
        return value.__name__  # as for dtype=numpy.float32
    if hasattr(value, "tolist"):
        value = value.tolist()
    if type(value).__module__ == "torch" and type(value).__name__ == "dtype":
        return str(value).removeprefix("torch.")
    if isinstance(value, Iterable) and not isinstance(value, str):
        return ",".join(map(_as_text, value)) or "[]"
    return str(value)


def _as_texts(options: Mapping[str, Option]) -> dict[str, str]:
    texts = {name: _as_text(value) for name, value in options.items() if value is not None}
    if texts.get("device") == "cuda":
        texts["device"] = _cuda.current_device()
    return texts


def _without_secrets(url: str) -> str:
    """Names a URL until a helper has done so. A stray @ may follow a part of a password."""
    plain = re.fullmatch(r"(https?://|s3://)(?:[^/?#]*@)?([^?#@]*)(?:[?#][^@]*)?", url)
    return plain[1] + plain[2] if plain else "the URL"


class Video:
    """The frames of a video, as arrays of shape (H, W, 3) or (N, H, W, 3). framepipe.open makes one.

    It holds only what it was opened with, so threads can share it, and it can be forked and pickled.
    """

    def __init__(self, source: Source, *, stall_timeout: float | None = 60, **options: Option) -> None:
        if stall_timeout is not None and not 0 < stall_timeout < 1e9:
            raise ValueError(f"stall_timeout must be seconds above 0, or None, not {stall_timeout}")
        self._timeout = stall_timeout
        self._options = _as_texts(options)
        if (certificate := self._options.get("tls_certificate", "any")) != "any":
            self._options["tls_certificate"] = os.path.abspath(certificate)
        self._location, self._data = "", b""
        self._version: tuple[int, int] | None = None
        self._server_version = ""
        self._length: int | None = None
        self._info: dict[str, Any] | None = None
        self._closed = False
        if isinstance(source, str | os.PathLike):
            self._locate(os.fsdecode(source))
        else:
            self._load(source)
        self._take_number()
        self._ask("open")

    def _locate(self, location: str) -> None:
        if location.startswith("file://"):
            location = unquote(urlsplit(location).path)
        if _URL.match(location):
            self._location, self.name = location, _without_secrets(location)
        else:
            self._location, self.name = str(Path(location).absolute()), location
            self._version = self._present_version()

    def _load(self, source: bytes | bytearray | memoryview | BinaryIO) -> None:
        name = getattr(source, "name", None)
        self.name = name if isinstance(name, str) else "<bytes>"
        self._options.setdefault("input_name", Path(self.name).stem)
        if not isinstance(source, bytes | bytearray | memoryview):
            if not hasattr(source, "read"):
                raise TypeError(f"a video is a path, a URL, bytes or a binary file, not {type(source).__name__}")
            if hasattr(source, "seekable") and source.seekable():
                source.seek(0)
            source = source.read()
        self._data = bytes(source)

    def _present_version(self) -> tuple[int, int]:
        try:
            status = os.stat(self._location)
        except OSError as error:
            raise (MissingFile if isinstance(error, FileNotFoundError) else Error)(f"{self.name}: {error.strerror}") from error
        return status.st_size, status.st_mtime_ns

    def _take_number(self) -> None:
        self._number = next(_numbers)
        weakref.finalize(self, _helper.close_video, self._number).atexit = False  # type: ignore[misc]

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._take_number()

    def __repr__(self) -> str:
        return f"<framepipe.Video {self.name!r}>"

    def __enter__(self) -> Video:  # noqa: PYI034 (Self needs Python 3.11)
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Frees the file and the decoder, as dropping the video does. Its arrays stay valid."""
        self._closed, self._data = True, b""
        _helper.close_video(self._number)

    def __len__(self) -> int:
        """The true count, whatever the header claims. In a damaged MP4 file it includes the frames that cannot be decoded."""
        if self._length is None:
            self._length = self._ask("count").count
        return self._length

    @property
    def info(self) -> dict[str, Any]:
        """The fields that 'pipeline probe --json' gives for this stream. They describe the file, before any conversion."""
        if self._info is None:
            self._info = self._ask("info").info
        return copy.deepcopy(self._info)

    def __getitem__(self, key: SupportsIndex | slice | Iterable[SupportsIndex]) -> Array:
        """One frame, or several in the order given, with repeats kept. Those are planned as one read."""
        if isinstance(key, slice):
            return self._at_indices(range(len(self))[key])
        listed = key.tolist() if hasattr(key, "tolist") else key
        if isinstance(listed, Iterable) and not isinstance(listed, tuple):
            return self._at_indices(listed)
        # In NumPy a tuple indexes several axes, so it is not taken for a list of frames.
        one: Array = self._at_indices([listed])[0]  # type: ignore[list-item]
        return one

    def _at_indices(self, given: Iterable[SupportsIndex]) -> Array:
        indices = [self._from_start(index) for index in given]
        try:
            return self._read(indices=indices).data
        except Error as error:
            # Counting may read the whole file, so it waits until something has gone wrong.
            if not error.__cause__ and max(indices, default=-1) >= len(self):
                raise self._out_of_range(max(indices)) from None
            raise

    def _from_start(self, given: SupportsIndex) -> int:
        if isinstance(given, bool) or not hasattr(given, "__index__"):
            raise TypeError(f"a video takes an integer, a slice or a list of integers, not {type(given).__name__}")
        index = operator.index(given)
        if index >= 1 << 62 or index < 0 and index < -len(self):
            raise self._out_of_range(index)
        return index + len(self) if index < 0 else index

    def _out_of_range(self, index: int) -> IndexError:
        return IndexError(f"{self.name}: there is no frame {index}; the video has {len(self)}")

    def at(self, times: float | Iterable[float], tolerance: float | None = None) -> Frames:
        """The frame on screen at each time, in the order given.

        With a tolerance it is the nearest frame, and an error if none lies within so many seconds.
        """
        return self._read({"times": times, "tolerance": tolerance}, in_order=True)

    def sample(self, **sampler: Option) -> Frames:
        """The frames that nvdecsrc chooses with these properties, such as fps=1 or count=8. colorconv's can be changed too.

        frameselect's, such as per="shot" or drop=["black", "duplicates"], then choose among those frames.
        """
        # To the element 0 means not set, and so every frame.
        if zeros := [name for name in ("count", "every", "max_frames", "clip_length") if sampler.get(name) == 0]:
            raise ValueError(f"{self.name}: {zeros[0]} must be at least 1")
        return self._read(sampler)

    def _read(self, options: Mapping[str, Option] | None = None, **fields: object) -> Frames:
        reply = self._ask("read", properties=self._properties(options or {}), **fields)
        assert reply.array is not None
        return Frames(reply.array, numpy.array(reply.indices, numpy.int64), numpy.array(reply.times, numpy.float64), reply.measures)

    def __iter__(self) -> Iterator[Array]:
        """Every frame in turn. A helper is kept for it, and decodes a few frames ahead."""
        with self._naming_failures(), contextlib.ExitStack() as held:
            helper, _ = self._ask_and_keep(held, "select", {"properties": self._properties({})})
            step = {"action": "next", "video": self._number}
            try:
                while True:
                    while helper.unanswered < _FRAMES_AHEAD:
                        helper.send(step, self._timeout)
                    if (frames := self._checked(helper.receive()).array) is None:
                        return
                    yield frames[0]
                    del frames
                    self._check_open()
                    if helper.is_closed:
                        raise Error(f"{self.name}: an iteration cannot go on in a forked process; begin a new one")
            finally:
                # The helper can be used again once the frames on their way have come.
                with contextlib.suppress(OSError, _helper.Crashed, _helper.Stalled):
                    helper.skip_replies()

    def _properties(self, options: Mapping[str, Option]) -> list[dict[str, str]]:
        return [{"name": name, "text": text} for name, text in (self._options | _as_texts(options)).items()]

    def _check_open(self) -> None:
        if self._closed:
            raise ValueError(f"{self.name}: the video is closed")

    @contextlib.contextmanager
    def _naming_failures(self) -> Iterator[None]:
        try:
            yield
        except (_helper.Crashed, _helper.Stalled) as failure:
            raise Error(f"{self.name}: {failure}") from failure

    def _ask(self, action: str, **fields: object) -> Reply:
        with self._naming_failures(), contextlib.ExitStack() as held:
            return self._ask_and_keep(held, action, fields)[1]

    def _ask_and_keep(self, held: contextlib.ExitStack, action: str, fields: Mapping[str, object]) -> tuple[Helper, Reply]:
        """Returns the helper that has answered, which stays borrowed until the stack is closed."""
        self._check_open()
        # The credentials and the proxy for a URL come from the environment, and so do the GPUs' numbers.
        current = action == "open" and self._version is None and not self._data or self._options.get("device", "").startswith("cuda")
        helper = held.enter_context(_helper.borrow(current=current))
        try:
            return helper, self._ask_helper(helper, action, fields)
        except _helper.Crashed:
            if helper.is_new:
                raise
        # It may have been killed while idle, or have crashed while it decoded ahead in another video.
        helper = held.enter_context(_helper.borrow(new=True))
        return helper, self._ask_helper(helper, action, fields)

    def _ask_helper(self, helper: Helper, action: str, fields: Mapping[str, object]) -> Reply:
        if action == "open":
            return self._open_in(helper)
        # A helper may open the path again at any time.
        self._check_unchanged()
        request = {"action": action, "video": self._number, **fields}
        helper.send(request, self._timeout)
        if (reply := helper.receive()).not_open:
            self._check_open()
            self._open_in(helper)
            helper.send(request, self._timeout)
            reply = helper.receive()
        return self._checked(reply)

    def _check_unchanged(self) -> None:
        if self._version and self._version != self._present_version():
            raise self._changed()

    def _changed(self) -> Error:
        return Error(f"{self.name}: the file has changed since it was opened")

    def _open_in(self, helper: Helper) -> Reply:
        request = {
            "action": "open",
            "video": self._number,
            "location": b64encode(os.fsencode(self._location)).decode(),
            "data_size": len(self._data),
            "properties": self._properties({}),
        }
        helper.send(request, self._timeout, self._data)
        reply = helper.receive()
        if _URL.match(self._location):
            self.name, self._server_version = reply.source, self._server_version or reply.version
            if reply.version and reply.version != self._server_version:
                _helper.close_video(self._number)
                self._take_number()  # That helper may be asked again before it has closed the new file.
                raise self._changed()
        return self._checked(reply)

    def _checked(self, reply: Reply) -> Reply:
        for text in reply.warnings:
            warnings.warn(f"{self.name}: {text}", VideoWarning, stacklevel=1)
        if reply.error:
            raise (ValueError if reply.mistake else Error)(f"{self.name}: {reply.error}")
        return reply
