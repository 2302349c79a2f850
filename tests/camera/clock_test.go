package camera

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-gst/go-gst/gst"

	"github.com/framepipe/framepipe/internal/gst/element"
	"github.com/framepipe/framepipe/internal/source/camera"
	"github.com/framepipe/framepipe/tests/fixtures"
	"github.com/framepipe/framepipe/tests/launch"
)

// graph is a launch line with an fprecorder named sink. SOURCE in it stands for nvdecsrc on the tested back end.
type graph struct {
	launch.Line
	*recording
}

func newGraph(t *testing.T, line string) graph {
	l := launch.Parse(t, strings.ReplaceAll(line, "SOURCE", "fpnvdecsrc backend="+fixtures.Backend))
	r := &recording{t: t, stop: l.Stop}
	recordings.Store(element.Of(l.Element("sink")), r)
	return graph{l, r}
}

func (g graph) runningTime() time.Duration {
	return time.Duration(g.GetClock().GetTime() - g.GetBaseTime())
}

// stamps returns a function that lists the PTS of each buffer that an element has given.
func (g graph) stamps(name string) func() []time.Duration {
	var mu sync.Mutex
	var stamps []time.Duration
	g.Element(name).GetStaticPad("src").AddProbe(gst.PadProbeTypeBuffer, func(_ *gst.Pad, info *gst.PadProbeInfo) gst.PadProbeReturn {
		mu.Lock()
		defer mu.Unlock()
		stamps = append(stamps, time.Duration(info.GetBuffer().PresentationTimestamp()))
		return gst.PadProbeOK
	})
	return func() []time.Duration {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(stamps)
	}
}

func (g graph) expectLatency(name string, wantLive bool, want time.Duration) {
	g.t.Helper()
	query := gst.NewLatencyQuery()
	if !g.Element(name).GetStaticPad("src").Query(query) {
		g.t.Fatal("the latency query has no answer")
	}
	if live, least, _ := query.ParseLatency(); live != wantLive || time.Duration(least) != want {
		g.t.Errorf("live is %v and the latency %v", live, time.Duration(least))
	}
}

func (g graph) expectPause(want gst.StateChangeReturn) {
	g.t.Helper()
	fixtures.Check(g.t, g.SetState(gst.StatePaused))
	if got, _ := g.GetState(gst.StatePaused, launch.HangAfter); got != want {
		g.t.Fatalf("going to PAUSED gives %v, want %v", got, want)
	}
}

func TestAStalledCameraDoesNotHoldACompositor(t *testing.T) {
	t.Parallel()
	steady, stalling := Start(t, "a", Stream{}), Start(t, "b", Stream{})
	stalling.Freeze()
	g := newGraph(t, fmt.Sprintf("SOURCE location=%s ! m.sink_0  SOURCE name=b timeout=600 location=%s ! m.sink_1  "+
		"compositor name=m sink_1::alpha=0 ! video/x-raw,format=I420 ! fprecorder name=sink", steady.URL("a"), stalling.URL("b")))
	stampsOfB := g.stamps("b")
	// The compositor may repeat a picture, so only new ones count.
	awaitPictures := func() {
		from, pictures := len(g.seen()), map[int]bool{}
		g.await("the steady camera is shown", func() bool {
			for _, a := range g.seen()[from:] {
				pictures[a.number] = true
			}
			return len(pictures) > 15
		})
	}
	g.expectPause(gst.StateChangeNoPreroll)
	g.Start()
	awaitPictures()
	g.expectLatency("b", true, camera.Latency)

	thawed := g.runningTime()
	stalling.Thaw()
	g.await("the other camera gives frames", func() bool { return len(stampsOfB()) > 5 })
	if first := stampsOfB()[0]; first < thawed {
		t.Errorf("a camera that connects after %v starts at %v", thawed, first)
	}
	stalling.Freeze()
	awaitPictures()
}

