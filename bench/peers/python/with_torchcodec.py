"""torchcodec: get_frames_at without a scan of the file, resizing in the decoder. torchvision encodes."""

from collections.abc import Iterator

import numpy as np
import torch
import torchcodec
import torchvision
from torchcodec.decoders import VideoDecoder
from torchcodec.transforms import Resize

import peer

# Larger batches of 1080p fall out of the cache.
BATCH = 4


def decode(stretch: peer.Stretch, picture: peer.Picture, threads: int) -> Iterator[torch.Tensor]:
    transforms = [Resize(picture.size[::-1])] if picture.size else None
    decoder = VideoDecoder(stretch.path, seek_mode="approximate", num_ffmpeg_threads=threads, transforms=transforms)
    if stretch.path.endswith(".mkv") and stretch.frames[0] > peer.SEEK_GAP:
        # It knows no key frames of Matroska until it has sought once, and would decode from the start. Going back makes it seek.
        decoder.get_frames_at([0])
        decoder.get_frames_at([0])
    for first in range(0, len(stretch.frames), BATCH):
        yield from decoder.get_frames_at(stretch.frames[first : first + BATCH]).data


def to_rgb(frame: torch.Tensor, picture: peer.Picture) -> np.ndarray:
    return frame.permute(1, 2, 0).numpy()


def write_jpeg(frame: torch.Tensor, picture: peer.Picture, path: str) -> None:
    torchvision.io.write_jpeg(frame, path, peer.QUALITY)


# The frames are already spread over the cores.
torch.set_num_threads(1)
ffmpeg = torchcodec._core.get_ffmpeg_library_versions()["ffmpeg_version"]
version = f"torchcodec {torchcodec.__version__} (FFmpeg {ffmpeg}, PyTorch {torch.__version__})"
LIBRARY = peer.Library(version, decode, to_rgb, write_jpeg)

if __name__ == "__main__":
    peer.run(LIBRARY)
