package camera

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/framepipe/framepipe/tests/fixtures"
)

// send writes without a length.
func send(w http.ResponseWriter, data []byte) bool {
	_, err := w.Write(data)
	w.(http.Flusher).Flush()
	return err == nil
}

// endless sends some data, and then keeps the connection open.
func endless(data []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		send(w, data)
		<-request.Context().Done()
	}
}

func withRanges(data []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		http.ServeContent(w, request, "", time.Time{}, bytes.NewReader(data))
	}
}

func withoutRanges(data []byte, sent int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", fmt.Sprint(len(data)))
		send(w, data[:sent])
	}
}

func TestEndlessStreamsAreCameras(t *testing.T) {
	t.Parallel()
	stream := Stream{Frames: 60, BFrames: 2}
	for _, name := range []string{"live.ts", "live.flv"} {
		server := httptest.NewTLSServer(endless(fixtures.Read(t, stream.File(t, name))))
		t.Cleanup(server.Close)
		r := play(t, server.URL+"/"+name, "end=2 timeout=60")
		if arrivals := r.all(); len(arrivals) != 50 || arrivals[0].number != 0 || arrivals[49].Time != 49*40*time.Millisecond {
			t.Errorf("%s gives %s", name, numbers(arrivals))
		}
		expectUnbroken(t, r.seen())
		r.expectWarnings()
		play(t, server.URL+"/"+name, "count=3").expectFailure("use every, fps or keyframes")
	}
}

func TestMotionJPEGIsTimedByItsArrival(t *testing.T) {
	t.Parallel()
	pictures, next := stills(t, 4), make(chan []byte, 4)
	url := fixtures.Serve(t, func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Content-Type", "multipart/x-mixed-replace; boundary=frame")
		for {
			select {
			case picture := <-next:
				// The comment makes a picture large enough to tell the format by.
				picture = slices.Concat(picture[:2], []byte{0xff, 0xfe, 0x10, 0x02}, make([]byte, 0x1000), picture[2:])
				send(w, fmt.Appendf(nil, "--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%s\r\n", len(picture), picture))
			case <-request.Context().Done():
				return
			}
		}
	})
	r := watch(t, url+"/video.cgi", "timeout=3600")
	// Each frame comes out before the next is sent.
	for i := range 4 {
		next <- pictures[i]
		r.await("the frame is out", func() bool { return len(r.seen()) > i })
		time.Sleep(100 * time.Millisecond)
	}
	arrivals := r.seen()
	expectUnbroken(t, arrivals)
	if (arrivals[3].Time - arrivals[3].Captured.Sub(arrivals[0].Captured)).Abs() > 5*time.Millisecond {
		t.Errorf("the frames are %+v", arrivals)
	}
}

func TestMotionJPEGPartsNeedNoProperType(t *testing.T) {
	t.Parallel()
	for _, header := range []string{"Content-Type: image/jpg\r\n", ""} {
		var body []byte
		for _, picture := range stills(t, 20) {
			body = fmt.Appendf(body, "--frame\r\n%sContent-Length: %d\r\n\r\n%s\r\n", header, len(picture), picture)
		}
		r := watch(t, fixtures.Serve(t, func(w http.ResponseWriter, request *http.Request) {
			w.Header().Set("Content-Type", "multipart/x-mixed-replace; boundary=frame")
			endless(body)(w, request)
		}), "timeout=60 on-error=fail")
		r.await("it has frames or a warning", func() bool { return len(r.seen()) >= 10 || r.warned() != nil })
		r.expectWarnings()
		expectUnbroken(t, r.seen())
	}
}

