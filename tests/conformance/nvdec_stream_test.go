package conformance

import (
	"bytes"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
	"unsafe"

	"github.com/go-gst/go-gst/gst"
	"github.com/go-gst/go-gst/gst/app"

	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/gst/media"
	"github.com/framepipe/framepipe/tests/fixtures"
)

// fed is an nvdec to which the test pushes buffers and events, on its own thread.
type fed struct {
	pipeline
	t   *testing.T
	pad *gst.Pad
}

// feedDecoder starts a stream with those caps, to a decoder with any further properties.
func feedDecoder(t *testing.T, caps *gst.Caps, properties ...string) fed {
	f := fed{parse(t, "nvdec name=decoder "+strings.Join(properties, " ")+" ! appsink name=out sync=false async=false wait-on-eos=false"), t, gst.NewPad("src", gst.PadDirectionSource)}
	f.pad.SetActive(true)
	f.pad.Link(f.Element("decoder").GetStaticPad("sink"))
	f.set(gst.StatePlaying)
	f.pad.PushEvent(gst.NewStreamStartEvent("test"))
	f.pad.PushEvent(gst.NewCapsEvent(caps))
	f.pad.PushEvent(gst.NewSegmentEvent(gst.NewFormattedSegment(gst.FormatTime)))
	return f
}

// packetsOf returns a fixture's packets, and their first caps.
func packetsOf(t *testing.T, file, parser string) (packets []*gst.Buffer, caps *gst.Caps) {
	samples := parse(t, demuxed(t, file, parser)+keeping).samples()
	for _, sample := range samples {
		packets = append(packets, sample.GetBuffer().Copy())
	}
	return packets, samples[0].GetCaps()
}

func (f fed) push(packets ...*gst.Buffer) {
	f.t.Helper()
	for _, packet := range packets {
		if flow := f.pad.Push(packet); flow != gst.FlowOK {
			f.t.Fatalf("the flow is %s, with the errors %q", flow, f.errors())
		}
	}
}

// taken returns what has come out since the last call.
func (p pipeline) taken() (samples []*gst.Sample) {
	sink := app.SinkFromElement(p.Element("out"))
	for sample := sink.TryPullSample(0); sample != nil; sample = sink.TryPullSample(0) {
		// After a flush, the appsink of GStreamer 1.22 writes to the last sample that it gave.
		samples = append(samples, sample.Copy())
		runtime.SetFinalizer(sample, nil)
		sample.Unref()
	}
	return samples
}

func (f fed) end() []*gst.Sample {
	f.pad.PushEvent(gst.NewEOSEvent())
	return f.taken()
}

func (p pipeline) errors() (texts []string) {
	for message := p.GetPipelineBus().PopFiltered(gst.MessageError); message != nil; message = p.GetPipelineBus().PopFiltered(gst.MessageError) {
		texts = append(texts, message.ParseError().Error())
	}
	return texts
}

func expectPictures(t *testing.T, got []*gst.Sample, want []received) {
	t.Helper()
	if !slices.EqualFunc(got, want, func(s *gst.Sample, w received) bool { return receivedOf(t, s).sum == w.sum }) || len(want) == 0 {
		t.Fatalf("the %d frames are not the %d that are wanted", len(got), len(want))
	}
}

func isKey(packet *gst.Buffer) bool { return !packet.HasFlags(gst.BufferFlagDeltaUnit) }

// secondKey is the place of the second key frame, which in a closed GOP is its index too.
func secondKey(packets []*gst.Buffer) int { return 1 + slices.IndexFunc(packets[1:], isKey) }

func TestNvdecStartsAtAKeyFrameWhenItJoinsLateOrIsFlushed(t *testing.T) {
	for file, parser := range map[string]string{"h264.mp4": "h264parse", "random-14-vp9-g10-b0-open1.webm": "vp9parse"} {
		packets, caps := packetsOf(t, file, parser)
		want, key := fromSource(t, file), secondKey(packets)
		f := feedDecoder(t, caps)
		f.push(packets[3:]...)
		expectPictures(t, f.end(), want[key:])

		for _, before := range [][]*gst.Buffer{packets[:key+3], packets[2:]} {
			f.pad.PushEvent(gst.NewFlushStartEvent())
			f.pad.PushEvent(gst.NewFlushStopEvent(true))
			f.pad.PushEvent(gst.NewSegmentEvent(gst.NewFormattedSegment(gst.FormatTime)))
			f.push(before...)
		}
		expectPictures(t, f.end(), want[key:])
	}
}

