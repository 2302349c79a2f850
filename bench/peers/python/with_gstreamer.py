"""Stock GStreamer as a library: an accurate seek, unwanted frames dropped before conversion, and an appsink."""

from collections.abc import Iterator
from pathlib import Path

import gi
import numpy as np

import peer

gi.require_version("Gst", "1.0")
from gi.repository import Gst

QUEUE = "queue max-size-bytes=0 max-size-buffers=4"


def decode(stretch: peer.Stretch, picture: peer.Picture, threads: int) -> Iterator[Gst.Sample]:
    tail = "video/x-raw,format=RGB" if picture.rgb else f"video/x-raw,format=I420,colorimetry=1:4:0:0 ! jpegenc quality={peer.QUALITY}"
    pipeline = Gst.parse_launch(
        f"filesrc name=file ! qtdemux ! avdec_h264 name=decoder max-threads={threads} ! {QUEUE} ! "
        f"videoconvert n-threads={threads} ! {tail} ! appsink name=sink sync=false max-buffers=4"
    )
    pipeline.get_by_name("file").set_property("location", stretch.path)
    decoded, sink = pipeline.get_by_name("decoder").get_static_pad("src"), pipeline.get_by_name("sink")
    pipeline.set_state(Gst.State.PAUSED)
    if pipeline.get_state(Gst.CLOCK_TIME_NONE)[0] != Gst.StateChangeReturn.SUCCESS:
        raise SystemExit(f"GStreamer cannot play {stretch.path}")
    _, frames, seconds = decoded.get_current_caps().get_structure(0).get_fraction("framerate")
    period, wanted = Gst.SECOND * seconds / frames, set(stretch.frames)

    def keep_wanted(pad: Gst.Pad, info: Gst.PadProbeInfo) -> Gst.PadProbeReturn:
        segment = pad.get_sticky_event(Gst.EventType.SEGMENT, 0).parse_segment()
        index = round(segment.to_stream_time(Gst.Format.TIME, info.get_buffer().pts) / period)
        return Gst.PadProbeReturn.OK if index in wanted else Gst.PadProbeReturn.DROP

    # A quarter of a frame keeps rounding from letting a neighbour in.
    start, stop = round((stretch.frames[0] + 0.25) * period), round((stretch.frames[-1] + 0.75) * period)
    if len(wanted) <= stretch.frames[-1] - stretch.frames[0]:
        decoded.add_probe(Gst.PadProbeType.BUFFER, keep_wanted)
    pipeline.seek(1, Gst.Format.TIME, Gst.SeekFlags.FLUSH | Gst.SeekFlags.ACCURATE, Gst.SeekType.SET, start, Gst.SeekType.SET, stop)
    pipeline.set_state(Gst.State.PLAYING)
    try:
        while sample := sink.emit("try-pull-sample", 60 * Gst.SECOND):
            yield sample
    finally:
        pipeline.set_state(Gst.State.NULL)


def contents(sample: Gst.Sample) -> bytes:
    buffer = sample.get_buffer()
    return buffer.extract_dup(0, buffer.get_size())


def to_rgb(sample: Gst.Sample, picture: peer.Picture) -> np.ndarray:
    caps = sample.get_caps().get_structure(0)
    width, height = caps.get_value("width"), caps.get_value("height")
    return np.frombuffer(contents(sample), np.uint8).reshape(height, -1)[:, : 3 * width]


def write_jpeg(sample: Gst.Sample, picture: peer.Picture, path: str) -> None:
    Path(path).write_bytes(contents(sample))


Gst.init(None)
# Loading the plugins is this library's import.
for element in "filesrc", "qtdemux", "avdec_h264", "videoconvert", "jpegenc", "appsink":
    Gst.ElementFactory.make(element)
peer.run(peer.Library(Gst.version_string(), decode, to_rgb, write_jpeg))
