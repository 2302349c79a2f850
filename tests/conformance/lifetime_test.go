package conformance

import (
	"bytes"
	"runtime"
	"testing"

	"github.com/go-gst/go-gst/gst"

	"github.com/framepipe/framepipe/tests/fixtures"
)

var heldChains = map[string]string{
	"decoded": "", "converted": "! colorconv format=RGB width=160", "passed through": "! colorconv format=NV12 ! colorconv format=NV12", "encoded": "! nvjpegenc",
}

func contents(samples []*gst.Sample) (all [][]byte) {
	for _, sample := range samples {
		all = append(all, sample.GetBuffer().Bytes())
	}
	return all
}

// checkHeld reads the held frames for the first time, so nothing was copied early.
func checkHeld(t *testing.T, held []*gst.Sample, want [][]byte) {
	t.Helper()
	if len(held) != len(want) || len(want) == 0 {
		t.Fatalf("%d frames are held, want %d", len(held), len(want))
	}
	for i, got := range contents(held) {
		if !bytes.Equal(got, want[i]) {
			t.Fatalf("held frame %d has changed", i)
		}
	}
}

func TestHeldFrameOutlivesItsPipeline(t *testing.T) {
	for name, chain := range heldChains {
		t.Run(name, func(t *testing.T) {
			line := "nvdecsrc @h264.mp4 " + chain + " ! " + keeping
			want := contents(parse(t, line).samples())

			p := parse(t, line)
			held := p.samples()
			p.set(gst.StateNull)
			for _, element := range fixtures.Must(p.GetElements()) {
				fixtures.Check(t, p.Remove(element))
			}
			runtime.GC() // go-gst lets go of the elements in finalizers
			runtime.GC()
			// Other frames of the same size take any memory that was given back.
			parse(t, "nvdecsrc @vp8-hidden.webm "+chain+" ! "+keeping).samples()
			checkHeld(t, held, want)
		})
	}
}

func TestRestartAtAnotherSizeLeavesOldBuffersAlone(t *testing.T) {
	for name, chain := range heldChains {
		t.Run(name, func(t *testing.T) {
			reference := func(file string) [][]byte {
				return contents(parse(t, "nvdecsrc @"+file+" "+chain+" ! "+keeping).samples())
			}
			p := parse(t, "nvdecsrc name=in @h264.mp4 "+chain+" ! "+keeping)
			files := []string{"h264.mp4", "h264-532.mp4", "h264-530.mp4", "h264-crop-every-side.mp4"}
			var held [][]*gst.Sample
			for _, file := range files {
				fixtures.Check(t, p.Element("in").SetProperty("location", fixtures.Path(file)))
				held = append(held, p.samples())
				p.set(gst.StateNull)
			}
			for i, file := range files {
				checkHeld(t, held[i], reference(file))
			}
		})
	}
}
