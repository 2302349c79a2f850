package file

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/big"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/sample"
	"github.com/framepipe/framepipe/internal/source/demux"
	"github.com/framepipe/framepipe/internal/source/index"
	"github.com/framepipe/framepipe/tests/fixtures"
)

// served stands in for S3, so that every fixture can be tried quickly.
type served struct {
	data []byte
	// left is how many more requests succeed.
	left atomic.Int64
}

var errOutage = errors.New("outage")

func (s *served) ReadAt(_ context.Context, to []byte, offset int64) (int, error) {
	if s.left.Add(-1) < 0 {
		return 0, errOutage
	}
	return bytes.NewReader(s.data).ReadAt(to, offset)
}

func serve(data []byte, requests int64) *served {
	s := &served{data: data}
	s.left.Store(requests)
	return s
}

func openServed(s *served, name string, options Options) (*Reader, error) {
	input := &demux.Input{Location: demux.Location("s3://bucket/" + name), Stream: options.Stream}
	input.Object = demux.NewObject(input.Interrupt.Context(), s, int64(len(s.data)))
	return newReader(input, backend.NewStage(backend.Request{Choice: backend.CPU}, nil), options)
}

// outcome is all that a user can tell of a reading.
type outcome struct {
	frames        []seen
	ended, damage string
}

func readOut(r *Reader, err error) (o outcome, skipped bool) {
	if err != nil {
		return outcome{ended: err.Error()}, false
	}
	defer r.Close()
	for {
		f, err := r.Next(context.Background())
		if err != nil {
			o.ended, o.damage = err.Error(), fmt.Sprint(r.Damage())
			return o, r.index != nil && hasUnreadPackets(r.index)
		}
		o.frames = append(o.frames, see(f))
	}
}

func (o outcome) equals(other outcome) bool {
	return slices.Equal(o.frames, other.frames) && o.ended == other.ended && o.damage == other.damage
}

func expectSameAsScanned(t *testing.T, path string, options Options) (skipped bool) {
	t.Helper()
	open := func(options Options) (*Reader, error) {
		return Open(t.Context(), path, backend.NewStage(backend.Request{Choice: backend.CPU}, nil), options)
	}
	scanning := options
	scanning.readsAll = true
	want, _ := readOut(open(scanning))
	local, _ := readOut(open(options))
	if local.damage == "<nil>" { // a packet that is not read cannot be found damaged
		want.damage = local.damage
	}
	if !local.equals(want) {
		t.Errorf("%s on a disk, %+v:\n got %v\nwant %v", filepath.Base(path), options.Sample, local, want)
	}
	got, skipped := readOut(openServed(serve(fixtures.Read(t, path), all), filepath.Base(path), options))
	if !got.equals(want) {
		t.Errorf("%s, %+v:\n got %v\nwant %v", filepath.Base(path), options.Sample, got, want)
	}
	return skipped
}

func TestASampleTableGivesTheFramesOfAScan(t *testing.T) {
	tighten(t)
	random, skipped := rand.New(rand.NewPCG(5, 6)), map[string]bool{}
	for _, video := range fixtures.Videos(t) {
		specs := []sample.Spec{{Count: 1}}
		if extension := filepath.Ext(video.File); (extension == ".mp4" || extension == ".mov") && len(video.Keyframes) > 2 && len(video.Times) > 0 {
			var timeline fixtures.Timeline
			for _, seconds := range video.Times {
				timeline = append(timeline, sample.Timing{Time: int64(seconds * 1e9)})
			}
			last := int64(len(timeline) - 1)
			specs = append(specs, sample.Spec{Frames: []sample.Span{{First: last, Last: last}}}, sample.Spec{Count: 2, ClipLength: 3, ClipStride: 11})
			for kind := 0; kind < fixtures.Samplers && !strings.HasPrefix(video.File, "real-"); kind++ {
				specs = append(specs, timeline.RandomSpec(random, kind))
			}
		}
		for _, spec := range specs {
			index.Budget.RecentPackets = random.IntN(2) * 20_000
			if expectSameAsScanned(t, fixtures.Path(video.File), Options{Threads: 1 + random.IntN(3), Sample: spec}) {
				skipped[video.File] = true
			}
		}
	}
	for _, file := range []string{"gops.mp4", "gops-hevc.mp4", "h264-edit-list.mp4"} {
		if !skipped[file] {
			t.Errorf("every packet of %s was read", file)
		}
	}
}

func TestRemoteFileFailsAsTheLocalOneDoes(t *testing.T) {
	tighten(t)
	for _, file := range strings.Fields("audio-only.mp4 damaged.mp4 no-frames.mp4 no-index.mp4 truncated.mp4") {
		expectSameAsScanned(t, fixtures.Path(file), Options{})
		expectSameAsScanned(t, fixtures.Path(file), Options{Sample: sample.Spec{Count: 3}})
	}
	expectSameAsScanned(t, fixtures.Path("gops.mp4"), Options{Sample: sample.Spec{Frames: []sample.Span{{First: 300, Last: 300}}}})
	expectSameAsScanned(t, fixtures.Path("gops.mp4"), Options{Sample: sample.Spec{Start: big.NewRat(99, 1)}})
}

