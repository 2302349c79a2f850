package camera

import (
	"bytes"
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-gst/go-gst/gst"

	"github.com/framepipe/framepipe/tests/fixtures"
)

func TestACameraIsReadThroughAKillAndARestart(t *testing.T) {
	t.Parallel()
	for _, transport := range []string{"tcp", "udp"} {
		t.Run(transport, func(t *testing.T) {
			t.Parallel()
			server := Start(t, "door", Stream{})
			r := watch(t, server.URL("door"), "timeout=60 transport="+transport)
			first := r.more(12)
			if first[0].Index != 0 || first[0].Time != 0 || first[0].number%5 != 0 || first[0].Name != "door" || first[11].Time-first[6].Time != 200*time.Millisecond {
				t.Errorf("the first frames are %+v", first)
			}
			if state := r.State(); !state.Connected || state.Busy <= 0 || !strings.Contains(server.Log(), "with "+strings.ToUpper(transport)) {
				t.Errorf("the state is %+v, and the server says:\n%s", state, server.Log())
			}
			server.Kill()
			r.await("the loss is noticed", func() bool { return strings.Contains(r.State().Problem, "refused") })
			server.Start()
			server.Publish("door", Stream{Width: 320, Height: 240, BFrames: 2, First: 40000})
			r.await("it is back", func() bool { return r.State().Connected })

			arrivals := r.more(12)
			back := slices.IndexFunc(arrivals, func(s arrival) bool { return s.width == 320 })
			expectUnbroken(t, arrivals[:back])
			expectUnbroken(t, arrivals[back:])
			before, after := arrivals[back-1], arrivals[back]
			gap, wall := after.Time-before.Time, after.Captured.Sub(before.Captured)
			if after.Index != before.Index+1 || after.number%5 != 0 || (gap-wall).Abs() > 50*time.Millisecond {
				t.Errorf("%+v follows %+v", after, before)
			}
			r.expectWarnings("the connection was lost")
			if state := r.State(); state.Connects != 2 || state.Dropped != 0 || state.Problem != "" || server.Sessions() != 2 {
				t.Errorf("the state is %+v after %d sessions", state, server.Sessions())
			}
			r.stop()
			fixtures.Await(t, "the server is told", func() bool { return strings.Contains(server.Log(), "torn down") })
		})
	}
}

func TestAStallIsFoundUnderARetunedTimeout(t *testing.T) {
	t.Parallel()
	server := Start(t, "door", Stream{})
	r := watch(t, server.URL("door"), "timeout=3600")
	r.more(3)
	server.Freeze()
	r.Retune(settingsOf(server.URL("door"), "timeout=0.2"))
	r.expectWarnings("stalled: no frame came for 0.2 s")
	r.Retune(settingsOf(server.URL("door"), "timeout=3600"))
	server.Thaw()
	r.await("it is back", func() bool { return r.State().Connects == 2 })
	expectRising(t, r.more(5))
	r.expectWarnings("stalled")
}

func TestACameraThatIsNotUpYetIsWaitedFor(t *testing.T) {
	t.Parallel()
	server := NewServer(t, secret)
	r := watch(t, server.URL("door")+"?token="+secret, "")
	r.expectWarnings("cannot connect (Connection refused)")
	server.Start()
	r.await("the path is missed", func() bool { return strings.Contains(r.State().Problem, "404") })
	server.Publish("door", Stream{})
	arrivals := r.more(5)
	expectUnbroken(t, arrivals)
	r.expectWarnings("refused")

	query, want := gst.NewURIQuery(), server.URLWith("***", "door")+"?token=***"
	if !r.source.Query(query) || query.ParseURI() != want || arrivals[0].Source != want {
		t.Errorf("the URI is %s and the source %s, want %s", query.ParseURI(), arrivals[0].Source, want)
	}
	// A seek is ignored.
	r.source.SendEvent(gst.NewSeekEvent(1, gst.FormatTime, gst.SeekFlagFlush, gst.SeekTypeSet, int64(time.Hour), gst.SeekTypeNone, -1))
	expectRising(t, r.more(5))

	probed := fixtures.Pipeline(t, nil, "probe", "--json", "--backend", fixtures.Backend, server.URL("door"))
	probed.Expect(t, 0, `"live":true`, `"width":160`, `"backend":"`+fixtures.Backend)
	if strings.Contains(probed.Output, secret) {
		t.Errorf("the probe shows the password: %s", probed.Output)
	}
}

