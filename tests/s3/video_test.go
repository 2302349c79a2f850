package s3

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"math/big"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/sample"
	"github.com/framepipe/framepipe/tests/fixtures"
	"github.com/framepipe/framepipe/tests/stages"
)

// recipe makes a video with sound and GOPs of 2 s, by repeating 4 s.
type recipe struct{ name, codec, muxing string }

const (
	h264 = "-c:v libx264 -preset veryfast -g 60 -sc_threshold 0"
	hevc = "-c:v libx265 -preset ultrafast -x265-params keyint=60:scenecut=0:open-gop=1"
)

func (r recipe) make(t testing.TB, seconds int) string {
	folder := t.TempDir()
	for _, arguments := range []string{
		"-f lavfi -i testsrc2=s=320x180:r=30:d=4,noise=alls=30:allf=t -f lavfi -i sine=d=4 -b:v 2M " + r.codec + " part.mp4",
		fmt.Sprintf("-stream_loop %d -i part.mp4 -c copy %s %s", seconds/4-1, r.muxing, r.name),
	} {
		fixtures.FFmpeg(t, folder, strings.Fields(arguments)...)
	}
	return filepath.Join(folder, r.name)
}

// frames describes each frame, and returns the error after the last.
func frames(t testing.TB, location string, spec sample.Spec) (described []string, err error) {
	whole, err := stages.Decode(t.Context(), location, stages.On(backend.CPU), stages.Options{Threads: 2, Sample: spec}, func(f sample.Frame) error {
		described = append(described, fmt.Sprint(f.Index, f.Time, crc32.ChecksumIEEE(fixtures.Must(f.Picture.AppendPacked(nil)))))
		return nil
	})
	return described, cmp.Or(err, whole.Damage)
}

// fetched compares a remote reading with the local one, and returns its share of the file's bytes, and its requests.
func fetched(t testing.TB, b *Bucket, path string, size int, spec sample.Spec) (share float64, requests int64) {
	t.Helper()
	b.Downloaded.Store(0)
	b.Requests.Store(0)
	want, localErr := frames(t, path, spec)
	got, err := frames(t, b.URL(filepath.Base(path)), spec)
	if err = cmp.Or(localErr, err); err != nil || len(got) == 0 || !slices.Equal(got, want) {
		t.Errorf("%+v: %v\n got %q\nwant %q", spec, err, got, want)
	}
	return float64(b.Downloaded.Load()) / float64(size), b.Requests.Load()
}

func TestSamplingFetchesLittleOfALongFile(t *testing.T) {
	t.Parallel()
	b := NewBucket(t)
	for _, r := range []recipe{{"h264.mp4", h264, ""}, {"hevc.mov", hevc, "-movflags faststart"}} {
		path := r.make(t, 160)
		data := fixtures.Read(t, path)
		b.Put(r.name, data)
		for _, spec := range []sample.Spec{{Count: 3}, {Times: []*big.Rat{big.NewRat(150, 1)}}, {Start: big.NewRat(141, 1), End: big.NewRat(143, 1)}} {
			if share, _ := fetched(t, b, path, len(data), spec); share > 0.15 {
				t.Errorf("%s, %+v: fetched %.0f%%", r.name, spec, 100*share)
			}
		}
		if share, requests := fetched(t, b, path, len(data), sample.Spec{Keyframes: true}); share > 1.02 || requests > 50 {
			t.Errorf("%s: reading through fetched %.0f%% in %d requests", r.name, 100*share, requests)
		}
	}
}

func TestNetworkTroubleNeverShortensAVideo(t *testing.T) {
	t.Parallel()
	b, path := NewBucket(t), recipe{"a.mkv", h264, ""}.make(t, 20)
	data, spec := fixtures.Read(t, path), sample.Spec{Keyframes: true}
	url := b.Put("a.mkv", data)
	b.Inject(First(SlowDown, None, BreakBody, Drop, None, InternalError, BreakBody))
	fetched(t, b, path, len(data), spec)

	var requests atomic.Int64
	b.Inject(func(*http.Request) Fault {
		if requests.Add(1) > 5 {
			return Drop
		}
		return None
	})
	if got, err := frames(t, url, spec); err == nil || !strings.Contains(err.Error(), "cannot be reached") {
		t.Errorf("%d frames, then %v", len(got), err)
	}
}

func TestProbeReadsAnObject(t *testing.T) {
	t.Parallel()
	b, path := NewBucket(t), fixtures.Path("gops.mp4")
	url := b.Put("a b+c%.mp4", fixtures.Read(t, path))
	remote := fixtures.Pipeline(t, nil, "probe", "--json", url)
	if local := fixtures.Pipeline(t, nil, "probe", "--json", path); remote.Status != 0 || remote.Output != strings.Replace(local.Output, path, url, 1) {
		t.Errorf("got\n%s\nwant\n%s", remote.Output, local.Output)
	}
	fixtures.Pipeline(t, nil, "probe", b.URL("b.mp4")).Expect(t, 1, b.URL("b.mp4")+": no such object or prefix")
	fixtures.Pipeline(t, nil, "probe", b.Put("c.mp4", nil)).Expect(t, 1, "the file is empty")
}

// BenchmarkFetched gives the figures of docs/dev/benchmarks.md.
func BenchmarkFetched(b *testing.B) {
	bucket := NewBucket(b)
	for _, r := range []recipe{
		{"h264.mp4", h264, ""}, {"hevc.mp4", hevc, ""}, {"fragments.mp4", h264, "-movflags frag_keyframe+empty_moov"}, {"h264.mkv", h264, ""}, {"h264.ts", h264, ""},
	} {
		path := r.make(b, 600)
		data := fixtures.Read(b, path)
		bucket.Put(r.name, data)
		for name, spec := range map[string]sample.Spec{
			"count=7": {Count: 7}, "times=10": {Times: []*big.Rat{big.NewRat(10, 1)}}, "times=570": {Times: []*big.Rat{big.NewRat(570, 1)}},
			"fps=0.1": {Rate: big.NewRat(1, 10)}, "keyframes": {Keyframes: true},
		} {
			b.Run(r.name+"/"+name, func(b *testing.B) {
				b.Setenv("XDG_CACHE_HOME", b.TempDir()) // the figures are for a first reading
				share, requests := fetched(b, bucket, path, len(data), spec)
				b.ReportMetric(100*share, "%")
				b.ReportMetric(float64(requests), "requests")
				b.ReportMetric(float64(len(data))/1e6, "file-MB")
			})
		}
	}
}