// Each file's table says what its packets do not.
func TestTableThatMisleadsIsNotBelieved(t *testing.T) {
	tighten(t)
	remux := func(name string, arguments ...string) []byte {
		path := filepath.Join(t.TempDir(), name)
		fixtures.Run(t, fixtures.Command(t, nil, "ffmpeg", slices.Concat([]string{"-i", fixtures.Path("gops.mp4"), "-c", "copy"}, arguments, []string{path})...)).Expect(t, 0)
		return fixtures.Read(t, path)
	}
	plain := remux("a.mp4", "-movflags", "faststart")
	without := func(box string) []byte { return bytes.Replace(plain, []byte(box), []byte("free"), 1) }
	for name, data := range map[string][]byte{
		"all-key.mp4":      without("stss"),
		"no-offsets.mp4":   without("ctts"),
		"cut-short.mp4":    plain[:len(plain)*9/10],
		"zeros-within.mp4": slices.Concat(plain[:len(plain)*7/10], make([]byte, len(plain)-len(plain)*7/10)),
		"fragments.mp4":    remux("a.mp4", "-movflags", "frag_keyframe+global_sidx"),
		"new-headers.mp4":  fixtures.Read(t, fixtures.Path("headers-later.mp4")),
	} {
		if expectSameAsScanned(t, fixtures.Write(t, data, t.TempDir(), name), Options{Sample: sample.Spec{Count: 2}}) {
			t.Errorf("the table of %s was believed", name)
		}
	}
}

func TestSeeksWorkInASparseRead(t *testing.T) {
	tighten(t)
	options := Options{Sample: sample.Spec{Count: 3}}
	want := take(t, openFile(t, fixtures.Path("gops.mp4"), options), all)
	r, err := openServed(serve(fixtures.Read(t, fixtures.Path("gops.mp4")), all), "a.mp4", options)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if f, err := r.Next(ended); err == nil {
		f.Picture.Release()
	}
	for _, first := range []int{2, 0, 1} {
		if err := r.Seek(want[first].time); err != nil {
			t.Fatal(err)
		}
		if got := take(t, r, all); !slices.Equal(got, want[first:]) || !r.index.IsSparse() {
			t.Errorf("got %v, want %v, and from a sparse read", got, want[first:])
		}
	}
}

func TestOutageAtAnyMomentNeverShortensAVideo(t *testing.T) {
	tighten(t)
	for _, file := range []string{"gops.mp4", "gops.mkv", "gops.ts", "nopts.avi"} {
		for _, spec := range []sample.Spec{{}, {Count: 2}} {
			data := fixtures.Read(t, fixtures.Path(file))
			sound := serve(data, all)
			want, _ := readOut(openServed(sound, file, Options{Sample: spec}))
			for requests, needed := int64(0), all-sound.left.Load(); requests < needed; requests += 1 + needed/12 {
				got, _ := readOut(openServed(serve(data, requests), file, Options{Sample: spec}))
				if want.ended != io.EOF.Error() || !got.equals(want) && (got.ended != errOutage.Error() || !slices.Equal(got.frames, want.frames[:len(got.frames)])) {
					t.Errorf("%s, %+v, after %d requests: %d frames, then %s", file, spec, requests, len(got.frames), got.ended)
				}
			}
		}
	}
}

// Copying a raw stream into MP4 gives its packets rising times, which the first of these bear out.
func TestTimesInStoredOrderAreNotBelieved(t *testing.T) {
	tighten(t)
	folder := t.TempDir()
	for _, arguments := range []string{
		"-f lavfi -i testsrc2=s=160x96:r=25:d=4 -c:v libx264 -g 50 -x264-params b-adapt=0 -force_key_frames expr:lt(n,40) a.h264",
		"-r 25 -i a.h264 -c copy raw.mp4",
	} {
		fixtures.FFmpeg(t, folder, strings.Fields(arguments)...)
	}
	path := filepath.Join(folder, "raw.mp4")
	full := take(t, openFile(t, path, Options{}), all)
	for index := int64(38); index < 48; index++ {
		if got := take(t, openFile(t, path, Options{Sample: frameAt(index)}), all); !slices.Equal(got, full[index:index+1]) {
			t.Errorf("got %v, want %v", got, full[index])
		}
	}
}

func hasUnreadPackets(x *index.Index) bool {
	for _, f := range x.Frames.All() {
		if x.IsSparse() && x.Packet(f.Packet).Unread {
			return true
		}
	}
	return false
}