func TestAKeyFrameThatIsOverdueIsWarnedOf(t *testing.T) {
	t.Parallel()
	// The stream either lacks its first key frame, or loses a frame after it.
	for dropped, warnings := range map[int][]string{0: {"waiting for a key frame"}, 3: {"left out", "waiting for a key frame"}} {
		t.Run(fmt.Sprint(dropped), func(t *testing.T) {
			t.Parallel()
			data := fixtures.Read(t, Stream{Frames: 1010, GOP: 1000}.File(t, "live.flv", "-bsf:v", fmt.Sprintf(`noise=drop=eq(n\,%d)`, dropped)))
			var hurry atomic.Bool
			r := watch(t, fixtures.Serve(t, func(w http.ResponseWriter, request *http.Request) {
				sent := len(data) / 4
				for send(w, data[:sent]); !hurry.Load() && sent < len(data)*3/4; sent += 50 {
					send(w, data[sent:sent+50])
					time.Sleep(40 * time.Millisecond)
				}
				endless(data[sent:])(w, request)
			}), "timeout=2 on-error=fail"+onCPU)
			r.expectWarnings(warnings...)
			if r.State().Problem != "waiting for a key frame" {
				t.Errorf("the state is %+v", r.State())
			}
			r.Retune(settingsOf("", "timeout=3600 on-error=fail"+onCPU))
			hurry.Store(true)
			r.await("the key frame is out", func() bool { return slices.ContainsFunc(r.seen(), func(s arrival) bool { return s.number == 1000 }) })
			r.expectWarnings(warnings...)
			if r.State().Problem != "" || r.State().Connects != 1 {
				t.Errorf("the state is %+v", r.State())
			}
		})
	}
}

func TestAStreamThatIsJoinedMidwayStartsClean(t *testing.T) {
	t.Parallel()
	data := fixtures.Read(t, Stream{Frames: 100, GOP: 25}.File(t, "live.ts"))
	arrivals := play(t, fixtures.Serve(t, endless(data[len(data)/188/10*188:])), "end=1 timeout=60").all()
	expectUnbroken(t, arrivals)
	if len(arrivals) != 25 || arrivals[0].number != 25 || arrivals[0].Index != 0 {
		t.Errorf("the frames are %s", numbers(arrivals))
	}
}

func TestDamageIsWarnedOfOnceAndCanBeWithheld(t *testing.T) {
	t.Parallel()
	lossy := Stream{Frames: 80, GOP: 10}.File(t, "live.ts", "-bsf:v", `noise=drop=eq(n\,13)+eq(n\,33)`)
	url := fixtures.Serve(t, endless(fixtures.Read(t, lossy)))
	// NVDEC need not notice a lost reference frame.
	concealed, withheld := play(t, url, "end=2.4"+onCPU), play(t, url, "end=2.4 on-error=fail"+onCPU)
	if arrivals := concealed.all(); len(arrivals) != 58 {
		t.Errorf("with conceal the frames are %s", numbers(arrivals))
	}
	concealed.expectWarnings("it was concealed")
	var want []arrival
	for number := range 60 {
		if number%20 < 13 || number >= 40 {
			want = append(want, arrival{number: number})
		}
	}
	if got := numbers(withheld.all()); got != numbers(want) {
		t.Errorf("with fail the frames are %s", got)
	}
	withheld.expectWarnings("left out until the next key frame")
}

