package conformance

import (
	"image"
	"image/color"
	_ "image/png"
	"regexp"
	"strings"
	"testing"

	"github.com/go-gst/go-gst/gst"
	"github.com/go-gst/go-gst/gst/app"

	"github.com/framepipe/framepipe/tests/fixtures"
	"github.com/framepipe/framepipe/tests/launch"
)

var (
	stageName   = regexp.MustCompile(`\b(nvdecsrc|nvdec|frameselect|colorconv|nvjpegenc)\b`)
	fixtureName = regexp.MustCompile(`@\S+`)
)

// pipeline is a launch line with its stages on the tested back end, where @file
// is a fixture and OUT a new folder.
type pipeline struct {
	launch.Line
	out string
}

func parse(t *testing.T, line string) pipeline {
	t.Helper()
	p := pipeline{out: t.TempDir()}
	line = stageName.ReplaceAllStringFunc(line, func(element string) string { return "fp" + element + " backend=" + backendOf(element).String() })
	line = fixtureName.ReplaceAllStringFunc(line, func(file string) string { return `location="` + fixtures.Path(file[1:]) + `"` })
	p.Line = launch.Parse(t, strings.ReplaceAll(line, "OUT", p.out))
	return p
}

func (p pipeline) set(state gst.State) {
	p.T.Helper()
	err := p.SetState(state)
	if result := p.awaitState(state); err != nil || result != gst.StateChangeSuccess {
		if message := p.GetPipelineBus().PopFiltered(gst.MessageError); message != nil {
			err = message.ParseError()
		}
		p.T.Fatalf("going to %s: %v, %s", state, err, result)
	}
}

// awaitState waits on if a signal, such as Go's for preemption, ends the wait. GStreamer
// answers FAILURE then too, but only a real failure is still there when it is asked again.
func (p pipeline) awaitState(state gst.State) gst.StateChangeReturn {
	for {
		if result, _ := p.GetState(state, launch.HangAfter); result != gst.StateChangeFailure {
			return result
		}
		if result, _ := p.GetState(state, 0); result != gst.StateChangeAsync {
			return result
		}
	}
}

// files plays to the end, and returns the names of what was written.
func (p pipeline) files() []string {
	p.T.Helper()
	fixtures.Check(p.T, p.Play())
	return fixtures.Files(p.T, p.out)
}

func (p pipeline) read(file string) []byte { return fixtures.Read(p.T, p.out, file) }

// pictures plays to the end, and decodes what was written.
func (p pipeline) pictures() (pictures []image.Image) {
	p.T.Helper()
	for _, file := range p.files() {
		pictures = append(pictures, fixtures.Picture(p.T, p.out, file))
	}
	if pictures == nil {
		p.T.Fatal("nothing was written")
	}
	return pictures
}

// samples plays, and returns what reaches the appsink named out.
func (p pipeline) samples() (samples []*gst.Sample) {
	p.T.Helper()
	sink := app.SinkFromElement(p.Element("out"))
	sink.SetSync(false)
	fixtures.Check(p.T, p.Play())
	for sample := sink.TryPullSample(0); sample != nil; sample = sink.TryPullSample(0) {
		samples = append(samples, sample)
	}
	return samples
}

// keeping is an appsink that holds every buffer until it is asked.
const keeping = "appsink name=out wait-on-eos=false"

func colorError(picture image.Image, x, y int, want [3]uint8) int {
	c := color.RGBAModel.Convert(picture.At(x, y)).(color.RGBA)
	return max(distance(int(c.R), int(want[0])), distance(int(c.G), int(want[1])), distance(int(c.B), int(want[2])))
}

// expectBars plays a launch line into JPEG files, of which the first must show the bars.
func expectBars(t *testing.T, line string) {
	t.Helper()
	if off := barsError(parse(t, line+toJPEGs).pictures()[0]); off > 3 {
		t.Errorf("%s: a bar is %d levels off", line, off)
	}
}

// barsError is how far the worst bar's middle is from its colour.
func barsError(picture image.Image) (worst int) {
	size := picture.Bounds().Size()
	for i, want := range fixtures.Bars {
		worst = max(worst, colorError(picture, size.X*(2*i+1)/(2*len(fixtures.Bars)), size.Y/2, want))
	}
	return worst
}
