package decoder

// #include "decoder.h"
import "C"

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"
	"unsafe"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/codec/feed"
	"github.com/framepipe/framepipe/internal/codec/libav"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/gst/element"
	"github.com/framepipe/framepipe/internal/gst/media"
	"github.com/framepipe/framepipe/internal/gst/repack"
)

// worker is a decoder between start and stop. The base class calls it on one thread at a time.
type worker struct {
	*element.Instance
	numbering
	native *C.GstVideoDecoder
	pusher *feed.Pusher[*pending]
	// waiting are the packets whose frames may yet come, in decoding order.
	waiting []*feed.Unit[*pending]

	// input is nil until there are caps, and format is what they say.
	input  *C.GstVideoCodecState
	format format
	// output, orientation and latency are what downstream was last told.
	output      *media.VideoCaps
	orientation frame.Orientation
	latency     time.Duration
	repacker    *repack.Repacker

	// fed and decoded are set by the first packet and the first frame, and failed once an error has been posted.
	fed, decoded, failed bool
}

// pending is what came with a packet.
type pending struct {
	frame   *C.GstVideoCodecFrame
	segment C.GstSegment
	format  format
	label
}

// Start returns the worker of an element whose Class has Base.
func Start(e *element.Instance, request backend.Request) element.Worker {
	w := &worker{Instance: e, native: (*C.GstVideoDecoder)(e.Unsafe()), repacker: repack.New(e)}
	w.pusher = feed.NewPusher[*pending](request, w)
	return w
}

// stopped is the flow after an error. It halts upstream, which would answer GST_FLOW_ERROR with a second, vaguer one.
const stopped = C.GST_FLOW_FLUSHING

func (w *worker) fail(err error) C.GstFlowReturn {
	if !w.failed {
		w.failed = true
		w.Fail(err)
	}
	return stopped
}

func (w *worker) setFormat(state *C.GstVideoCodecState) {
	w.dropInput()
	w.input, w.output = C.gst_video_codec_state_ref(state), nil
	var err error
	if w.format, err = readFormat(state.caps); err != nil {
		w.fail(err)
	}
	w.pusher.Describe(w.format.Description)
}

func (w *worker) dropInput() {
	if w.input != nil {
		C.gst_video_codec_state_unref(w.input)
	}
}

// decode takes the reference to a frame.
func (w *worker) decode(f *C.GstVideoCodecFrame) C.GstFlowReturn {
	packet, err := w.packetOf(f.input_buffer)
	if packet == nil {
		C.gst_video_decoder_release_frame(w.native, f)
		if err != nil || w.failed {
			return w.fail(err)
		}
		return C.GST_FLOW_OK
	}
	if !w.fed {
		w.fed, w.source, w.live = true, w.Upstream(), w.UpstreamIsLive()
	}
	p := &pending{frame: f, segment: w.native.input_segment, format: w.format, label: w.labelOf(f.input_buffer)}
	u, err := w.pusher.Put(feed.Pushed[*pending]{
		Packet: packet, Note: p, Delay: w.delayOf(f), Live: p.id.Live(), Discontinuous: hasFlag(f.input_buffer, C.GST_BUFFER_FLAG_DISCONT),
	})
	if err != nil || u.Frames() == 0 {
		C.gst_video_decoder_release_frame(w.native, f)
	} else {
		w.waiting = append(w.waiting, u)
	}
	if err != nil {
		return w.fail(err)
	}
	return w.giveFrames()
}

func hasFlag(buffer *C.GstBuffer, flag C.guint) bool { return buffer.mini_object.flags&flag != 0 }

// packetOf returns nil for a buffer that is not to be decoded.
func (w *worker) packetOf(buffer *C.GstBuffer) (packet *libav.Packet, err error) {
	switch {
	case w.failed || C.gst_buffer_get_size(buffer) == 0:
		return nil, nil
	case w.input == nil:
		return nil, errors.New("the data has no caps; put a demuxer or a parser before this element")
	}
	err = media.BufferAt(unsafe.Pointer(buffer)).Read(func(data []byte) (err error) {
		packet, err = libav.NewPacket(data)
		return err
	})
	if err != nil {
		return nil, err
	}
	packet.Shown = stampOf(buffer.pts)
	packet.Key, packet.Corrupt = !hasFlag(buffer, C.GST_BUFFER_FLAG_DELTA_UNIT), hasFlag(buffer, C.GST_BUFFER_FLAG_CORRUPTED)
	return packet, nil
}

// delayOf is how many frames a packet is decoded before it is shown, by its timestamps.
func (w *worker) delayOf(f *C.GstVideoCodecFrame) int {
	const most = 16
	pts, dts, period := time.Duration(f.pts), time.Duration(f.dts), w.format.rate.Period()
	if dts < 0 || pts <= dts || period == 0 {
		return 0
	}
	return int(min(most, (pts-dts+period/2)/period))
}

