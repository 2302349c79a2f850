package camera

import (
	"strings"
	"testing"
	"time"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/tests/fixtures"
)

func TestALoopHasNoSeam(t *testing.T) {
	t.Parallel()
	file := Stream{Frames: 7, BFrames: 2}.File(t, "clip.mp4")
	for _, settings := range []string{"", "realtime=true"} {
		began := time.Now()
		r := watch(t, file, "loop=true end=1 "+settings)
		arrivals := r.all()
		expectRising(t, arrivals)
		for i, s := range arrivals {
			if s.Index != int64(i) || s.number != i%7 || s.Time != time.Duration(i)*40*time.Millisecond || settings != "" && s.Captured.Sub(began) < s.Time {
				t.Fatalf("%q: frame %d is %+v", settings, i, s)
			}
		}
		if state := r.State(); len(arrivals) != 25 || state.Connects != 1 || state.Dropped != 0 || settings != "" && time.Since(began) < 24*40*time.Millisecond {
			t.Errorf("%q: %d frames in %v, and %+v", settings, len(arrivals), time.Since(began), state)
		}
		r.expectWarnings()
	}
}

func TestARealtimeFileEndsWithTheLastClipThatFits(t *testing.T) {
	t.Parallel()
	arrivals := play(t, Stream{Frames: 10, BFrames: 2}.File(t, "clip.mkv"), "realtime=true every=4 clip-length=3 clip-stride=2").all()
	if numbers(arrivals) != "[0 2 4 4 6 8]" || arrivals[5].Clip != 1 {
		t.Errorf("the clips are %+v", arrivals)
	}
}

// It measures the process, so it runs alone.
func TestALoopedStillLeaksNothing(t *testing.T) {
	r := play(t, Stream{Frames: 1, Width: 640, Height: 480}.File(t, "still.jpg", "-c:v", "mjpeg"), "loop=true")
	r.more(50)
	before := measure(t)
	arrivals := r.more(300)
	expectFlat(t, before, measure(t))
	expectRising(t, arrivals)
	if arrivals[300].Index != 300 || arrivals[300].Time != 12*time.Second {
		t.Errorf("frame 300 is %+v", arrivals[300])
	}
}

func TestAutoLeavesTheGPUWithoutLosingAFrame(t *testing.T) {
	t.Parallel()
	// The doubles decode no 4:2:2 H.264.
	first := fixtures.Read(t, Stream{Frames: 20, BFrames: 2}.File(t, "first.ts"))
	second := fixtures.Read(t, Stream{Frames: 30, BFrames: 2, First: 20}.File(t, "second.ts", "-pix_fmt", "yuv422p", "-output_ts_offset", "0.88"))
	r := watch(t, fixtures.Serve(t, endless(append(first, second...))), "backend=auto timeout=3600")
	r.await("both parts are out", func() bool { return len(r.seen()) >= 40 })
	expectUnbroken(t, r.seen())
	if fixtures.Backend == "gpu" {
		r.await("both back ends have worked", func() (both bool) {
			r.locked(func() {
				both = len(r.uses) == 2 && r.uses[0].Backend == backend.GPU && strings.Contains(r.uses[1].Reason, "4:2:2")
			})
			return both
		})
	}
	if state := r.State(); state.Connects != 1 {
		t.Errorf("the state is %+v", state)
	}
}

func TestBadSettingsAndFilesFail(t *testing.T) {
	t.Parallel()
	sound := fixtures.Path("gops.mp4")
	for _, c := range [][3]string{
		{t.TempDir() + "/missing.mp4", "loop=true", "no such file"},
		{fixtures.Path("index.json"), "realtime=true", "no video stream"},
		{fixtures.Path("no-frames.mp4"), "loop=true" + onCPU, "no frame can be decoded"},
		{sound, "loop=true count=2", "count needs a video of known length"},
		{sound, "realtime=true times=1", "use every, fps or keyframes"},
		{sound, "timeout=0", "is not a time from"},
		{"file://host" + sound, "", "with no host"},
		{"ftp://user:" + secret + "@127.0.0.1/clip.mp4", "", "ftp:// cannot be read"},
		{"file:" + sound, "loop=true", "no such file"},
	} {
		play(t, c[0], c[1]).expectFailure(c[2])
	}
}

func TestWhatTheSettingsTell(t *testing.T) {
	for _, c := range []struct {
		location, settings string
		live, paced        bool
	}{
		{"clip.mp4", "", false, true},
		{"clip.mp4", "loop=true", true, false},
		{"clip.mp4", "loop=true realtime=true", true, true},
		{"RTSP://camera/clip.mp4", "loop=true", true, true},
		{"https://server/clip.MOV?x=y.ts", "", false, true},
		{"https://server/clip.mp4", "loop=true", true, false},
		{"http://camera/live.m3u8", "", true, true},
		{"http://camera.mov", "", true, true},
	} {
		if s := settingsOf(c.location, c.settings); s.MayBeLive() != c.live || s.Paced() != c.paced {
			t.Errorf("%+v: may be live: %v, paced: %v", c, s.MayBeLive(), s.Paced())
		}
	}
	for settings, same := range map[string]bool{
		"transport=tcp fps=2 start=1 end=9 timeout=1 on-error=fail threads=2 backend=auto device=1 clip-length=2": true,
		"location=rtsp://camera/b": false, "transport=udp": false, "stream=1": false, "realtime=true": false, "loop=true": false,
	} {
		if (settingsOf("rtsp://camera/a", "").Connection == settingsOf("rtsp://camera/a", settings).Connection) != same {
			t.Errorf("%s: the connection is the same: %v", settings, !same)
		}
	}
	byIndex, byRate := settingsOf("http://camera/video", "frames=1"), settingsOf("http://camera/video", "fps=1")
	if byIndex.Sample.CheckLive() == nil || byRate.Sample.CheckLive() != nil {
		t.Error("CheckLive must refuse frames and take fps")
	}
}