func TestNvdecDrainsAndGoesOnWithinAGOP(t *testing.T) {
	packets, caps := packetsOf(t, "h264.mp4", "h264parse")
	want, f := fromSource(t, "h264.mp4"), feedDecoder(t, caps)
	// No frame that follows this packet is shown before one that precedes it.
	cut := 3
	for slices.ContainsFunc(packets[:cut], func(p *gst.Buffer) bool { return p.PresentationTimestamp() > packets[cut].PresentationTimestamp() }) {
		cut++
	}
	if isKey(packets[cut]) {
		t.Fatal("the cut is at a key frame")
	}
	f.push(packets[:cut]...)
	f.pad.PushEvent(gst.NewSegmentDoneEvent(gst.FormatTime, 0))
	expectPictures(t, f.taken(), want[:cut])
	f.push(packets[cut:]...)
	expectPictures(t, f.end(), want[cut:])
}

func TestNvdecTakesAnotherCodecAndSize(t *testing.T) {
	first, firstCaps := packetsOf(t, "h264.mp4", "h264parse")
	second, secondCaps := packetsOf(t, "vp9-odd.webm", "vp9parse")
	f := feedDecoder(t, firstCaps)
	f.push(first...)
	f.pad.PushEvent(gst.NewCapsEvent(secondCaps))
	f.pad.PushEvent(gst.NewSegmentEvent(gst.NewFormattedSegment(gst.FormatTime)))
	f.push(second...)
	expectPictures(t, f.end(), slices.Concat(fromSource(t, "h264.mp4"), fromSource(t, "vp9-odd.webm")))
}

func TestNvdecKeepsTimestampsMetasAndTags(t *testing.T) {
	packets, caps := packetsOf(t, "h264-variable-rate.mkv", "h264parse")
	f, tags, clock := feedDecoder(t, caps), gst.NewTagListFromString("taglist,title=door"), gst.NewCapsFromString("timestamp/x-ntp")
	f.pad.PushEvent(gst.NewTagEvent(tags))
	for _, packet := range packets {
		packet.AddReferenceTimestampMeta(clock, packet.PresentationTimestamp()+7, 0)
	}
	f.push(packets...)
	samples := f.end()
	slices.SortFunc(packets, func(a, b *gst.Buffer) int { return int(a.PresentationTimestamp()) - int(b.PresentationTimestamp()) })
	if !slices.EqualFunc(samples, packets, func(sample *gst.Sample, packet *gst.Buffer) bool {
		got, pts := sample.GetBuffer(), packet.PresentationTimestamp()
		meta := got.GetReferenceTimestampMeta(clock)
		return got.PresentationTimestamp() == pts && got.Duration() == packet.Duration() && meta != nil && meta.Timestamp == pts+7
	}) {
		t.Error("the frames lack the timestamps or the metas of their packets")
	}
	if title, _ := f.Element("out").GetStaticPad("sink").GetStickyEvent(gst.EventTypeTag, 0).ParseTag().GetString(gst.TagTitle); title != "door" {
		t.Errorf("the title is %q", title)
	}
}

func TestNvdecPutsIdentitiesInDisplayOrder(t *testing.T) {
	const firstIndex, shift = 1000, time.Hour
	packets, caps := packetsOf(t, "h264.mp4", "h264parse")
	identity := func(place int, buffer *gst.Buffer) frame.Identity {
		return frame.Identity{
			Input: frame.Input{Source: "rtsp://camera/door", Name: "door"}, Index: firstIndex + int64(place),
			Time: shift + time.Duration(buffer.PresentationTimestamp()), Captured: time.Unix(int64(1+place), 0),
		}
	}
	for i, packet := range packets {
		media.BufferAt(unsafe.Pointer(packet.Instance())).SetIdentity(identity(i, packet))
	}
	f := feedDecoder(t, caps)
	f.push(packets[1:]...)
	samples, key := f.end(), secondKey(packets)
	expectPictures(t, samples, fromSource(t, "h264.mp4")[key:])
	for i, sample := range samples {
		if got, want := receivedOf(t, sample).Identity, identity(key+i, sample.GetBuffer()); got != want {
			t.Fatalf("frame %d is %+v, want %+v", i, got, want)
		}
	}
}

