"""The processes that decode. internal/helper/protocol.go describes their messages."""

from __future__ import annotations

import atexit
import contextlib
import ctypes
import json
import os
import shutil
import signal
import socket
import struct
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ._cuda import CudaSegment
from ._errors import Error
from ._memory import Array, Segment

PROTOCOL = "1"
_CLOSE_VIDEO, _REUSE_BLOCK = range(2)
_LENGTH, _NOTE, _DESCRIPTOR = struct.Struct("<I"), struct.Struct("<qq"), struct.Struct("i")
# A helper that has been idle for this many seconds is ended when another one is used.
_SPARE_SECONDS = 30
_PR_SET_TIMERSLACK, _PR_GET_TIMERSLACK = 29, 30
libc = ctypes.CDLL(None, use_errno=True)


class Crashed(Exception):
    """The helper has ended."""


class Stalled(Exception):
    """The helper has made no progress in time."""


@dataclass
class Reply:
    not_open: bool = False
    error: str = ""
    mistake: bool = False
    warnings: list[str] = field(default_factory=list)
    source: str = ""
    version: str = ""
    count: int = 0
    info: dict[str, Any] = field(default_factory=dict)
    listing: dict[str, Any] = field(default_factory=dict)
    array: Array | None = None
    indices: list[int] = field(default_factory=list)
    times: list[float] = field(default_factory=list)
    measures: list[dict[str, float]] = field(default_factory=list)
    frame: dict[str, Any] = field(default_factory=dict)
    failure: str = ""


def program() -> str:
    """Returns the path of the bundled pipeline program, or else of the one on the PATH."""
    bundled = Path(__file__).parent / "_bundle" / "bin" / "pipeline"
    found = str(bundled) if bundled.exists() else shutil.which("pipeline")
    if found is None:
        raise Error("the pipeline program is not on the PATH; install it, or the wheel of framepipe, which includes it")
    return found


@contextlib.contextmanager
def _slack_timers() -> Iterator[None]:
    """Lets a process that this thread starts inherit the timer slack of the runner's worker. See slackenTimers in internal/batch/worker."""
    before = libc.prctl(_PR_GET_TIMERSLACK)
    if not os.path.exists("/dev/nvidiactl"):
        libc.prctl(_PR_SET_TIMERSLACK, ctypes.c_ulong(1_000_000))
    try:
        yield
    finally:
        libc.prctl(_PR_SET_TIMERSLACK, ctypes.c_ulong(before))