func TestHLS(t *testing.T) {
	t.Parallel()
	folder := filepath.Dir(Stream{Frames: 100}.File(t, "whole.m3u8", "-hls_time", "0.4", "-hls_list_size", "0"))
	var listed, requests atomic.Int64
	listed.Store(3)
	url := fixtures.Serve(t, func(w http.ResponseWriter, request *http.Request) {
		const head = "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXT-X-MEDIA-SEQUENCE:0\n"
		switch request.URL.Path {
		case "/live.m3u8":
			list := head
			for i := range listed.Load() {
				list += fmt.Sprintf("#EXTINF:0.4,\nwhole%d.ts\n", i)
			}
			withRanges([]byte(list))(w, request)
		case "/local.m3u8":
			withRanges([]byte(head+"#EXTINF:0.4,\nfile://"+folder+"/whole0.ts\n#EXT-X-ENDLIST\n"))(w, request)
		case "/script":
			withoutRanges([]byte("ffconcat version 1.0\nfile "+folder+"/whole0.ts\n"), len(folder)+37)(w, request)
		case "/holed.m3u8":
			withRanges(bytes.Replace(fixtures.Read(t, folder, "whole.m3u8"), []byte("whole8.ts"), []byte("gone.ts?key="+secret), 1))(w, request)
		default:
			requests.Add(1)
			http.FileServer(http.Dir(folder)).ServeHTTP(w, request)
		}
	})
	r := watch(t, url+"/live.m3u8", "timeout=60")
	r.await("a segment is fetched", func() bool { return requests.Load() > 0 })
	listed.Store(6)
	r.await("three more segments have played", func() bool { return len(r.seen()) >= 35 })
	// A playlist that stands still is not played again by the next connection.
	r.Retune(settingsOf(url+"/live.m3u8", "timeout=0.3"))
	r.expectWarnings("stalled")
	fetched := requests.Load()
	r.Retune(settingsOf(url+"/live.m3u8", "timeout=60"))
	r.await("it has reconnected", func() bool { return requests.Load() > fetched })
	listed.Store(9)
	arrivals := r.more(12)
	expectRising(t, arrivals)
	if arrivals[0].number != 20 || !slices.IsSortedFunc(arrivals, func(a, b arrival) int { return a.number - b.number }) {
		t.Errorf("the live playlist gives %s", numbers(arrivals))
	}
	for i, s := range arrivals[1:9] {
		if step := s.Captured.Sub(arrivals[i].Captured); (step-40*time.Millisecond).Abs() > time.Millisecond || s.Captured.After(time.Now()) {
			t.Errorf("frame %d of a segment is dated %v, %v after the one before", i+1, s.Captured, step)
		}
	}
	r.stop()

	if got := numbers(play(t, url+"/whole.m3u8", "count=4").all()); got != "[12 37 62 87]" {
		t.Errorf("a finished playlist gives %s", got)
	}
	play(t, url+"/holed.m3u8", "").expectFailure("broke off")
	for _, path := range []string{"/local.m3u8", "/script"} {
		r := play(t, url+path, "")
		r.await("it is refused", func() bool { return r.ended() || r.warned() != nil })
		if r.seen() != nil {
			t.Errorf("%s opened a local file", path)
		}
	}
}

func TestAResourceOfKnownLengthIsAFile(t *testing.T) {
	t.Parallel()
	data := fixtures.Read(t, Stream{Frames: 100, BFrames: 2}.File(t, "clip.mp4"))
	for _, handler := range []http.HandlerFunc{withRanges(data), withoutRanges(data, len(data))} {
		url := fixtures.Serve(t, handler)
		for _, path := range []string{"/clip.mp4?signature=" + secret, "/download"} {
			r := play(t, url+path, "count=4")
			if arrivals := r.all(); numbers(arrivals) != "[12 37 62 87]" || arrivals[1].Index != 37 || arrivals[1].Live() || strings.Contains(arrivals[1].Source, secret) {
				t.Errorf("%s gives %+v", path, arrivals)
			}
			r.expectWarnings()
		}
		r := watch(t, url+"/download", "count=4")
		if r.all() != nil || r.warned() != nil || !r.State().Finite {
			t.Errorf("an element with a Control gives %s, %q and %+v", numbers(r.seen()), r.warned(), r.State())
		}
		if got := numbers(play(t, url+"/clip.mp4", "loop=true every=70 end=9").all()); got != "[0 70 40 10]" {
			t.Errorf("a loop gives %s", got)
		}
		fixtures.Pipeline(t, nil, "probe", "--json", url+"/download").Expect(t, 0, `"frames":100`)
	}
}

func TestATransferThatBreaksOffFails(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"clip.ts", "clip.mkv", "clip.mp4"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			data := fixtures.Read(t, Stream{Frames: 400}.File(t, name, "-movflags", "faststart"))
			cut := len(data) / 188 * 2 / 3 * 188
			play(t, fixtures.Serve(t, withoutRanges(data, cut))+"/"+name, "").expectFailure("the transfer broke off")
			// Whichever range is asked for, one byte never arrives.
			play(t, fixtures.Serve(t, func(w http.ResponseWriter, request *http.Request) {
				http.ServeContent(w, request, "", time.Time{}, holed{bytes.NewReader(data), int64(cut)})
			})+"/"+name, "timeout=1").expectFailure("the transfer broke off")
		})
	}
}

type holed struct {
	*bytes.Reader
	hole int64
}

func (h holed) Read(to []byte) (int, error) {
	if left := h.hole - (h.Size() - int64(h.Len())); left == 0 {
		return 0, os.ErrClosed
	} else if left > 0 {
		to = to[:min(int64(len(to)), left)]
	}
	return h.Reader.Read(to)
}