func TestALateCameraKeepsItsIndexAndTime(t *testing.T) {
	t.Parallel()
	var up atomic.Bool
	var requests atomic.Int32
	video := fixtures.Read(t, Stream{Frames: 100}.File(t, "a.ts"))
	url := fixtures.Serve(t, func(w http.ResponseWriter, request *http.Request) {
		if requests.Add(1); !up.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		} else {
			endless(video)(w, request)
		}
	})
	g := newGraph(t, "SOURCE name=source start=0.2 location="+url+"/video ! fprecorder name=sink sync=true")
	stamps := g.stamps("source")
	g.Start()
	g.await("it has tried for a while", func() bool { return requests.Load() > 2 })
	cameUp := g.runningTime()
	up.Store(true)
	arrivals := g.more(10)
	if first := arrivals[0]; first.Index != 5 || first.Time != 200*time.Millisecond || stamps()[0] < cameUp {
		t.Errorf("the camera came up at %v, and its first frame is %+v at %v", cameUp, first, stamps()[0])
	}
	for i, stamp := range stamps()[1:] {
		if step := stamp - stamps()[i]; step < 36*time.Millisecond {
			t.Fatalf("a burst is squeezed into steps of %v", step)
		}
	}
}

func TestStampsStayInRunningTimeAfterAPause(t *testing.T) {
	t.Parallel()
	g := newGraph(t, "SOURCE name=source realtime=true loop=true location="+Stream{Frames: 25}.File(t, "a.mp4")+" ! fprecorder name=sink")
	stamps := g.stamps("source")
	g.Start()
	if first := g.more(3)[0]; first.Index != 0 {
		t.Errorf("the first frame is %+v", first)
	}
	g.expectPause(gst.StateChangeNoPreroll)
	time.Sleep(4 * camera.Latency)
	g.Start()
	expectRising(t, g.more(5))
	if given := stamps(); !slices.IsSorted(given) || slices.Max(given) > g.runningTime()+camera.Latency {
		t.Errorf("at %v the stamps are %v", g.runningTime(), given)
	}
}

func TestAFileKeepsItsOwnTimes(t *testing.T) {
	t.Parallel()
	file := Stream{Frames: 4}.File(t, "a b.mp4")
	url := fixtures.Serve(t, withRanges(fixtures.Read(t, file)))
	for source, paused := range map[string]gst.StateChangeReturn{
		"file://" + strings.ReplaceAll(file, " ", "%20"): gst.StateChangeSuccess,
		`"` + file + `" loop=true end=0.16`:              gst.StateChangeSuccess,
		url + "/a.mp4":                                   gst.StateChangeSuccess,
		url + "/video frames=0-3":                        gst.StateChangeSuccess,
		url + "/video":                                   gst.StateChangeNoPreroll,
	} {
		g := newGraph(t, "SOURCE name=source location="+source+" ! fprecorder name=sink")
		stamps := g.stamps("source")
		g.expectPause(paused)
		fixtures.Check(t, g.Play())
		g.expectLatency("source", false, 0)
		if got := fmt.Sprint(stamps()); got != "[0s 40ms 80ms 120ms]" {
			t.Errorf("%s is stamped %s", source, got)
		}
	}
}

func TestAURLInABatchPrerolls(t *testing.T) {
	t.Parallel()
	url := fixtures.Serve(t, withRanges(fixtures.Read(t, Stream{Frames: 4}.File(t, "a.mp4"))))
	g := newGraph(t, "SOURCE name=source location="+url+"/video ! fprecorder name=sink")
	element.Give(g.Element("source"), element.Host{InBatch: true})
	g.expectPause(gst.StateChangeSuccess)
}

func TestAMissingFileGivesOneError(t *testing.T) {
	t.Parallel()
	for _, location := range []string{t.TempDir() + "/a.mp4", fixtures.Serve(t, http.NotFound) + "/a.mp4"} {
		g := newGraph(t, "SOURCE location="+location+" ! fprecorder name=sink")
		fixtures.ExpectError(t, location, g.Play(), location+": ")
		// Stopping waits for the streaming thread, and only NULL empties the bus.
		fixtures.Check(t, g.SetState(gst.StateReady))
		if more := g.GetPipelineBus().PopFiltered(gst.MessageError); more != nil {
			t.Errorf("%s: there is a second error: %v", location, more.ParseError())
		}
	}
}
