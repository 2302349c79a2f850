package conformance

import (
	"bytes"
	"fmt"
	"image/jpeg"
	"slices"
	"strings"
	"testing"

	"github.com/go-gst/go-gst/gst"
	"github.com/go-gst/go-gst/gst/app"

	"github.com/framepipe/framepipe/tests/fixtures"
	"github.com/framepipe/framepipe/tests/launch"
)

// setBefore gives elements settings, such as "c.width=9 e.quality=5", just before a frame enters the element named c.
func (p pipeline) setBefore(settings map[int]string) {
	entered := 0
	p.Element("c").GetStaticPad("sink").AddProbe(gst.PadProbeTypeBuffer, func(*gst.Pad, *gst.PadProbeInfo) gst.PadProbeReturn {
		for setting := range strings.FieldsSeq(settings[entered]) {
			target, value, _ := strings.Cut(setting, "=")
			element, property, _ := strings.Cut(target, ".")
			p.Element(element).SetArg(property, value)
		}
		entered++
		return gst.PadProbeOK
	})
}

// warned plays to the end, and returns the warnings and what reaches the appsink named out.
func (p pipeline) warned() (warnings []string, samples []*gst.Sample) {
	p.T.Helper()
	sink := app.SinkFromElement(p.Element("out"))
	sink.SetSync(false)
	p.Start()
	for {
		message := p.GetPipelineBus().TimedPopFiltered(launch.HangAfter, gst.MessageEOS|gst.MessageError|gst.MessageWarning)
		switch {
		case message == nil:
			p.T.Fatal("the pipeline hangs")
		case message.Type() == gst.MessageError:
			p.T.Fatal(message.ParseError())
		case message.Type() == gst.MessageWarning:
			warnings = append(warnings, message.ParseWarning().Error())
		default:
			for sample := sink.TryPullSample(0); sample != nil; sample = sink.TryPullSample(0) {
				samples = append(samples, sample)
			}
			return warnings, samples
		}
	}
}

func sizeOf(sample *gst.Sample) string {
	caps := sample.GetCaps().GetStructureAt(0)
	return fmt.Sprint(fixtures.Must(caps.GetValue("width")), "x", fixtures.Must(caps.GetValue("height")))
}

// sizesOf lists the samples' sizes, once for each run.
func sizesOf(samples []*gst.Sample) string {
	var sizes []string
	for _, sample := range samples {
		sizes = append(sizes, sizeOf(sample))
	}
	return strings.Join(slices.Compact(sizes), " ")
}

func TestAChangeWhilePlayingGivesWhatANewPipelineWould(t *testing.T) {
	line := func(conversion, encoding string) string {
		return "nvdecsrc @h264.mp4 end=0.4 ! colorconv name=c " + conversion + " ! nvjpegenc name=e " + encoding + " ! " + keeping
	}
	for _, c := range []struct{ change, conversion string }{
		{"c.width=100 c.height=50 c.fit=pad", "width=100 height=50 fit=pad"},
		{"c.crop=10,20,101,77", "crop=10,20,101,77"},
		{"c.short-side=48", "short-side=48"},
		{"c.max-pixels=3000", "max-pixels=3000"},
		{"c.long-side=999 c.upscale=false c.multiple-of=50 c.fit=pad c.pad-color=red", "long-side=999 upscale=false multiple-of=50 fit=pad pad-color=red"},
	} {
		p := parse(t, line("", ""))
		p.setBefore(map[int]string{5: c.change})
		warnings, got := p.warned()
		want := slices.Concat(parse(t, line("", "")).samples()[:5], parse(t, line(c.conversion, "")).samples()[5:])
		if warnings != nil || !slices.EqualFunc(got, want, sameSample) {
			t.Errorf("%s gave %d frames of %s, and warned %q", c.change, len(got), sizesOf(got), warnings)
		}
	}

	encoded := func(settings string) pipeline {
		return parse(t, "nvdecsrc @h264.mp4 end=0.4 ! nvjpegenc name=c "+settings+" ! "+keeping)
	}
	p := encoded("")
	p.setBefore(map[int]string{5: "c.quality=20"})
	if want := slices.Concat(encoded("").samples()[:5], encoded("quality=20").samples()[5:]); !slices.EqualFunc(p.samples(), want, sameSample) {
		t.Error("the quality did not change at the sixth frame")
	}
}

