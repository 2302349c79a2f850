package camera

// FRAMEPIPE_TEST_BACKEND is cpu (the default) or gpu, as for the conformance suite.

import (
	"cmp"
	"context"
	"encoding/pem"
	"errors"
	"flag"
	"fmt"
	"image"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-gst/go-gst/gst"

	"github.com/framepipe/framepipe/elements/nvdecsrc"
	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/gst/element"
	"github.com/framepipe/framepipe/internal/gst/media"
	"github.com/framepipe/framepipe/internal/gst/registry"
	"github.com/framepipe/framepipe/internal/property"
	"github.com/framepipe/framepipe/internal/source"
	"github.com/framepipe/framepipe/tests/fixtures"
	"github.com/framepipe/framepipe/tests/launch"
)

func TestMain(m *testing.M) {
	// These tests wait more than they work.
	_ = flag.Set("test.parallel", "8")
	registry.Init()
	// Where gst-libav is installed, this takes FFmpeg's log, in which damage is found.
	_, _ = gst.NewElement("avdec_h264")
	if err := cmp.Or(nvdecsrc.Class.Register(nil), recorder.Register(nil)); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
	certificate, err := trustTestServers()
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
	defer func() { _ = os.Remove(certificate) }()
	m.Run()
}

// trustTestServers adds the certificate that all of httptest's servers have to the system's.
func trustTestServers() (path string, err error) {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	file, err := os.CreateTemp("", "framepipe-*.pem")
	if err != nil {
		return "", err
	}
	err = pem.Encode(file, &pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return file.Name(), errors.Join(err, file.Close(), os.Setenv("SSL_CERT_FILE", file.Name()))
}

// recordings has the recording for each instance of the recorder.
var recordings sync.Map

var recorder = &element.Class[struct{}]{
	Name: "recorder", Title: "Test sink", Category: "Sink", Summary: "Notes each frame",
	Caps: func(struct{}) (string, string) { return property.AnyMedia, "" },
	NewSink: func(e *element.Instance, _ struct{}) (element.Sink, error) {
		r, _ := recordings.LoadAndDelete(e)
		return r.(*recording), nil
	},
}

// arrival is a frame that has reached the sink. Its number is -1 if it shows none.
type arrival struct {
	frame.Identity
	number, width int
}

// recording is a running nvdecsrc, and all that has come of it.
type recording struct {
	source.Control
	t      *testing.T
	source *gst.Element
	caps   *media.VideoCaps
	// stop ends the pipeline, and done is closed once it has ended with err.
	stop func()
	done chan struct{}
	err  error
	// valve holds the frames back while it is locked.
	valve sync.Mutex

	mu       sync.Mutex
	arrivals []arrival
	warnings []string
	uses     []backend.Use
}

// settingsOf is what nvdecsrc makes of a location, and settings such as "every=2 loop=true".
func settingsOf(location, settings string) source.Settings {
	return nvdecsrc.Class.Describe().SourceSettings(launch.SourceValues(location, settings))
}

// onCPU is for what only libavcodec does.
const onCPU = " backend=cpu"

// watch runs an element with a Control, as the runner does for a camera.
func watch(t *testing.T, location, settings string) *recording {
	return record(t, location, settings, true)
}

// play runs an element by itself.
func play(t *testing.T, location, settings string) *recording {
	return record(t, location, settings, false)
}

func record(t *testing.T, location, settings string, controlled bool) *recording {
	pipeline, source, sink := launch.Source(t, location, settings, "fprecorder")
	r := &recording{t: t, source: source, done: make(chan struct{})}
	recordings.Store(element.Of(sink), r)
	if controlled {
		r.Reset()
		element.Give(source, element.Host{Control: &r.Control})
	}

	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer close(r.done)
		defer pipeline.Close()
		pipeline.Start()
		r.err = pipeline.Wait(ctx, r)
	}()
	r.stop = func() {
		cancel()
		_ = r.end()
	}
	t.Cleanup(r.stop)
	return r
}

func (r *recording) SetCaps(caps media.Caps) (err error) {
	r.caps, err = caps.Video()
	return err
}