func TestWhichHTTPFailuresAreRetried(t *testing.T) {
	t.Parallel()
	status := func(code int) string {
		url := fixtures.Serve(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) })
		return strings.Replace(url, "//", "//user:"+secret+"@", 1)
	}
	down := fmt.Sprint("http://127.0.0.1:", fixtures.FreePort(t))
	play(t, status(404)+"/video?key="+secret, "").expectFailure("404")
	play(t, status(401)+"/video", "").expectFailure("401")
	play(t, status(503)+"/clip.MP4", "timeout=1").expectFailure("503")
	play(t, down+"/still.jpg", "loop=true").expectFailure("refused")
	for url, cause := range map[string]string{status(503) + "/video": "503", down + "/video": "refused"} {
		r := play(t, url, "")
		r.expectWarnings(cause)
		if r.ended() {
			t.Errorf("after %s it ended with %v", cause, r.err)
		}
	}
}

func TestAReaderThatFallsBehindDropsToAKeyFrame(t *testing.T) {
	t.Parallel()
	// Filler makes the frames large enough to fill the queue soon.
	const frames = 400
	data := fixtures.Read(t, Stream{Frames: frames, GOP: 10}.File(t, "live.ts", "-b:v", "24M", "-maxrate", "24M", "-bufsize", "1M",
		"-x264-params", "keyint=10:scenecut=0:nal-hrd=cbr"))
	flood := make(chan struct{})
	r := watch(t, fixtures.Serve(t, func(w http.ResponseWriter, request *http.Request) {
		send(w, data[:len(data)/20])
		select {
		case <-flood:
			endless(data[len(data)/20:])(w, request)
		case <-request.Context().Done():
		}
	}), "timeout=3600")
	r.await("there is a frame", func() bool { return r.seen() != nil })
	r.valve.Lock()
	close(flood)
	dropped := fixtures.Eventually(func() bool { return r.State().Dropped > 0 })
	r.valve.Unlock()
	r.await("it has caught up", func() bool {
		return slices.ContainsFunc(r.seen(), func(s arrival) bool { return s.number == frames-5 })
	})
	arrivals := r.seen()
	expectRising(t, arrivals)
	for i, s := range arrivals {
		if s.Index != int64(s.number) || s.Time != time.Duration(s.number)*40*time.Millisecond || i > 0 && s.number != arrivals[i-1].number+1 && s.number%10 != 0 {
			t.Fatalf("frame %d is %+v", i, s)
		}
	}
	if missing := arrivals[len(arrivals)-1].Index + 1 - int64(len(arrivals)); !dropped || r.State().Dropped != missing {
		t.Errorf("%d frames are missing, and the state is %+v", missing, r.State())
	}
}

// usage counts what a leak would raise.
type usage struct{ descriptors, goroutines, megabytes int }

func measure(t *testing.T) usage {
	debug.FreeOSMemory()
	var pages, resident int
	_, _ = fmt.Sscan(string(fixtures.Read(t, "/proc/self/statm")), &pages, &resident)
	return usage{len(fixtures.Must(os.ReadDir("/proc/self/fd"))), runtime.NumGoroutine(), resident * os.Getpagesize() >> 20}
}

func expectFlat(t *testing.T, before, after usage) {
	t.Helper()
	t.Logf("%+v, then %+v", before, after)
	swollen := after.megabytes > before.megabytes+40 && !fixtures.Sanitized() // a sanitizer holds freed memory back
	if after.descriptors > before.descriptors+8 || after.goroutines > before.goroutines+16 || swollen {
		t.Errorf("%+v grew to %+v", before, after)
	}
}

// It measures the process, so it runs alone. A decoder that leaked would be some 5 MB.
func TestReconnectingLeaksNothing(t *testing.T) {
	data := fixtures.Read(t, Stream{Frames: 3, Width: 1280, Height: 720}.File(t, "live.ts"))
	url := fixtures.Serve(t, func(w http.ResponseWriter, _ *http.Request) { send(w, data) })
	// The first retries are the quickest, so the reconnections are spread over several elements.
	reconnect := func(elements int) {
		for range elements {
			t.Run("element", func(t *testing.T) { expectRising(t, watch(t, url, "").more(9)) })
		}
	}
	reconnect(2)
	before := measure(t)
	reconnect(8)
	expectFlat(t, before, measure(t))
}
