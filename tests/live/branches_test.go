package live

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/framepipe/framepipe/tests/camera"
	"github.com/framepipe/framepipe/tests/fixtures"
)

// peer is a TCP server for a tcpclientsink.
type peer struct {
	net.Listener
	accepted chan net.Conn
	received atomic.Int64
}

// listen starts a peer, which reads every connection but the first few.
func listen(t *testing.T, port, unread int) *peer {
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
	fixtures.Check(t, err)
	p := &peer{Listener: listener, accepted: make(chan net.Conn, 100)}
	t.Cleanup(p.die)
	go func() {
		for ; ; unread-- {
			connection, err := listener.Accept()
			if err != nil {
				return
			}
			p.accepted <- connection
			if unread <= 0 {
				go func() { _, _ = io.Copy(p, connection) }()
			}
		}
	}()
	return p
}

func (p *peer) Write(data []byte) (int, error) {
	p.received.Add(int64(len(data)))
	return len(data), nil
}

func (p *peer) die() {
	_ = p.Close()
	for len(p.accepted) > 0 {
		_ = (<-p.accepted).Close()
	}
}

func sendsTo(port int) string { return fmt.Sprintf("tcpclientsink: {host: 127.0.0.1, port: %d}", port) }

func TestABranchWhosePeerDiesIsRetriedAlone(t *testing.T) {
	t.Parallel()
	server, port := camera.Start(t, "door", camera.Stream{}), fixtures.FreePort(t)
	config := func(quality, port int) string {
		return stages(server.URL("door"), "nvdecsrc", "colorconv", tee(
			fmt.Sprintf("nvjpegenc: {quality: %d}, ", quality)+tee(writes("archive"), "qtmux, filesink: {location: a.mov}"),
			"nvjpegenc, "+sendsTo(port)))
	}
	first := listen(t, port, 0)
	r := start(t, config(80, port), "--listen", "0")
	r.Await("the peer to get frames", func() bool { return first.received.Load() > 0 })
	first.die()
	r.AwaitLog("this branch drops its frames until it works, and the others go on")
	expect(t, r.awaitHealth(http.StatusServiceUnavailable), "tcpclientsink")
	r.awaitFrames("archive", 25)
	if files := r.glob("*.mov"); len(files) != 1 {
		t.Errorf("the recording beside it was restarted: %v", files)
	}

	// The dead peer is not an edit's fault, unless the edit names it.
	r.save(config(70, port), applied)
	r.awaitFrames("archive", 10)
	r.save(config(70, fixtures.FreePort(t)), refused, "tcpclientsink")

	r.awaitHealth(http.StatusServiceUnavailable)
	second := listen(t, port, 0)
	r.Await("the next peer to get frames", func() bool { return second.received.Load() > 0 })
	r.awaitHealth(http.StatusOK)
	if r.Metric(`framepipe_live_dropped_frames_total{cause="branch",input="door",pipeline="p"}`) == 0 {
		t.Error("the branch's lost frames were not counted")
	}
	r.stop("the branch that ends at tcpclientsink-b2 works again", "in 1 connection; dropped: 0 under overload")
	frames := r.expectOnceEach("archive")
	r.expectInStep("archive")
	expect(t, r.Log(), fmt.Sprintf("gave %d frames", frames))
	if recorded := framesIn(t, r.glob("*.mov")...); recorded != frames {
		t.Errorf("%d frames of %d were recorded", recorded, frames)
	}
}

func TestABlockedBranchIsRestartedAlone(t *testing.T) {
	t.Parallel()
	port := fixtures.FreePort(t)
	frozen := listen(t, port, 1)
	file := camera.Stream{Frames: 100, Rate: 50}.File(t, "clip.mp4")
	r := start(t, stages(file, looped, tee("nvjpegenc, "+writes("archive"), "colorconv: {format: RGB, width: 320}, "+sendsTo(port))))
	r.AwaitLog("the branch that ends at tcpclientsink-b2 has stopped taking frames")
	r.Await("a second connection", func() bool { return frozen.received.Load() > 0 })
	r.stop()
	expect(t, r.Log(), fmt.Sprintf("gave %d frames", r.expectOnceEach("archive")))
}

func TestBranchesThatCannotWorkFailTheInput(t *testing.T) {
	t.Parallel()
	const outside = "colorconv: {crop: [0, 0, 4000, 9]}, fakesink"
	start(t, stages(clip(t), looped, tee(outside, outside))).End().Expect(t, 1, "the crop of 4000x9", "1 failed")

	// With one that works, that is only once the stream has ended.
	r := start(t, stages(clip(t), "nvdecsrc: {realtime: true}", tee(outside, "nvjpegenc, "+writes("out"))))
	r.End().Expect(t, 1, "the crop of 4000x9", "1 failed")
	if frames := r.expectOnceEach("out"); frames != 25 {
		t.Errorf("the other branch wrote %d frames of 25", frames)
	}
}

// Our elements look at their neighbours to choose colours, sizes and rotation, and so must see through a live tee.
func TestALiveTeeGivesTheFramesThatAFileGets(t *testing.T) {
	t.Parallel()
	upright := camera.Stream{Frames: 3}.File(t, "upright.mp4", "-colorspace", "bt709", "-color_range", "tv")
	turned := t.TempDir() + "/turned.mp4"
	fixtures.FFmpeg(t, "", "-i", upright, "-c", "copy", "-metadata:s:v", "rotate=90", turned)
	for _, list := range [][]string{
		{"colorconv", tee("jpegenc, "+writes("out"), "fakesink")},
		{"colorconv", tee("queue, "+tee("nvjpegenc, "+writes("out"), "fakesink"), "fakesink")},
		{"videoconvert", tee("pngenc, framesink: {location: 'out/{frame}.png'}", "fakesink")},
		{"videoflip: {video-direction: auto}", tee("colorconv, nvjpegenc, "+writes("out"), "fakesink")},
	} {
		var written [][]byte
		for _, source := range []string{"nvdecsrc", "nvdecsrc: {realtime: true}"} {
			r := start(t, stages(turned, append([]string{source}, list...)...))
			r.End().Expect(t, 0)
			written = append(written, fixtures.Read(t, r.glob("out/2.*")[0]))
		}
		if !bytes.Equal(written[0], written[1]) {
			t.Errorf("%v gives a live input another picture than a file", list)
		}
	}
}

func TestAnEditLetsASlowBranchFinishItsQueue(t *testing.T) {
	t.Parallel()
	file := clip(t)
	config := func(microseconds int) string {
		return stages(file, looped, "nvjpegenc", tee(writes("quick"), fmt.Sprintf("identity: {sleep-time: %d}, ", microseconds)+writes("slow")))
	}
	r := start(t, config(300_000))
	r.awaitFrames("quick", 30)
	r.save(config(0), applied)
	queued := len(r.frames("quick"))
	r.Await("the queued frames", func() bool { slow := r.frames("slow"); return len(slow) > queued && slow[queued] == queued })
	r.stop("dropped: 0 under overload")
	if quick, slow := r.expectOnceEach("quick"), r.expectOnceEach("slow"); quick != slow {
		t.Errorf("one branch wrote %d frames, and the other %d", quick, slow)
	}
}