class Helper:
    """One process, for one thread at a time."""

    def __init__(self) -> None:
        self._program = program()
        # A process that is forked in the middle of this would keep descriptors that it does not know of.
        with _starting:
            self._requests, requests = socket.socketpair()
            self._notes, notes = socket.socketpair(type=socket.SOCK_SEQPACKET)
            self._log = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
            with requests, notes, _slack_timers():
                # In a session of its own, it does not get the terminal's Ctrl-C.
                self._process = subprocess.Popen(
                    [self._program, "python-helper", PROTOCOL, str(requests.fileno()), str(notes.fileno())],
                    pass_fds=[requests.fileno(), notes.fileno()],
                    env={"GOTRACEBACK": "none", **os.environ},
                    stdin=subprocess.DEVNULL,
                    stdout=self._log,
                    stderr=self._log,
                    start_new_session=True,
                )
            _all.append(self)
        self._notes.settimeout(1)
        self._segments: dict[int, Segment | CudaSegment] = {}
        self.environment = dict(os.environ)
        self.unanswered = 0
        self._interrupted = False
        self.is_new = True
        self.idle_since = 0.0

    @property
    def is_closed(self) -> bool:
        return self._log.closed

    def send(self, request: Mapping[str, object], timeout: float | None, data: bytes = b"") -> None:
        """The timeout is the seconds for which the helper may make no progress, here and in receive."""
        text = json.dumps(request).encode()
        with self._talking():
            self.unanswered += 1
            self._requests.settimeout(timeout)
            self._requests.sendall(_LENGTH.pack(len(text)) + text, socket.MSG_NOSIGNAL)
            if data:
                self._requests.sendall(data, socket.MSG_NOSIGNAL)

    def receive(self) -> Reply:
        """Waits for the reply to the oldest request that has had none."""
        descriptors: list[int] = []
        try:
            with self._talking():
                while "working" in (fields := self._read_message(descriptors)):
                    pass
                if place := fields.get("array"):
                    if descriptors:
                        self._segments[place["segment"]] = CudaSegment(descriptors[0], place["gpu"]) if "gpu" in place else Segment(descriptors[0])
                    fields["array"] = self._segments[place["segment"]].array(place, self._give_back)
                kept = fields.pop("segments")
                self._segments = {number: segment for number, segment in self._segments.items() if number in kept}
                self.unanswered -= 1
        finally:
            for descriptor in descriptors:
                os.close(descriptor)
        return Reply(**fields)

    def _give_back(self, block: int) -> None:
        self.note(_REUSE_BLOCK, block)

    def skip_replies(self) -> None:
        """Takes the replies that are still due, unless one was left half read. Starting another helper is quicker than a long wait."""
        while self.unanswered and not self._interrupted and not self.is_closed:
            self._requests.settimeout(1)
            self.receive()

    def _read_message(self, descriptors: list[int]) -> dict[str, Any]:
        (length,) = _LENGTH.unpack(self._read(_LENGTH.size, descriptors))
        fields: dict[str, Any] = json.loads(self._read(length, descriptors))
        return fields

    def _read(self, size: int, descriptors: list[int]) -> bytes:
        data = b""
        while len(data) < size:
            part, extras, flags, _ = self._requests.recvmsg(size - len(data), socket.CMSG_LEN(_DESCRIPTOR.size), socket.MSG_CMSG_CLOEXEC)
            descriptors += [number for _, _, rights in extras for (number,) in _DESCRIPTOR.iter_unpack(rights)]
            if flags & socket.MSG_CTRUNC:
                raise Error("this process has too many open files to receive frames")
            if not part:
                raise ConnectionResetError
            data += part
        return data

    @contextlib.contextmanager
    def _talking(self) -> Iterator[None]:
        try:
            self._interrupted = True
            yield
            self._interrupted = False
        except TimeoutError as error:
            # A signal handler may raise the same exception.
            if error.args != ("timed out",):
                raise
            raise Stalled(f"the decoder made no progress for {self._requests.gettimeout():g} s, and was stopped") from error
        except ConnectionError as error:
            raise Crashed(self._last_words()) from error

    def _last_words(self) -> str:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(1)
        status = self._process.returncode or 0
        lines = os.pread(self._log.fileno(), 1000, 0).decode(errors="replace").strip().splitlines()
        cause = lines[0] if lines else signal.strsignal(-status) if status < 0 else f"exit status {status}"
        return f"the decoder, {self._program}, ended: {cause}"

    def note(self, kind: int, number: int) -> None:
        """Takes no lock, since finalizers call it. A helper that is gone needs no notes."""
        with contextlib.suppress(OSError):
            self._notes.send(_NOTE.pack(kind, number), socket.MSG_NOSIGNAL)

    def finish(self) -> None:
        """Lets the process finish a run's files, for which it takes at most 3 s, and then closes it."""
        try:
            with contextlib.suppress(OSError, subprocess.TimeoutExpired):
                self._notes.shutdown(socket.SHUT_WR)
                self._process.wait(5)
        finally:
            self.close()

    def close(self) -> None:
        if not self.is_closed:
            self._process.kill()
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(1)
            for segment in self._segments.values():
                if isinstance(segment, Segment):
                    segment.take_over()
            self.disown()

    def disown(self) -> None:
        """Lets go of the process without ending it."""
        self._requests.close()
        self._notes.close()
        self._log.close()
        self._segments = {}
        if self._process.returncode is None:
            self._process.returncode = 0  # Popen would warn that it is still running.
        _all.remove(self)


_starting = threading.RLock()
# These lists change only by single calls, which are atomic. The latest to become idle is last.
_all: list[Helper] = []
_idle: list[Helper] = []


@contextlib.contextmanager
def borrow(*, new: bool = False, current: bool = False) -> Iterator[Helper]:
    """Lends an idle helper, or starts one. One that is current has this process's present environment."""
    helper = None
    with contextlib.suppress(IndexError):
        helper = None if new else _idle.pop()
        while time.monotonic() - _idle[0].idle_since > _SPARE_SECONDS:
            _idle.pop(0).close()
    if helper and current and helper.environment != os.environ:
        helper.close()
    if not helper or helper.is_closed:
        helper = Helper()
    try:
        yield helper
    finally:
        # After Ctrl-C or a timeout, it may be anywhere in a request.
        if helper.unanswered or helper.is_closed:
            helper.close()
        else:
            helper.is_new, helper.idle_since = False, time.monotonic()
            _idle.append(helper)


def close_video(number: int) -> None:
    for helper in _all.copy():
        helper.note(_CLOSE_VIDEO, number)


def _leave_to_parent() -> None:
    global _starting
    _starting = threading.RLock()
    _idle.clear()
    for helper in _all.copy():
        helper.disown()


@atexit.register
def _close_idle() -> None:
    while _idle:
        _idle.pop().close()


os.register_at_fork(before=lambda: _starting.acquire(), after_in_parent=lambda: _starting.release(), after_in_child=_leave_to_parent)
