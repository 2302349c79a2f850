package camera

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/big"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/codec/libav"
	"github.com/framepipe/framepipe/internal/sample"
	"github.com/framepipe/framepipe/internal/source/demux"
	"github.com/framepipe/framepipe/internal/source/file"
	"github.com/framepipe/framepipe/internal/wait"
	"github.com/framepipe/framepipe/tests/fixtures"
)

type seen struct {
	index int64
	time  time.Duration
	sum   uint32
}

const all = 1 << 30

var silent = Listener{NewStage: func(request backend.Request) *backend.Stage { return backend.NewStage(request, nil) }}

func openFile(t *testing.T, name string, spec sample.Spec) *file.Reader {
	t.Helper()
	r, err := file.Open(t.Context(), fixtures.Path(name), silent.NewStage(backend.Request{Choice: backend.CPU}), file.Options{Sample: spec})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.Close)
	return r
}

func tuned(spec sample.Spec) Settings {
	return Settings{Request: backend.Request{Choice: backend.CPU}, Sample: spec, Timeout: time.Minute}
}

func openLoop(t *testing.T, file string, settings Settings) *Reader {
	t.Helper()
	l, err := Open(Connection{Location: demux.Location(fixtures.Path(file)), Loop: true}, settings, silent, false)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(l.Close)
	return l
}

func take(t *testing.T, l interface {
	Next(context.Context) (sample.Frame, error)
}, limit int) (frames []seen) {
	t.Helper()
	for len(frames) < limit {
		f, err := l.Next(t.Context())
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			t.Fatal(err)
		}
		pixels, _ := f.Picture.AppendPacked(nil)
		f.Picture.Release()
		frames = append(frames, seen{f.Index, f.Time, crc32.ChecksumIEEE(pixels)})
	}
	return frames
}

func expectFrames(t *testing.T, what string, got, want []seen) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("%s: frame %d is %+v, want %+v", what, i, got[i], want[i])
		}
	}
	if len(got) != len(want) {
		t.Fatalf("%s: %d frames, want %d", what, len(got), len(want))
	}
}

func TestALoopGivesTheFilesFramesUnderEverySampler(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 2))
	for _, file := range strings.Fields(`cut.mp4 gops-remuxed.mp4 gops-hevc-cut.mkv h264-edit-list.mp4 h264-open-gop-cut.ts
		h264-no-timestamps.avi h264-variable-rate.mkv h264-size-change.h264 hevc-open-gop.mp4 headers-once.h264 headers-later.mp4
		vp9-odd.webm av1.mkv random-35-mpeg4-g20-b2-open1.avi exif-6.jpg dropped.avi`) {
		t.Run(file, func(t *testing.T) {
			r := openFile(t, file, sample.Spec{})
			round := take(t, r, all)
			want, length := slices.Clone(round), r.Duration()
			for _, f := range round {
				want = append(want, seen{f.index + int64(len(round)), f.time + length, f.sum})
			}
			expectFrames(t, "two rounds", take(t, openLoop(t, file, tuned(sample.Spec{})), len(want)), want)

			end := big.NewRat(int64(length), int64(time.Second))
			for _, spec := range []sample.Spec{
				{Keyframes: true, End: end},
				{Rate: big.NewRat(1+random.Int64N(30), 2), Start: big.NewRat(random.Int64N(1+int64(length/2)), 1e9), End: end, ClipLength: random.IntN(4), ClipStride: 1},
			} {
				want := take(t, openFile(t, file, spec), all)
				expectFrames(t, "sampled", take(t, openLoop(t, file, tuned(spec)), all), want)
			}
		})
	}
}

func TestOnlyTheKeyFramesOfALoopAreDecoded(t *testing.T) {
	l := openLoop(t, "gops.mp4", tuned(sample.Spec{Keyframes: true}))
	if frames := take(t, l, 40); l.Packets() != 40 || frames[39].index < 80 {
		t.Errorf("%d packets were decoded for 40 key frames, the last of which is frame %d", l.Packets(), frames[39].index)
	}
}

