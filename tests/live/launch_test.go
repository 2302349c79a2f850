package live

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/tests/camera"
	"github.com/framepipe/framepipe/tests/fixtures"
)

func launched(format string, arguments ...any) string {
	return "pipelines:\n  p:\n    launch: |\n      " + fmt.Sprintf(format, arguments...) + "\n"
}

func TestAMosaicTakesEditsAndOutlastsAStalledCamera(t *testing.T) {
	t.Parallel()
	left, right := camera.Start(t, "left", camera.Stream{}), camera.Start(t, "right", camera.Stream{})
	config := func(x int, folder string) string {
		return launched("nvdecsrc location=%s ! m. nvdecsrc location=%s ! m. compositor name=m sink_1::xpos=%d ! nvjpegenc ! framesink location=%s/{frame}.jpg",
			left.URL("left"), right.URL("right"), x, folder)
	}
	r := start(t, config(16, "a"), "--listen", "0")
	r.awaitFrames("a", 5)
	r.Await("both cameras", func() bool { return r.firstStages()[0].Frames > 0 && r.firstStages()[1].Frames > 0 })
	sessions := left.Sessions() + right.Sessions()
	r.save(config(16, "b"), applied, "p/framesink: location")
	r.awaitFrames("b", 5)
	if now := left.Sessions() + right.Sessions(); now != sessions {
		t.Errorf("an edit behind the compositor made %d new connections", now-sessions)
	}
	right.Freeze()
	r.awaitFrames("b", 40)
	right.Thaw()
	r.save(config(32, "c"), applied, "p/m: sink_1::xpos 16 -> 32")
	r.awaitFrames("c", 5)
	r.stop()
	r.expectOnceEach("a", "b", "c")
}

func TestAGraphWithoutACutFinishesItsFiles(t *testing.T) {
	t.Parallel()
	config := func(quality int) string {
		return launched("audiotestsrc is-live=true ! queue ! mux.  qtmux name=mux ! filesink location={name}.mov "+
			"nvdecsrc ! nvjpegenc quality=%d ! tee name=t  t. ! queue ! mux.  t. ! queue ! framesink location={name}/{frame}.jpg", quality)
	}
	r := start(t, config(80), clip(t), "--set", "nvdecsrc.realtime=true", "--set", "nvdecsrc.loop=true", "--listen", "0")
	r.awaitFrames("clip", 5)
	r.awaitHealth(200)
	r.save(config(70), applied, "quality 80 -> 70")
	r.awaitFrames("clip", 10)
	r.stop()
	videos := r.glob("*.mov")
	if recorded, written := framesIn(t, videos...), len(r.frames("clip")); len(videos) != 2 || recorded != written {
		t.Errorf("%v hold %d frames, and there are %d pictures", videos, recorded, written)
	}
	for _, video := range videos {
		if !bytes.Contains(fixtures.Read(t, video), []byte("soun")) {
			t.Errorf("%s has no sound", video)
		}
	}
}

func TestACameraWithItsOwnLocationKeepsItsConnection(t *testing.T) {
	t.Parallel()
	server := camera.Start(t, "door", camera.Stream{})
	config := func(timeout int, folder string) string {
		return launched("fpnvdecsrc location=%s timeout=%d ! fpnvjpegenc ! framesink location={name}/%s/{frame}.jpg", server.URL("door"), timeout, folder)
	}
	r := start(t, config(60, "a"))
	r.awaitFrames("p/a", 3)
	r.save(config(90, "b"), applied, "timeout 60 -> 90")
	r.awaitFrames("p/b", 3)
	r.stop()
	if r.expectOnceEach("p/a", "p/b"); server.Sessions() != 1 {
		t.Errorf("there were %d connections", server.Sessions())
	}
}

func TestOneConnectionRecordsAndGivesFrames(t *testing.T) {
	t.Parallel()
	server := camera.Start(t, "door", camera.Stream{})
	config := func(folder string) string {
		return launched("rtspsrc location=%s protocols=tcp latency=100 ! rtph264depay ! h264parse ! tee name=t  t. ! queue ! splitmuxsink location=%%d.mp4  "+
			"t. ! queue ! fpnvdec ! colorconv ! fpnvjpegenc ! framesink location=%s/{frame}.jpg", server.URL("door"), folder)
	}
	command := fixtures.PipelineCommand(t, fixtures.ParsersEnv(t), "run", "config.yaml", "--backend", fixtures.Backend)
	r := &running{fixtures.Start(t, fixtures.In(folderWith(t, config("a")), command))}
	r.awaitFrames("a", 5)
	r.save(config("b"), applied)
	r.awaitFrames("b", 5)
	r.stop()
	// The packets before the first key frame may be recorded, but give no picture.
	written, recorded := append(r.frames("a"), r.frames("b")...), framesIn(t, r.glob("*.mp4")...)
	if sent := written[len(written)-1] + 1; sent-written[0] != len(written) || recorded < len(written) || recorded > sent {
		t.Errorf("%d frames were recorded, and the pictures are %v", recorded, written)
	}
}

func TestABranchFailsAloneBesideAnotherChain(t *testing.T) {
	t.Parallel()
	server, port := camera.Start(t, "door", camera.Stream{}), fixtures.FreePort(t)
	peer := listen(t, port, 0)
	r := start(t, launched("audiotestsrc is-live=true ! fakesink  nvdecsrc location=%s ! nvjpegenc ! tee name=t  "+
		"t. ! queue ! tcpclientsink host=127.0.0.1 port=%d  t. ! queue ! framesink location=a/{frame}.jpg", server.URL("door"), port))
	r.Await("the peer to get frames", func() bool { return peer.received.Load() > 0 })
	peer.die()
	r.AwaitLog("this branch drops its frames until it works, and the others go on")
	r.awaitFrames("a", 25)
	r.stop()
	expect(t, r.Log(), fmt.Sprintf("gave %d frames", r.expectOnceEach("a")))
	if server.Sessions() != 1 {
		t.Errorf("there were %d connections", server.Sessions())
	}
}

func TestAMosaicReportsACameraThatIsDown(t *testing.T) {
	t.Parallel()
	server := camera.Start(t, "door", camera.Stream{})
	r := start(t, launched("nvdecsrc location=%s ! colorconv ! m. nvdecsrc name=yard location=%s ! colorconv ! m. compositor name=m ! fakesink",
		server.URL("door"), server.URL("yard")), "--listen", "0")
	r.Await("the reason", func() bool { return strings.Contains(r.awaitHealth(503), "yard: ") })
	server.Publish("yard", camera.Stream{})
	r.awaitHealth(200)
	r.stop()
}