func (r *recording) Write(buffer media.Buffer) error {
	picture := fixtures.Must(r.caps.Picture(buffer))
	defer picture.Release()
	number, err := Number(&image.Gray{Pix: fixtures.Must(picture.AppendPacked(nil)), Stride: picture.Width, Rect: image.Rect(0, 0, picture.Width, picture.Height)})
	if err != nil {
		number = -1
	}
	id, _ := buffer.Identity()
	r.valve.Lock()
	defer r.valve.Unlock()
	r.locked(func() { r.arrivals = append(r.arrivals, arrival{id, number, picture.Width}) })
	return nil
}

func (r *recording) locked(use func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	use()
}

func (r *recording) Used(_ string, use backend.Use) {
	r.locked(func() { r.uses = append(r.uses, use) })
}
func (r *recording) Decoded(element.Decoding) {}
func (r *recording) Warned(text string) {
	r.locked(func() { r.warnings = append(r.warnings, text) })
}

func (r *recording) seen() (arrivals []arrival) {
	r.locked(func() { arrivals = slices.Clone(r.arrivals) })
	return arrivals
}

func (r *recording) warned() (warnings []string) {
	r.locked(func() { warnings = slices.Clone(r.warnings) })
	return warnings
}

func (r *recording) ended() bool {
	select {
	case <-r.done:
		return true
	default:
		return false
	}
}

// await fails at once if the pipeline ends first.
func (r *recording) await(what string, done func() bool) {
	r.t.Helper()
	fixtures.Eventually(func() bool { return r.ended() || done() })
	if !done() {
		state := r.State()
		r.stop()
		r.t.Fatalf("gave up waiting until %s: %d frames, %+v, %q, %v", what, len(r.seen()), state, r.warned(), r.err)
	}
}

// more waits for further frames, and returns all so far.
func (r *recording) more(frames int) []arrival {
	r.t.Helper()
	want := len(r.seen()) + frames
	r.await(fmt.Sprint("there are ", want, " frames"), func() bool { return len(r.seen()) >= want })
	return r.seen()
}

func (r *recording) end() error {
	r.t.Helper()
	fixtures.Await(r.t, "the pipeline ends", r.ended)
	return r.err
}

// all returns the frames of a run that ends well.
func (r *recording) all() []arrival {
	r.t.Helper()
	fixtures.Check(r.t, r.end())
	return r.seen()
}

func (r *recording) expectFailure(phrase string) {
	r.t.Helper()
	if err := r.end(); err == nil || !strings.Contains(err.Error(), phrase) || strings.Contains(err.Error(), secret) {
		r.t.Errorf("the run ended with %v, want %q and no secret", err, phrase)
	}
}

const secret = "hunter2"

// expectWarnings waits for one warning for each phrase, and allows no others.
func (r *recording) expectWarnings(phrases ...string) {
	r.t.Helper()
	r.await("it has warned", func() bool { return len(r.warned()) >= len(phrases) })
	if got := r.warned(); !slices.EqualFunc(got, phrases, strings.Contains) || strings.Contains(fmt.Sprint(got, r.State()), secret) {
		r.t.Errorf("the warnings are %q, want %q and no secret", got, phrases)
	}
}

// expectUnbroken checks that the frames are live, and that none is lost, doubled or unreadable.
func expectUnbroken(t *testing.T, arrivals []arrival) {
	t.Helper()
	expectRising(t, arrivals)
	for i, s := range arrivals {
		if s.number != arrivals[0].number+i || s.Index != arrivals[0].Index+int64(i) {
			t.Fatalf("frame %d is %+v, and the first %+v", i, s, arrivals[0])
		}
	}
}

func expectRising(t *testing.T, arrivals []arrival) {
	t.Helper()
	for i, s := range arrivals {
		last := arrivals[max(0, i-1)]
		if s.number < 0 || !s.Live() || i > 0 && (s.Index <= last.Index || s.Time <= last.Time || !s.Captured.After(last.Captured)) {
			t.Fatalf("frame %d is %+v, after %+v", i, s, last)
		}
	}
}

func numbers(arrivals []arrival) string {
	var list []int
	for _, s := range arrivals {
		list = append(list, s.number)
	}
	return fmt.Sprint(list)
}

func (*recording) NewInput() {}

func (*recording) End() error { return nil }

func (r *recording) Close() {}

func (r *recording) Informed(string) {}

func (r *recording) Dropped(string, int64) {}
