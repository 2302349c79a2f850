"""Draws a box, marks it as a region of interest, and compares the region that comes out with where the box is."""

from collections.abc import Callable

import gi
import numpy

gi.require_version("Gst", "1.0")
gi.require_version("GstVideo", "1.0")
from gi.repository import GLib, Gst, GstVideo

Gst.init([])
WIDTH, HEIGHT = 96, 64
Box = tuple[int, int, int, int]
ORIENTATIONS = [f"{flip}rotate-{degrees}" for flip in ("", "flip-") for degrees in (0, 90, 180, 270)]


def play(stages: str, pixels: numpy.ndarray, mark: Callable[[Gst.Buffer], None], orientation: str = "rotate-0") -> Gst.Sample:
    pipeline = Gst.parse_launch(
        f"appsrc name=in format=time caps=video/x-raw,format=GRAY8,width={WIDTH},height={HEIGHT},framerate=1/1 ! "
        f"taginject tags=image-orientation={orientation} ! {stages} ! appsink name=out sync=false"
    )
    buffer = Gst.Buffer.new_wrapped(pixels.tobytes())
    mark(buffer)
    pipeline.set_state(Gst.State.PLAYING)
    pipeline.get_by_name("in").emit("push-buffer", buffer)
    sample = pipeline.get_by_name("out").emit("pull-sample")
    pipeline.set_state(Gst.State.NULL)
    return sample


def drawn_box(sample: Gst.Sample) -> Box | None:
    caps, buffer = sample.get_caps(), sample.get_buffer()
    width, height = (caps.get_structure(0).get_value(side) for side in ("width", "height"))
    pixels = numpy.frombuffer(buffer.extract_dup(0, buffer.get_size()), numpy.uint8).reshape(height, -1)[:, :width]
    ys, xs = numpy.nonzero(pixels > 127)
    return (xs.min(), ys.min(), xs.max() + 1, ys.max() + 1) if xs.size else None


def check_region(stages: str, orientation: str, box: Box, slack: int) -> bool:
    left, top, right, bottom = box
    pixels = numpy.zeros((HEIGHT, WIDTH), numpy.uint8)
    pixels[max(0, top) : bottom, max(0, left) : right] = 255

    def mark(buffer: Gst.Buffer) -> None:
        region = GstVideo.buffer_add_video_region_of_interest_meta(buffer, "face", left % 2**32, top % 2**32, right - left, bottom - top)
        region.id, region.parent_id = 7, 3
        region.add_param(Gst.Structure.new_from_string("detection,confidence=0.5"))

    sample = play(stages + " ! video/x-raw,format=GRAY8", pixels, mark, orientation)
    drawn, region = drawn_box(sample), GstVideo.buffer_get_video_region_of_interest_meta_id(sample.get_buffer(), 7)
    assert (drawn is None) == (region is None), (stages, orientation, box, drawn)
    if region and drawn:
        got = (region.x, region.y, region.x + region.w, region.y + region.h)
        assert max(abs(a - b) for a, b in zip(got, drawn, strict=True)) <= slack, (stages, orientation, got, drawn)
        assert (region.parent_id, GLib.quark_to_string(region.roi_type)) == (3, "face")
        assert region.get_param("detection").get_value("confidence") == 0.5
    return region is not None


kept = [
    check_region(stages, orientation, box, slack)
    for stages, slack in {
        "colorconv": 0,
        "colorconv crop=4,6,30,40": 0,
        "colorconv width=192 height=192 fit=pad": 0,
        "colorconv width=50 height=50": 1,
        "colorconv crop=2,2,55,60 width=131 height=77 fit=stretch": 1,
        "fpnvjpegenc ! jpegdec": 0,
    }.items()
    for orientation in ORIENTATIONS
    for box in [(20, 10, 44, 30), (-5, 52, 10, 70)]
]
assert 10 < kept.count(False) < kept.count(True), kept


def add_metas(buffer: Gst.Buffer) -> None:
    buffer.add_reference_timestamp_meta(Gst.Caps.from_string("timestamp/x-ntp"), 5, 1)
    GstVideo.buffer_add_video_caption_meta(buffer, GstVideo.VideoCaptionType.CEA608_RAW, b"ab")
    buffer.add_custom_meta("OfTheVideo")
    buffer.add_custom_meta("OfTheColours")
    GstVideo.buffer_add_video_bar_meta(buffer, 0, True, 4, 60)
    GstVideo.buffer_add_video_overlay_composition_meta(buffer, GstVideo.VideoOverlayComposition.new(None))


Gst.Meta.register_custom("OfTheVideo", ["video"], None)
Gst.Meta.register_custom("OfTheColours", ["video", "colorspace"], None)
for stages, in_place in {"colorconv format=RGB": True, "colorconv width=32": False}.items():
    out = play(stages, numpy.zeros((HEIGHT, WIDTH), numpy.uint8), add_metas).get_buffer()
    assert out.get_reference_timestamp_meta(None).timestamp == 5
    assert out.get_n_meta(GstVideo.video_caption_meta_api_get_type()) == 1
    assert out.get_custom_meta("OfTheVideo") and not out.get_custom_meta("OfTheColours")
    for geometric in GstVideo.video_bar_meta_api_get_type(), GstVideo.video_overlay_composition_meta_api_get_type():
        assert out.get_n_meta(geometric) == in_place, (stages, geometric)
