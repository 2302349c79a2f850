package s3

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/framepipe/framepipe/elements/nvdecsrc"
	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/gst/element"
	"github.com/framepipe/framepipe/internal/gst/pipeline"
	"github.com/framepipe/framepipe/internal/gst/registry"
	"github.com/framepipe/framepipe/tests/fixtures"
	"github.com/framepipe/framepipe/tests/launch"
)

var register = sync.OnceValue(func() error {
	registry.Init()
	return nvdecsrc.Class.Register(nil)
})

// tally is an Observer.
type tally struct{ packets int64 }

func (*tally) Used(string, backend.Use)     {}
func (*tally) Warned(string)                {}
func (*tally) Dropped(string, int64)        {}
func (*tally) Informed(string)              {}
func (t *tally) Decoded(d element.Decoding) { t.packets += d.Packets }

// play starts nvdecsrc with settings such as "every=2 loop=true". The caller closes it.
func play(t *testing.T, location, settings string) *pipeline.Pipeline {
	t.Helper()
	fixtures.Check(t, register())
	p, _, _ := launch.Source(t, location, "backend=cpu "+settings, "fakesink")
	p.Start()
	return p
}

func TestElementPlaysAnObjectAsAFile(t *testing.T) {
	t.Parallel()
	url := NewBucket(t).Put("no extension", fixtures.Read(t, fixtures.Path("gops.mp4")))
	for settings, want := range map[string]int64{"": 300, "count=1": 1, "loop=true end=15": 400} {
		p, seen := play(t, url, settings), &tally{}
		if err := p.Wait(t.Context(), seen); err != nil || seen.packets < want {
			t.Errorf("%q: %d packets, %v", settings, seen.packets, err)
		}
		p.Close()
	}
}

func TestActivityCountsPacketsThatGiveNoFrame(t *testing.T) {
	t.Parallel()
	p := play(t, fixtures.Path("gops.mp4"), "start=99")
	fixtures.Check(t, p.Wait(t.Context(), &tally{}))
	p.Close()
	if p.Activity() < 300 {
		t.Errorf("the activity is %d", p.Activity())
	}
}

func TestActivityMovesWithBytesAndAStuckSourceStops(t *testing.T) {
	t.Parallel()
	b, data := NewBucket(t), fixtures.Read(t, fixtures.Path("gops.mp4"))
	b.Inject(First(None, StallBody))
	noRanges := fixtures.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Length", "100000000")
		_, _ = w.Write(data)
		<-r.Context().Done()
	})
	for _, location := range []string{b.Put("a.mp4", data), noRanges + "/a.mp4"} {
		p := play(t, location, "timeout=600")
		fixtures.Await(t, "bytes arrive from "+location, func() bool { return p.Activity() > int64(len(data))/4 })
		ended, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		if err := p.Wait(ended, &tally{}); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("%s: %v", location, err)
		}
		cancel()
		p.Close()
	}
	if b.Requests.Load() != 2 {
		t.Errorf("closing waited for a retry: %d requests", b.Requests.Load())
	}
}

func TestGstLaunchSamplesAnObject(t *testing.T) {
	t.Parallel()
	b, path, folder := NewBucket(t), recipe{"a.mp4", h264, ""}.make(t, 60), t.TempDir()
	data := fixtures.Read(t, path)
	var outputs [][]byte
	for _, location := range []string{path, b.Put("a.mp4", data)} {
		fixtures.Run(t, fixtures.GstLaunch(t, nil, "fpnvdecsrc", "location="+location, "count=3",
			"backend="+fixtures.Backend, "!", "filesink", "location="+folder+"/raw")).Expect(t, 0)
		outputs = append(outputs, fixtures.Read(t, folder, "raw"))
	}
	if len(outputs[1]) != 3*320*180*3/2 || !bytes.Equal(outputs[0], outputs[1]) || b.Downloaded.Load() > int64(len(data))/3 {
		t.Errorf("%d bytes of frames, or other ones, from %d bytes of %d", len(outputs[1]), b.Downloaded.Load(), len(data))
	}
}