// giveFrames goes on after a flow that is not OK, since the next packet can be put only when no frame is left.
func (w *worker) giveFrames() (flow C.GstFlowReturn) {
	for !w.failed {
		f, found, err := w.pusher.Next()
		if err != nil {
			return w.fail(err)
		} else if !found {
			w.releaseLost()
			return flow
		}
		flow = cmp.Or(flow, w.give(f))
	}
	return stopped
}

// releaseLost lets go of the packets that will give no frame.
func (w *worker) releaseLost() {
	w.waiting = slices.DeleteFunc(w.waiting, func(u *feed.Unit[*pending]) bool {
		if u.Done() {
			C.gst_video_decoder_release_frame(w.native, u.Note.frame)
		}
		return u.Done()
	})
}

// give takes ownership of a frame.
func (w *worker) give(f feed.Frame[*pending]) C.GstFlowReturn {
	at := slices.Index(w.waiting, f.Unit)
	if at < 0 {
		f.Release()
		return C.GST_FLOW_OK
	}
	p := f.Unit.Note
	w.waiting, w.decoded = slices.Delete(w.waiting, at, at+1), true
	if p.format.hasRate {
		f.Video.Rate = p.format.rate
	}
	if f.Newest != nil {
		w.raiseLatency(len(w.waiting), cmp.Or(f.Video.Rate.Period(), max(0, time.Duration(p.frame.duration)), usualPeriod))
	}
	w.releaseLost()
	for _, other := range w.waiting {
		p.takeEarlier(&other.Note.label)
	}
	w.place(p, f.Unit.Stamp, f.Video.Rate)
	var mapping frame.Mapping
	if !p.given { // A frame that comes with an identity has another source than this stream.
		mapping = frame.MappingOf(f.Video)
	}
	media.BufferAt(unsafe.Pointer(p.frame.input_buffer)).SetMapping(mapping)

	buffer, err := w.wrap(f.Picture, f.Video)
	if err != nil {
		C.gst_video_decoder_release_frame(w.native, p.frame)
		if w.Flushing() {
			return C.GST_FLOW_FLUSHING
		}
		return w.fail(err)
	}
	p.frame.output_buffer = (*C.GstBuffer)(buffer.Unsafe())
	if f.Concealed || f.MissingReference {
		p.frame.output_buffer.mini_object.flags |= C.GST_BUFFER_FLAG_CORRUPTED
	}
	return C.gst_video_decoder_finish_frame(w.native, p.frame)
}

// raiseLatency reports the time for which the decoder holds that many frames back.
func (w *worker) raiseLatency(frames int, period time.Duration) {
	if latency := time.Duration(frames) * period; latency > w.latency {
		w.latency = latency
		C.gst_video_decoder_set_latency(w.native, C.GstClockTime(latency), C.GstClockTime(latency))
	}
}

// wrap takes ownership of a picture, and tells downstream of any change in the video.
func (w *worker) wrap(picture *frame.Picture, video frame.Video) (buffer media.Buffer, err error) {
	if picture, video, err = w.repacker.Repack(picture, video); err != nil {
		return buffer, err
	}
	if w.output == nil || w.output.Video != video {
		if !w.Accepts(video) {
			picture.Release()
			return buffer, fmt.Errorf("the next element does not take %s; put colorconv before it", video.Shape)
		}
		format := C.gst_video_format_from_string(cString(video.Format.Name))
		state := C.gst_video_decoder_set_output_state(w.native, format, C.guint(video.Width), C.guint(video.Height), w.input)
		state.caps = C.gst_caps_from_string(cString(media.FixedVideoCaps(video, "")))
		C.gst_video_codec_state_unref(state)
		w.output = media.NewVideoCaps(video)
	}
	if video.Orientation != w.orientation {
		w.orientation = video.Orientation
		C.fp_decoder_set_orientation(w.native, (*C.GstEvent)(element.OrientationEvent(w.orientation)), gboolean(w.orientation != frame.Upright))
	}
	return w.output.Wrap(picture), nil
}

func (w *worker) drain() C.GstFlowReturn {
	w.pusher.Drain()
	return w.giveFrames()
}

func (w *worker) finish() C.GstFlowReturn {
	flow := w.drain()
	if !w.fed || w.decoded {
		return flow
	}
	return w.fail(w.pusher.WhyNoFrames())
}

func (w *worker) flush() {
	w.pusher.Flush()
	w.releaseLost()
	w.jump()
}

func (w *worker) Close() {
	w.flush()
	w.pusher.Close()
	w.repacker.Close()
	w.dropInput()
}
