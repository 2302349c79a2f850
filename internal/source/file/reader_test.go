package file

import (
	"context"
	"errors"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/codec"
	"github.com/framepipe/framepipe/internal/codec/libav"
	"github.com/framepipe/framepipe/internal/sample"
	"github.com/framepipe/framepipe/internal/source/demux"
	"github.com/framepipe/framepipe/internal/source/index"
	"github.com/framepipe/framepipe/tests/fixtures"
)

type seen struct {
	index int64
	time  time.Duration
	sum   uint32
}

func openFile(t *testing.T, path string, options Options) *Reader {
	t.Helper()
	r, err := Open(t.Context(), path, backend.NewStage(backend.Request{Choice: backend.CPU}, nil), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.Close)
	return r
}

// take reads up to limit frames.
func take(t *testing.T, r *Reader, limit int) (frames []seen) {
	t.Helper()
	for len(frames) < limit {
		f, err := r.Next(t.Context())
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			t.Fatalf("%+v: %v", r.Options, err)
		}
		frames = append(frames, see(f))
	}
	return frames
}

// see releases the frame's picture.
func see(f sample.Frame) seen {
	defer f.Picture.Release()
	pixels, _ := f.Picture.AppendPacked(nil)
	return seen{f.Index, f.Time, crc32.ChecksumIEEE(pixels)}
}

const all = 1 << 30

// tighten makes small files behave as huge ones do: little is kept, so packets are
// sought and frames decoded again.
func tighten(t *testing.T) {
	const frameBytes = 160 * 144 * 3 / 2
	roomy, fetching, indexing := budget, demux.Fetching, index.Budget
	t.Cleanup(func() { budget, demux.Fetching, index.Budget = roomy, fetching, indexing })
	index.Budget = index.Limits{}
	budget = budgets{
		fedPackets: 3000, heldFrames: 6 * frameBytes, ahead: map[backend.Choice]int{backend.CPU: 3 * frameBytes},
	}
	demux.Fetching = demux.FetchLimits{Kept: 40_000, ReadAhead: 16_000, Least: 1000, Most: 5000}
}

// forEachSampler calls check with the frames that a spec must give.
func forEachSampler(t *testing.T, random *rand.Rand, check func(t *testing.T, r *Reader, want []seen)) {
	for _, video := range fixtures.Videos(t) {
		if !strings.HasPrefix(video.File, "random-") && !strings.HasPrefix(video.File, "headers-") {
			continue
		}
		t.Run(video.File, func(t *testing.T) {
			path := fixtures.Path(video.File)
			full := take(t, openFile(t, path, Options{}), all)
			var timeline fixtures.Timeline
			for _, f := range full {
				timeline = append(timeline, sample.Timing{Time: int64(f.time), Key: slices.Contains(video.Keyframes, f.index)})
			}
			for kind := range fixtures.Samplers + 1 {
				spec, want := sample.Spec{}, []seen(nil)
				if kind < fixtures.Samplers {
					spec = timeline.RandomSpec(random, kind)
				}
				picks, _ := spec.Picks(timeline)
				for pick := range picks {
					want = append(want, full[pick.Index])
				}
				check(t, openFile(t, path, Options{Threads: 1 + random.IntN(4), Sample: spec}), want)
			}
		})
	}
}

func TestFramesDoNotDependOnTheBudgets(t *testing.T) {
	tighten(t)
	forEachSampler(t, rand.New(rand.NewPCG(1, 2)), func(t *testing.T, r *Reader, want []seen) {
		if got := take(t, r, all); !slices.Equal(got, want) {
			t.Fatalf("%+v: got %v, want %v", r.Options, got, want)
		}
	})
}

func TestSeeksChangeNeitherIndicesNorSelection(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	forEachSampler(t, random, func(t *testing.T, r *Reader, want []seen) {
		for range min(len(want), 3) {
			first := random.IntN(len(want))
			to := want[first].time
			if r.Sample.Reorders() {
				to = time.Duration(first) * r.Rate().Period()
			} else {
				first = slices.IndexFunc(want, func(s seen) bool { return s.time >= to-time.Millisecond })
			}
			if err := r.Seek(to); err != nil {
				t.Fatal(err)
			}
			count := []int{1, 3, all}[random.IntN(3)]
			if got, want := take(t, r, count), want[first:min(len(want), first+count)]; !slices.Equal(got, want) {
				t.Fatalf("%+v, after a seek to %v: got %v, want %v", r.Options, to, got, want)
			}
		}
	})
}