func TestNvdecReportsTheLatencyThatItHas(t *testing.T) {
	packets, caps := packetsOf(t, "h264.mp4", "h264parse")
	p := parse(t, "appsrc name=in is-live=true format=time min-latency=0 ! nvdec name=decoder ! appsink name=out sync=false")
	source := app.SrcFromElement(p.Element("in"))
	source.SetCaps(caps)
	p.Start()
	// The fixture's B-frames are two deep, and a live input waits for nothing more.
	const held = 2
	for _, packet := range packets[:held+1] {
		source.PushBuffer(packet)
	}
	fixtures.Await(t, "a frame comes", func() bool { return app.SinkFromElement(p.Element("out")).TryPullSample(0) != nil })
	query := gst.NewLatencyQuery()
	p.Element("decoder").GetStaticPad("src").Query(query)
	if live, least, _ := query.ParseLatency(); !live || time.Duration(least) != held*(time.Second/30) {
		t.Errorf("the latency is %v, and live is %t", time.Duration(least), live)
	}
}

func TestNvdecDropsLateFramesAndKeepsTheIndicesOfTheRest(t *testing.T) {
	packets, caps := packetsOf(t, "h264.mp4", "h264parse")
	want, f := fromSource(t, "h264.mp4"), feedDecoder(t, caps)
	f.push(packets[:25]...)
	early := f.taken()
	const partlyLate = 40
	due := early[0].GetBuffer().PresentationTimestamp() + gst.ClockTime(want[partlyLate].Time+time.Millisecond)
	f.Element("out").GetStaticPad("sink").PushEvent(gst.NewQOSEvent(gst.QOSTypeUnderflow, 2, 0, due))
	f.push(packets[25:]...)
	rest := f.end()
	// Versions of GStreamer differ on the frame that is partly late.
	index := receivedOf(t, rest[0]).Index
	if index != partlyLate && index != partlyLate+1 || f.GetPipelineBus().PopFiltered(gst.MessageQoS) == nil {
		t.Fatalf("the first frame in time has the index %d, or no drop was reported", index)
	}
	expectPictures(t, rest, want[index:])
}

func TestNvdecGivesOneErrorForBadCapsOrData(t *testing.T) {
	const h264, hevc = "video/x-h264,alignment=au,stream-format=", "video/x-h265,alignment=au,stream-format="
	noise := fixtures.Write(t, bytes.Repeat([]byte("\x00\x00\x01\x65 no video "), 2000), t.TempDir(), "noise")
	for caps, phrase := range map[string]string{
		"identity":                             "no caps",
		h264 + "avc":                           "no codec_data",
		h264 + "avc,codec_data=(buffer)0164":   "no codec_data",
		h264 + "avc,codec_data=(string)x":      "no codec_data",
		h264 + "byte-stream":                   "cannot be decoded as h264",
		hevc + "hvc1":                          "no codec_data",
		"video/x-vp8":                          "no key frame of vp8",
		"video/x-vp9":                          "no key frame of vp9",
		"video/x-vp9,width=99999,height=99999": "99999x99999",
		"image/jpeg,parsed=true":               "cannot be decoded as mjpeg",
		hevc + "byte-stream":                   "no key frame of hevc",
		"video/x-av1,stream-format=obu-stream,alignment=tu": "no key frame of av1",
		h264 + "avc,codec_data=(buffer)0164001fffe1ffff00":  "h264",
	} {
		t.Run(caps, func(t *testing.T) {
			p := parse(t, "filesrc location="+noise+" ! "+caps+" ! nvdec ! fakesink")
			err := p.Play()
			fixtures.ExpectError(t, caps, err, phrase)
			// Going to READY waits for the streaming thread, and leaves the bus as it is.
			p.set(gst.StateReady)
			if more := p.errors(); more != nil {
				t.Errorf("%v is followed by %q", err, more)
			}
		})
	}
}

func TestNvdecGoesOnAfterDamage(t *testing.T) {
	packets, caps := packetsOf(t, "h264.mp4", "h264parse")
	// Only the CPU conceals damage.
	want, key := parse(t, "nvdecsrc @h264.mp4 backend=cpu ! "+keeping).received(t), secondKey(packets)
	whole := packets[4]
	packets[4] = gst.NewBufferFromBytes(whole.Bytes()[:whole.GetSize()/2])
	packets[4].SetFlags(gst.BufferFlagDeltaUnit | gst.BufferFlagCorrupted)
	packets[4].SetPresentationTimestamp(whole.PresentationTimestamp())
	f := feedDecoder(t, caps, backendFor(t, "damaged.mp4"))
	f.push(slices.Insert(packets, 6, gst.NewEmptyBuffer())...)
	samples := f.end()
	expectPictures(t, samples[len(samples)-len(want[key:]):], want[key:])
	if f.GetPipelineBus().PopFiltered(gst.MessageWarning) == nil {
		t.Error("there is no warning")
	}
}
