"""Checks which properties say that they can be set while playing, and that a group of them reaches one frame."""

import gi

gi.require_version("Gst", "1.0")
from gi.repository import Gst

Gst.init([])

SIZES = "width height short-side long-side max-pixels multiple-of upscale pad-color fit crop"
for factory, want in {"fpcolorconv": SIZES, "fpnvjpegenc": "quality"}.items():
    mutable = [p.name for p in Gst.ElementFactory.make(factory).list_properties() if p.flags & Gst.PARAM_MUTABLE_PLAYING]
    assert mutable == want.split(), mutable

pipeline = Gst.parse_launch(
    "appsrc name=in format=time caps=video/x-raw,format=GRAY8,width=64,height=48 ! colorconv name=c ! appsink name=out sync=false"
)
source, convert, sink = (pipeline.get_by_name(name) for name in ("in", "c", "out"))
pipeline.set_state(Gst.State.PLAYING)


def next_size() -> tuple[int, int]:
    source.emit("push-buffer", Gst.Buffer.new_wrapped(bytes(64 * 48)))
    caps = sink.emit("pull-sample").get_caps()
    return caps.get_structure(0).get_value("width"), caps.get_structure(0).get_value("height")


assert next_size() == (64, 48)
with convert.freeze_notify():
    convert.props.width = 20
    assert next_size() == (64, 48)
    convert.props.height = 30
assert next_size() == (20, 30)

convert.props.background = "red"
assert convert.props.background == "white"
pipeline.set_state(Gst.State.READY)
convert.props.background = "red"
assert convert.props.background == "red"
pipeline.set_state(Gst.State.NULL)