func TestRetuningLosesAndDoublesNoFrame(t *testing.T) {
	for _, file := range []string{"gops.mp4", "hevc-open-gop.mp4", "h264-open-gop.ts", "gops-mpeg2.ts", "headers-once.h264"} {
		want := take(t, openLoop(t, file, tuned(sample.Spec{})), 300)
		l, got := openLoop(t, file, tuned(sample.Spec{})), []seen(nil)
		for turn := 0; len(got) < len(want); turn++ {
			settings := tuned(sample.Spec{})
			settings.Threads = 1 + turn%3
			l.Retune(settings)
			got = append(got, take(t, l, min(7, len(want)-len(got)))...)
		}
		expectFrames(t, file, got, want)

		l = openLoop(t, file, tuned(sample.Spec{Keyframes: true}))
		key := take(t, l, 2)[1].index
		l.Retune(tuned(sample.Spec{}))
		expectFrames(t, file+" after key frames", take(t, l, 30), want[key+1:][:30])
	}
}

func TestClipsPastTheBoundAreRefused(t *testing.T) {
	roomy := budget.clipFrames
	t.Cleanup(func() { budget.clipFrames = roomy })
	budget.clipFrames = 10 * 160 * 144 * 3 / 2
	take(t, openLoop(t, "gops.mp4", tuned(sample.Spec{Every: 100, ClipLength: 4, ClipStride: 20})), 8)
	if _, err := openLoop(t, "gops.mp4", tuned(sample.Spec{ClipLength: 100})).Next(t.Context()); err == nil || !strings.Contains(err.Error(), "lower clip-length") {
		t.Errorf("a clip of 100 frames gives %v", err)
	}
}

func TestAQueueThatLagsGoesOnFromAKeyFrame(t *testing.T) {
	demuxer, err := libav.Open(fixtures.Path("gops.mp4"), 0, &wait.Interrupt{})
	if err != nil {
		t.Fatal(err)
	}
	defer demuxer.Close()
	l, err := newUnitMaker(demuxer, pacedByClock)
	if err != nil {
		t.Fatal(err)
	}
	defer l.close()
	var s shared
	q := newQueue(&s.dropped)
	defer q.close()
	var put int64
	for entries := 0; entries < 3; put++ {
		packet, _, _ := demuxer.Next()
		u := l.wrap(packet, nil)
		if u.Entry {
			entries++
		}
		if entries < 3 {
			u.arrival = u.arrival.Add(-2 * budget.lag)
		}
		q.put(u)
	}
	u, _ := q.poll()
	defer u.Free()
	if !u.Entry || !u.Gap || u.dropped != put-1 || s.dropped.Load() != put-1 || q.bytes != 0 {
		t.Errorf("of %d packets %d were dropped, %d bytes are left, and the next is %+v", put, s.dropped.Load(), q.bytes, u)
	}
}

func TestOneReaderStaysFlatOverManyReconnections(t *testing.T) {
	first, slowest := firstRetry, slowestRetry
	t.Cleanup(func() { firstRetry, slowestRetry = first, slowest })
	firstRetry, slowestRetry = time.Millisecond, time.Millisecond
	// Each connection is let through once the one before has been decoded.
	data, orientations := fixtures.Read(t, fixtures.Path("gops.ts")), make(chan struct{}, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if _, ok, _ := wait.Receive(request.Context(), orientations); ok {
			w.(http.Flusher).Flush()
			_, _ = w.Write(data)
		}
	}))
	defer server.Close()
	settings := tuned(sample.Spec{Keyframes: true})
	keys := len(take(t, openFile(t, "gops.ts", settings.Sample), all))
	l, err := Open(Connection{Location: demux.Location(server.URL)}, settings, silent, false)
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	after := func(connections int) (descriptors, goroutines, megabytes int) {
		for range connections {
			orientations <- struct{}{}
			take(t, l, keys)
		}
		debug.FreeOSMemory()
		open, _ := os.ReadDir("/proc/self/fd")
		var pages, resident int
		_, _ = fmt.Sscan(string(fixtures.Read(t, "/proc/self/statm")), &pages, &resident)
		return len(open), runtime.NumGoroutine(), resident * os.Getpagesize() >> 20
	}
	descriptors, goroutines, megabytes := after(20)
	d, g, m := after(100)
	t.Logf("%d descriptors, %d goroutines and %d MB became %d, %d and %d", descriptors, goroutines, megabytes, d, g, m)
	// The packets of 100 connections, were they kept, would be more than that.
	if leak := 100 * len(data) >> 20; d > descriptors+6 || g > goroutines+8 || m >= megabytes+leak || l.State().Connects != 120 {
		t.Errorf("something grew, or %d MB is no leak: %+v", leak, l.State())
	}
}