func TestAWrongPasswordIsNamedAndNotShownOrTriedAgainSoon(t *testing.T) {
	t.Parallel()
	server := NewServer(t, "right")
	server.Start()
	r := watch(t, server.URLWith(secret, "door"), "")
	r.expectWarnings("401 Unauthorized); check the password; it is tried again in 2 minutes")
	// After another fault there would be several attempts by then.
	time.Sleep(time.Second)
	if attempts := strings.Count(server.Log(), "] opened"); attempts != 1 || r.ended() {
		t.Errorf("there were %d attempts, and the error is %v", attempts, r.err)
	}
}

func TestStoppingDoesNotWaitForASilentServer(t *testing.T) {
	t.Parallel()
	listener := fixtures.Must(net.Listen("tcp", "127.0.0.1:0"))
	defer func() { _ = listener.Close() }()
	for _, url := range []string{"rtsp://%s/door", "rtsps://%s/door", "http://%s/video", "https://%s/video", "http://%s/clip.mp4"} {
		r := play(t, fmt.Sprintf(url, listener.Addr()), "timeout=3600")
		connection := fixtures.Must(listener.Accept())
		r.stop()
		// Only the end of the connection ends the reading.
		_ = connection.SetDeadline(time.Now().Add(fixtures.HangAfter))
		if _, err := new(bytes.Buffer).ReadFrom(connection); err != nil || r.warned() != nil {
			t.Errorf("%s: %v, %q", url, err, r.warned())
		}
		_ = connection.Close()
	}
	play(t, fmt.Sprintf("rtsp://%s/door", listener.Addr()), "timeout=0.1").expectWarnings("cannot connect (stalled")
	play(t, fmt.Sprintf("http://%s/clip.mp4", listener.Addr()), "timeout=0.1").expectFailure("silent for 0.1 s")
}

func TestRetuningKeepsTheConnectionAndEveryFrame(t *testing.T) {
	t.Parallel()
	server := Start(t, "door", Stream{BFrames: 2, Rate: 50})
	url := server.URL("door")
	r := watch(t, url, "")
	r.more(3)
	for _, settings := range []string{"threads=3", "backend=cpu", "threads=2 on-error=fail", "every=1 input-name=gate"} {
		fixtures.Check(t, r.CheckRetune(settingsOf(url, settings)))
		r.Retune(settingsOf(url, settings))
		r.more(12)
	}
	expectUnbroken(t, r.seen())

	// While nothing is chosen, the element waits in one call.
	r.Retune(settingsOf(url, "every=1000000"))
	busy := r.State().Busy
	r.await("frames are passed over", func() bool { return r.State().Busy > busy })
	r.Retune(settingsOf(url, "every=4 input-name=gate"))
	arrivals := r.more(7)
	for _, s := range arrivals[len(arrivals)-3:] {
		if s.Index%4 != 0 || s.number != arrivals[0].number+int(s.Index) || s.Name != "gate" {
			t.Errorf("every=4 gives %+v", s)
		}
	}
	for settings, refusal := range map[string]string{"count=3": "use every, fps or keyframes", "backend=gpu device=200": "backend is gpu", "clip-length=65536": "lower clip-length"} {
		fixtures.ExpectError(t, settings, r.CheckRetune(settingsOf(url, settings)), refusal)
	}
	r.expectWarnings()
	if server.Sessions() != 1 {
		t.Errorf("%d sessions", server.Sessions())
	}
}

func TestGstLaunchReadsACamera(t *testing.T) {
	t.Parallel()
	server, output, on := Start(t, "door", Stream{}), t.TempDir(), "backend="+fixtures.Backend
	fixtures.Run(t, fixtures.GstLaunch(t, []string{"GOGC=1"}, "nvdecsrc", on, "location="+server.URL("door"), "every=2", "end=0.62", "!",
		"colorconv", on, "width=64", "!", "fpnvjpegenc", on, "!", "framesink", "location="+output+"/{name}-{frame:02}.jpg")).Expect(t, 0)
	var first int
	for i := range 8 {
		number := fixtures.Must(Number(fixtures.Picture(t, output, fmt.Sprintf("door-%02d.jpg", 2*i))))
		if i == 0 {
			first = number
		} else if number != first+2*i {
			t.Errorf("frame %d shows %d, and the first %d", 2*i, number, first)
		}
	}
}

func TestMotionJPEGWithOneTableIsNotDamaged(t *testing.T) {
	t.Parallel()
	server := Start(t, "door", Stream{}, "-c:v", "mjpeg", "-huffman", "default", "-pix_fmt", "yuvj420p")
	r := watch(t, server.URL("door"), "timeout=60 on-error=fail")
	r.await("it has frames or a warning", func() bool { return len(r.seen()) >= 10 || r.warned() != nil })
	r.expectWarnings()
	expectUnbroken(t, r.seen())
}
