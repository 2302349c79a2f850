"""PyAV: seek, skip unwanted frames that nothing refers to, and convert by the right matrix. Pillow encodes."""

import threading
from collections.abc import Iterator

import av
import numpy as np
import PIL
from av.video.reformatter import VideoReformatter
from PIL import Image

import peer


class PerThread(threading.local):
    def __init__(self) -> None:
        self.reformatter = VideoReformatter()


own = PerThread()


def decode(stretch: peer.Stretch, picture: peer.Picture, threads: int) -> Iterator[av.VideoFrame]:
    with av.open(stretch.path) as container:
        stream = container.streams.video[0]
        decoder = stream.codec_context
        decoder.thread_type, decoder.thread_count = "AUTO", threads
        start, ticks = stream.start_time or 0, float(1 / (stream.guessed_rate * stream.time_base))
        wanted, sent = set(stretch.frames), 0

        def is_wanted(stamp: int | None) -> bool:
            return stamp is not None and round((stamp - start) / ticks) in wanted

        container.seek(start + round(stretch.frames[0] * ticks), stream=stream)
        for packet in container.demux(stream):
            sent += is_wanted(packet.pts)
            decoder.skip_frame = "DEFAULT" if is_wanted(packet.pts) else "NONREF"
            yield from (frame for frame in decoder.decode(packet) if is_wanted(frame.pts))
            if sent == len(wanted):
                yield from (frame for frame in decoder.decode(None) if is_wanted(frame.pts))
                return


def convert(frame: av.VideoFrame, picture: peer.Picture, layout: str) -> av.VideoFrame:
    width, height = picture.size or (frame.width, frame.height)
    matrix = "ITU709" if picture.matrix == "bt709" else "ITU601"
    return own.reformatter.reformat(frame, width, height, layout, src_colorspace=matrix)


def to_rgb(frame: av.VideoFrame, picture: peer.Picture) -> np.ndarray:
    return convert(frame, picture, "rgb24").to_ndarray()


def write_jpeg(frame: av.VideoFrame, picture: peer.Picture, path: str) -> None:
    # Pillow takes four bytes a pixel without a copy.
    plane = convert(frame, picture, "rgba").planes[0]
    image = Image.frombuffer("RGBX", (plane.width, plane.height), plane, "raw", "RGBX", plane.line_size, 1)
    image.save(path, "JPEG", quality=peer.QUALITY)


Image.preinit()  # or its plugins are imported on the clock
libavcodec = ".".join(map(str, av.library_versions["libavcodec"]))
version = f"PyAV {av.__version__} (libavcodec {libavcodec}, Pillow {PIL.__version__})"
LIBRARY = peer.Library(version, decode, to_rgb, write_jpeg)

if __name__ == "__main__":
    peer.run(LIBRARY)