func sameSample(a, b *gst.Sample) bool {
	return sizeOf(a) == sizeOf(b) && a.GetBuffer().PresentationTimestamp() == b.GetBuffer().PresentationTimestamp() &&
		bytes.Equal(a.GetBuffer().Bytes(), b.GetBuffer().Bytes())
}

func TestSettingsThatDoNotWorkOnlyWarn(t *testing.T) {
	const (
		source = "videotestsrc num-buffers=6 ! video/x-raw,format=I420,width=64,height=48 ! colorconv name=c "
		muxed  = "! tee name=t ! queue ! vp8enc deadline=1 ! webmmux ! fakesink t. ! queue"
	)
	for _, c := range []struct{ line, first, second, sizes, warning string }{
		{"", "c.crop=0,0,100,100", "c.crop=0,0,10,10", "64x48 10x10", "reaches outside the 64x48 picture"},
		{"", "c.crop=nonsense", "", "64x48", "crop: x,y,w,h must be"},
		{"short-side=24", "c.width=16", "c.short-side=0", "32x24 16x12", "short-side cannot be set together"},
		{"", "c.height=16384", "c.width=2", "64x48 2x16384", "outside the limit"},
		{"", "c.width=32", "c.height=32", "64x48 32x24 32x32", ""},
		{"! nvjpegenc ! queue ! image/jpeg,width=64", "c.width=32", "", "64x48", "does not take"},
		{"", "c.format=GRAY8", "c.format=auto", "64x48", "format stays as it is"},
		{"! vp8enc deadline=1", "c.width=32", "", "64x48 32x24", ""},
		{muxed, "c.width=32", "", "64x48", "keeps one shape"},
	} {
		p := parse(t, source+c.line+" ! "+keeping)
		p.setBefore(map[int]string{2: c.first, 4: c.second})
		warnings, samples := p.warned()
		if len(samples) != 6 || sizesOf(samples) != c.sizes {
			t.Errorf("%+v gave %d frames of %s", c, len(samples), sizesOf(samples))
		}
		if len(warnings) != min(1, len(c.warning)) || !strings.Contains(strings.Join(warnings, ""), c.warning) {
			t.Errorf("%+v warned %q", c, warnings)
		}
	}
}

func TestChangesFromAnotherThreadLoseAndMislabelNoFrame(t *testing.T) {
	const frames = 150
	p := parse(t, fmt.Sprintf("videotestsrc num-buffers=%d ! video/x-raw,width=96,height=64 ! colorconv name=c ! nvjpegenc name=e ! ", frames)+
		"appsink name=out sync=false max-buffers=2")
	convert, encode, sink := p.Element("c"), p.Element("e"), app.SinkFromElement(p.Element("out"))
	p.Start()
	var samples []*gst.Sample
	for i := range frames {
		sample := sink.TryPullSample(launch.HangAfter)
		if sample == nil {
			t.Fatalf("frame %d never came", i)
		}
		file := fixtures.Must(jpeg.DecodeConfig(bytes.NewReader(sample.GetBuffer().Bytes())))
		if size := fmt.Sprint(file.Width, "x", file.Height); size != sizeOf(sample) || sample.GetBuffer().Offset() != int64(i) {
			t.Fatalf("frame %d is %d, of %s, with caps of %s", i, sample.GetBuffer().Offset(), size, sizeOf(sample))
		}
		samples = append(samples, sample)
		convert.SetArg("width", fmt.Sprint(16+i))
		convert.SetArg("crop", fmt.Sprintf("%d,0,40,%d", i%70, 20+i%40))
		encode.SetArg("quality", fmt.Sprint(1+i%100))
	}
	if sizes := sizesOf(samples); strings.Count(sizes, " ") < 3 {
		t.Errorf("the sizes were only %s", sizes)
	}
}