func TestAReaderTakesOneSamplerAfterAnother(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	var r *Reader
	forEachSampler(t, random, func(t *testing.T, fresh *Reader, want []seen) {
		if r == nil || r.input.Location != fresh.input.Location {
			r = fresh
		}
		// The sampler before may have been left at any point.
		for _, count := range []int{1 + random.IntN(3), all, random.IntN(3)} {
			if err := r.Select(fresh.Sample); err != nil {
				t.Fatal(err)
			}
			if got, want := take(t, r, count), want[:min(count, len(want))]; !slices.Equal(got, want) {
				t.Fatalf("%+v: got %v, want %v", r.Sample, got, want)
			}
		}
	})
}

func TestFramesWithoutTheirReferencesAreAlwaysTheSame(t *testing.T) {
	tighten(t)
	path := fixtures.Path("gops-hevc-cut.mkv")
	full := take(t, openFile(t, path, Options{}), all)
	for _, f := range take(t, openFile(t, path, Options{Sample: sample.Spec{ClipLength: 3, ClipStride: 5}}), all) {
		if f != full[f.index] {
			t.Fatalf("frame %d differs", f.index)
		}
	}
}

func TestDecoderKeepsNoHeadersFromALaterPart(t *testing.T) {
	for _, spec := range []sample.Spec{{}, {Every: 9}} {
		r := openFile(t, fixtures.Path("headers-later.mp4"), Options{Sample: spec})
		first := take(t, r, all)
		if err := r.Seek(0); err != nil {
			t.Fatal(err)
		}
		if again := take(t, r, all); !slices.Equal(again, first) || r.Damage() != nil {
			t.Errorf("%+v: the second time gives other frames, or the damage %v", spec, r.Damage())
		}
	}
}

// An unfinished download: reading all its zeros would take hours.
func TestCloseInterruptsTheSearchForAPacket(t *testing.T) {
	start := fixtures.Read(t, fixtures.Path("gops.mkv"))
	path := fixtures.Write(t, start[:len(start)/2], t.TempDir(), "a.mkv")
	if err := os.Truncate(path, 1<<40); err != nil {
		t.Fatal(err)
	}
	r, err := Open(t.Context(), path, backend.NewStage(backend.Request{Choice: backend.CPU}, nil), Options{Sample: sample.Spec{Count: 1}})
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if _, err := r.Next(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
	r.Close()
}

func TestFileThatChangesIsNotMixedUp(t *testing.T) {
	tighten(t)
	path := fixtures.Write(t, fixtures.Read(t, fixtures.Path("gops.ts")), t.TempDir(), "a.ts")
	r := openFile(t, path, Options{Sample: sample.Spec{Count: 3}})
	take(t, r, all)
	if err := errors.Join(os.WriteFile(path, fixtures.Read(t, fixtures.Path("h264.ts")), 0o644), r.Seek(0)); err != nil {
		t.Fatal(err)
	}
	if _, err := r.Next(t.Context()); !errors.Is(err, demux.ErrChanged) {
		t.Errorf("got %v", err)
	}
}

func TestGOPsAreDecodedSideBySide(t *testing.T) {
	r := openFile(t, fixtures.Path("gops.mp4"), Options{Threads: 4, Sample: sample.Spec{Count: 10}})
	meeting := &meeting{wanted: 4, met: make(chan struct{})}
	r.index.Decoders.Backend, r.index.Decoders.OpenOnGPU = backend.GPU, func(bool) (codec.Decoder, error) {
		opened, err := r.stream.NewDecoder(1, false)
		return software{opened}, errors.Join(err, meeting.attend())
	}
	if got := take(t, r, all); len(got) != 10 || r.index.Decoders.Backend != backend.GPU {
		t.Errorf("%d frames, and %d decoders were at work at once", len(got), meeting.arrived.Load())
	}
}

// software stands where a GPU's decoder would.
type software struct{ *libav.Decoder }

func (s software) Send(packet *libav.Packet, _ bool) error { return s.Decoder.Send(packet) }

// meeting holds each decoder back until enough have started.
type meeting struct {
	wanted  int32
	arrived atomic.Int32
	met     chan struct{}
}

func (m *meeting) attend() error {
	if m.arrived.Add(1) == m.wanted {
		close(m.met)
	}
	select {
	case <-m.met:
		return nil
	case <-time.After(time.Minute): // only ends a hang
		return errors.New("the others never came")
	}
}

func TestNextCanBeInterruptedAndCalledAgain(t *testing.T) {
	r := openFile(t, fixtures.Path("gops.mp4"), Options{Sample: sample.Spec{Every: 7}})
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for want := int64(0); want < 300; want += 7 {
		f, err := r.Next(ended)
		if errors.Is(err, context.Canceled) {
			f, err = r.Next(t.Context())
		}
		if err != nil || f.Index != want {
			t.Fatalf("got frame %d and %v, want frame %d", f.Index, err, want)
		}
		f.Picture.Release()
	}
}
