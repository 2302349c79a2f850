"""The frames of a config's run."""

from __future__ import annotations

import os
import threading
import warnings
import weakref
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timezone
from typing import Any, Literal

from ._errors import Error, VideoWarning
from ._helper import Crashed, Helper, Reply
from ._memory import Array
from ._video import Option, _as_texts

Location = str | os.PathLike[str]


@dataclass(frozen=True, eq=False)
class Frame:
    """What a framesink whose location is "-" was given."""

    data: Array = field(repr=False)
    """Shaped as one frame of a .npy file. An encoded frame, or pixels that make no array, such as YUV, are a flat array of bytes."""
    name: str
    source: str
    """The input's path, or its URL without secrets."""
    index: int
    time: float
    """Seconds since frame 0."""
    clip: int | None
    captured: datetime | None
    """When a live input gave the frame, in UTC."""
    labels: dict[str, Any]
    """The columns of the input's row in a table."""
    pipeline: str
    sink: str
    width: int
    height: int
    format: str
    """A pixel format, such as "RGB" or "I420", or a media type, such as "image/jpeg"."""
    record: dict[str, Any] = field(repr=False)
    """All that a line of the manifest says of the frame itself, under the same keys."""


def run(
    config: Location,
    inputs: Location | Iterable[Location] | None = None,
    *,
    vars: Mapping[str, Option | Location] | None = None,
    sets: Mapping[str, Option | Location] | None = None,
    output: Location | None = None,
    backend: Literal["auto", "gpu", "cpu"] | None = None,
    jobs: int = 1,
    force: bool = False,
    stall_timeout: float | None = 60,
    on_error: Literal["raise", "skip"] = "raise",
) -> Run:
    """Starts a config as 'pipeline run' does, and returns an iterator over the frames of each framesink whose location is "-".

    The inputs replace the config's: files, folders, globs, URLs, @lists and @tables. The keys of sets are
    [PIPELINE/]STAGE.PROPERTY. With jobs above 1, so many files play at once, and their frames are mixed.
    Files wait for the loop, and cameras drop frames. An input that fails raises Error, or with "skip" gives a VideoWarning.
    """
    listed = [] if inputs is None else [inputs] if isinstance(inputs, str | bytes | os.PathLike) else list(inputs)
    if inputs is not None and not listed:
        raise ValueError("inputs is empty; name some, or pass None for the config's own")
    if not isinstance(jobs, int) or jobs < 1:
        raise ValueError(f"jobs must be a whole number from 1, not {jobs!r}")
    if stall_timeout is not None and not 0 < stall_timeout < 1e9:
        raise ValueError(f"stall_timeout must be seconds above 0, or None, not {stall_timeout}")
    if on_error not in ("raise", "skip"):
        raise ValueError(f'on_error must be "raise" or "skip", not {on_error!r}')
    request = {
        "config": os.fsdecode(config),
        "inputs": [os.fsdecode(location) for location in listed],
        "vars": _assignments("vars", vars) + _assignments("output", {"output": output}),
        "sets": _assignments("sets", sets),
        "backend": backend,
        "jobs": jobs,
        "force": bool(force),
        "stall": round((stall_timeout or 0) * 1e9),
    }
    return Run(request, skips=on_error == "skip")


def _assignments(option: str, values: Mapping[str, Option | Location] | None) -> list[str]:
    if not isinstance(values, Mapping | None):
        raise TypeError(f"{option} is a dict of names and values, not {type(values).__name__}")
    plain = {name: os.fspath(value) if isinstance(value, os.PathLike) else value for name, value in (values or {}).items()}
    return [f"{name}={text}" for name, text in _as_texts(plain).items()]


class Run(Iterator[Frame]):
    """A running config, which framepipe.run makes. It stops when it is closed or dropped, and when it raises."""

    def __init__(self, request: Mapping[str, object], *, skips: bool) -> None:
        self._skips = skips
        self._asking = threading.Lock()
        self._helper = Helper()
        self._finish = weakref.finalize(self, self._helper.finish)
        try:
            self._ask({"action": "run", "run": request})
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        """Stops the run as Ctrl-C stops 'pipeline run', and waits for that. Any thread may call it. The frames stay valid."""
        self._finish()

    def __enter__(self) -> Run:  # noqa: PYI034 (Self needs Python 3.11)
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __next__(self) -> Frame:
        try:
            return self._next_frame()
        except BaseException as error:
            # Whatever a closed helper has caused is only the end of the frames.
            if isinstance(error, Exception) and not self._finish.alive:
                raise StopIteration from None
            self.close()
            raise

    def _next_frame(self) -> Frame:
        if self._helper.is_closed:
            raise Error("a run cannot go on in a forked process; begin a new one")
        while (reply := self._ask({"action": "receive"})).array is None:
            if reply.failure and not self._skips:
                raise Error(reply.failure)
            if not reply.failure and not reply.warnings:
                raise StopIteration
            for text in reply.warnings or [reply.failure]:
                warnings.warn(text, VideoWarning, stacklevel=3)
        about, record = reply.frame, reply.frame["record"]
        return Frame(
            data=reply.array,
            name=about["name"],
            source=about["source"],
            index=record["frame"],
            time=float(record["time"]),
            clip=record.get("clip"),
            captured=datetime.fromtimestamp(about["captured"] / 1e6, timezone.utc) if "captured" in about else None,
            labels=about.get("labels", {}),
            pipeline=about["pipeline"],
            sink=record["sink"],
            width=record["width"],
            height=record["height"],
            format=about["format"],
            record=record,
        )

    def _ask(self, request: Mapping[str, object]) -> Reply:
        try:
            with self._asking:
                # There is no timeout, since a camera may be away for long, and the helper watches the files itself.
                self._helper.send(request, None)
                reply = self._helper.receive()
        except Crashed as crash:
            raise Error(str(crash)) from crash
        if reply.error:
            raise (ValueError if reply.mistake else Error)(reply.error)
        return reply
