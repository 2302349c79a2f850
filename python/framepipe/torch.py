"""Clips for PyTorch's DataLoader."""

from __future__ import annotations

import contextlib
import fcntl
import operator
import os
import random
import struct
import warnings
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import Any, BinaryIO, Literal

import numpy
import torch
from torch.utils.data import Dataset, default_collate, get_worker_info
from torch.utils.data._utils.collate import default_collate_fn_map

from ._errors import Error, VideoWarning
from ._listing import Entry, Listing, Row, Shared, memory_file
from ._video import Option, Video, _as_texts

__all__ = ["NO_LABEL", "ClipDataset"]

NO_LABEL = -100
"""The label of an input that has none. PyTorch's cross_entropy ignores it."""

# When so many others fail in place of one input, the trouble is not in the files.
_SUBSTITUTES = 100
_EPOCH = struct.Struct("=q")
_OWN_KEYS = ("frames", "name", "indices")
# A worker has two batches on their way by default, and the program holds one or two more.
_KEPT_BATCHES = 4
_batch_files: list[int] = []


class ClipDataset(Dataset[dict[str, Any]]):
    """A clip from each input, as a dict of "frames" (T, 3, H, W), "name", "indices" and the row's labels.

    The choice of frames, the crop and the flip depend only on the seed, the epoch and the input's name.

    Args:
        inputs: A file, URL, folder, glob, list file, table or dict of a row's cells, or several of these.
        length: The frames in a clip. A video that is too short repeats its last frame.
        stride: The step between them. "spread" takes one from each of length equal parts of the video.
        fps: In place of a stride, the frames to a second of the video.
        position: Whether a clip lies at a "random" place or at the "center", as for validation.
        clips: Takes a clip from each of so many equal parts of the video. "frames" is then (clips, T, 3, H, W).
        size: The frames' side, or their height and width. None leaves the size to the options.
        crop: "center" and "random" take the largest part of that shape, or resize to short_side first if that is given.
            "random-resized" takes a share of the area within scale, whose aspect is within ratio.
        flip: The chance that left and right are swapped.
        classes: The names to number "label" by, such as those of the training set. By default they are the sorted class folders
            or texts of the label column. A column of numbers has no classes, and keeps its values.
        skip_errors: Gives another input's item for one that cannot be read, with a warning, and adds it to skipped.
        options: Those of framepipe.open, such as dtype, mean, std and stall_timeout, and nvdecsrc's start, end and short.
    """

    def __init__(
        self,
        inputs: Entry | Iterable[Entry],
        length: int = 16,
        stride: int | Literal["spread"] | None = None,
        size: int | tuple[int, int] | None = 224,
        *,
        fps: float | str | Fraction | None = None,
        position: Literal["random", "center"] = "random",
        clips: int | None = None,
        crop: Literal["center", "random", "random-resized"] = "center",
        scale: tuple[float, float] = (0.08, 1.0),
        ratio: tuple[float, float] = (3 / 4, 4 / 3),
        flip: float = 0.0,
        seed: int = 0,
        classes: Sequence[str] | None = None,
        skip_errors: bool = False,
        stall_timeout: float | None = 60,
        **options: Option,
    ) -> None:
        _require(position in ("random", "center"), f"position is 'random' or 'center', not {position!r}")
        _require(0 <= flip <= 1, f"flip is a chance from 0 to 1, not {flip}")
        _require(stall_timeout is None or stall_timeout > 0, f"stall_timeout must be seconds above 0, or None, not {stall_timeout}")
        self._is_random, self._flip, self._seed = position == "random", flip, operator.index(seed)
        self._skips, self._timeout = skip_errors, stall_timeout
        self._shape = (length,) if clips is None else (clips, length)
        given = _as_texts(options)
        self._augment, picture = _geometry(size, crop, scale, ratio, given)
        sampler = _sampler(length, stride, fps, clips)
        taken = sorted(given.keys() & {*sampler, *picture, "input_name", "max_frames"})
        _require(not taken, f"the dataset sets {' and '.join(taken)} itself")
        self._sampler = {"short": "repeat"} | _as_texts(sampler) | {name: given.pop(name) for name in ("start", "end", "short") if name in given}
        self._options = {"format": "RGBP"} | _as_texts(picture) | given

        self._rows = Listing(inputs, self._options | self._sampler)
        if self._rows.failure and not skip_errors:
            raise Error(self._rows.failure)
        self.classes = self._find_classes(classes)
        self.class_to_idx = {name: number for number, name in enumerate(self.classes)}
        # The epoch, and then a byte for each input that says whether it was skipped. Workers need no lock to set those.
        self._state = Shared(bytes(_EPOCH.size + len(self._rows)))

    def _find_classes(self, given: Sequence[str] | None) -> list[str]:
        column = next((column for column in self._rows.columns if column.name == "label"), None)
        if column and column.empty:
            warnings.warn(f"{column.empty} of the {len(self._rows)} inputs have no label", VideoWarning, stacklevel=3)
        if given is None or not len(given):
            return self._rows.labels if column and column.type == "text" else []
        classes = [str(name) for name in given]
        unknown = sorted(set(self._rows.labels).difference(classes))
        _require(not unknown, f"these labels are not among the classes: {', '.join(unknown[:10])}")
        return classes

    def set_epoch(self, epoch: int) -> None:
        """Chooses other clips, also in persistent workers. Call it before the loop over a DataLoader begins."""
        _EPOCH.pack_into(self._state.bytes, 0, epoch)

    @property
    def skipped(self) -> list[str]:
        """The names of the inputs that this process or its workers have skipped so far, in any epoch."""
        flags = numpy.frombuffer(self._state.bytes, numpy.uint8, offset=_EPOCH.size)
        return [self._rows[index].name for index in numpy.flatnonzero(flags).tolist()]

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: int) -> dict[str, Any]:
        if not -len(self) <= index < len(self):
            raise IndexError(f"there is no item {index}; the dataset has {len(self)}")
        index = operator.index(index) % len(self)
        if not self._skips:
            return self._read(self._rows[index])
        if item := self._try(index):
            return item
        row = self._rows[index]
        for other in self._random(row).sample(range(len(self)), min(len(self), _SUBSTITUTES)):
            if other != index and (item := self._try(other)):
                return item
        raise Error(f"{row.name} cannot be read, and neither can any input that was tried in its place; the warnings say why")

    def _try(self, index: int) -> dict[str, Any] | None:
        try:
            return self._read(self._rows[index])
        except Error as error:
            self._state.bytes[_EPOCH.size + index] = 1
            warnings.warn(f"skipped {error}", VideoWarning, stacklevel=1)
            return None

    def _random(self, row: Row) -> random.Random:
        (epoch,) = _EPOCH.unpack_from(self._state.bytes)
        return random.Random(f"{self._seed}:{epoch}:{row.name}")

    def _read(self, row: Row) -> dict[str, Any]:
        if row.failure:
            raise Error(row.failure)
        chance = self._random(row)
        seed = chance.getrandbits(31)
        sampler = {"start": row.start or None, "end": row.end or None, "seed": seed if self._is_random else None, **self._sampler}
        augment = self._augment | {"seed": chance.getrandbits(64), "flip": chance.random() < self._flip}
        options: dict[str, Option] = {"cpu_threads": self._threads(), "input_name": row.name, **self._options}
        with Video(row.location, stall_timeout=self._timeout, **options) as video:
            frames = video._read(sampler, augment=augment)
        if len(frames) != (wanted := numpy.prod(self._shape)):
            raise Error(f"{video.name}: {row.name} gives {len(frames)} frames, and not {wanted}; it is too short or damaged")
        # Without a device, older versions of PyTorch would copy frames from a GPU to the host.
        clip = torch.as_tensor(frames.data, device=getattr(frames.data, "device", "cpu"))
        return _Item(
            frames=clip.view(self._shape + clip.shape[1:]),
            name=row.name,
            indices=torch.from_numpy(frames.indices.reshape(self._shape)),
            **self._labels(row),
        )

    def _threads(self) -> int | None:
        """Shares the cores among the workers of all the ranks that torchrun has started on this host."""
        worker = get_worker_info()
        readers = (worker.num_workers if worker else 1) * int(os.environ.get("LOCAL_WORLD_SIZE", "1"))
        return None if readers == 1 else min(16, -(-self._rows.cores // readers))

    def _labels(self, row: Row) -> dict[str, Any]:
        labels: dict[str, Any] = {}
        for column, cell in zip(self._rows.columns, row.cells, strict=True):
            if column.name == "label" and self.classes:
                value = self.class_to_idx.get(cell, NO_LABEL)
            else:
                value = column.value(cell) if cell or column.type != "int64" else NO_LABEL
            labels[f"row.{column.name}" if column.name in _OWN_KEYS else column.name] = value
        return labels


def _require(condition: bool, message: str) -> None:
    if not condition:
        raise ValueError(message)


def _sampler(length: int, stride: int | str | None, fps: Option, clips: int | None) -> dict[str, Option]:
    """Returns nvdecsrc's properties."""
    _require(length > 0, f"length must be at least 1, not {length}")
    _require(clips is None or clips > 0, f"clips must be at least 1, not {clips}")
    _require(stride is None or fps is None, "stride and fps exclude each other; keep one")
    if stride == "spread":
        _require(clips is None, "stride='spread' covers the whole video, so it gives only one clip")
        return {"count": length, "clip_length": None, "clip_stride": None, "clip_fps": None}
    return {"count": clips or 1, "clip_length": length, "clip_stride": stride, "clip_fps": fps}


def _geometry(
    size: int | tuple[int, int] | None, crop: str, scale: tuple[float, float], ratio: tuple[float, float], options: dict[str, str]
) -> tuple[dict[str, object], dict[str, Option]]:
    """Returns the crop for internal/helper/augment.go, and colorconv's properties. It takes short_side out of the options if it uses it."""
    _require(crop in ("center", "random", "random-resized"), f"crop is 'center', 'random' or 'random-resized', not {crop!r}")
    if size is None:
        _require(crop == "center", f"a {crop} crop needs a size")
        return {"crop": crop}, {}
    _require(len(scale) == 2 and 0 < scale[0] <= scale[1] <= 1, f"scale is a least and a most share of the area, such as (0.08, 1), not {scale}")
    _require(len(ratio) == 2 and 0 < ratio[0] <= ratio[1] < numpy.inf, f"ratio is a least and a most aspect, such as (0.75, 1.33), not {ratio}")
    height, width = size if isinstance(size, Sequence) else (size, size)
    _require(min(height, width) > 0, f"size must be at least 1, not {size}")
    short_side = int(options.pop("short_side", 0))
    _require(not short_side or crop != "random-resized", "a random-resized crop takes no short_side; its scale says how much is kept")
    _require(not short_side or short_side >= min(height, width), f"a short_side of {short_side} is too small for a crop of size {size}")
    _require("fit" not in options or crop == "center" and not short_side, "fit is only for a center crop without short_side")
    augment = {"crop": crop, "short_side": short_side, "scale": list(map(float, scale)), "ratio": list(map(float, ratio))}
    return augment, {"width": width, "height": height}


class _Item(dict[str, Any]):
    """A dict that default_collate gives to _collate."""


def _collate(items: list[_Item], **_: object) -> dict[str, Any]:
    """Collates as PyTorch does, but a worker's frames do not go to /dev/shm, of which a container has only 64 MB."""
    return {key: (_stack if key == "frames" else default_collate)([item[key] for item in items]) for key in items[0]}


def _stack(clips: list[Any]) -> Any:
    first = clips[0]
    # The program may have replaced an item's frames with anything.
    if not get_worker_info() or not all(type(clip) is torch.Tensor and clip.is_cpu and (clip.shape, clip.dtype) == (first.shape, first.dtype) for clip in clips):
        return default_collate(clips)
    size = len(clips) * first.numel() * first.element_size()
    with _batch_file(size) as file:
        # Writing costs less than a page fault for each page of a mapping.
        file.writelines(clip.detach().contiguous().view(torch.uint8).numpy() for clip in clips)
        # PyTorch sends a storage that has a descriptor to the main process as it is.
        storage = torch.UntypedStorage._new_shared_fd_cpu(file.fileno(), size)  # type: ignore[attr-defined]
    return first.new_empty(0).set_(storage).view(len(clips), *first.shape)


def _batch_file(size: int) -> BinaryIO:
    """Opens a memory file that no tensor uses. An earlier batch's is taken if it is free, since new pages cost as much as converting the frames."""
    for kept in _batch_files:
        if os.fstat(kept).st_size == size:
            with contextlib.suppress(BlockingIOError):
                return _lock(kept)
    if len(_batch_files) == _KEPT_BATCHES:
        os.close(_batch_files.pop(0))
    _batch_files.append(memory_file(size))
    return _lock(_batch_files[-1])


def _lock(descriptor: int) -> BinaryIO:
    """Opens a file again with a lock, which the kernel holds until no process has a descriptor or a mapping that came from this opening."""
    with contextlib.ExitStack() as on_failure:
        file = on_failure.enter_context(open(f"/proc/self/fd/{descriptor}", "r+b"))
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        on_failure.pop_all()
    return file


default_collate_fn_map[_Item] = _collate
