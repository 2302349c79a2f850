package source

import (
	"errors"
	"hash/crc32"
	"io"
	"math/big"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/codec/libav"
	"github.com/framepipe/framepipe/internal/sample"
	"github.com/framepipe/framepipe/tests/fixtures"
)

func openFixture(t *testing.T, name string, host Host) *Source {
	t.Helper()
	settings := Defaults(fixtures.Path(name))
	settings.Choice = backend.CPU
	s, err := Open(settings, host)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

// seen is a frame's index and checksum.
type seen struct {
	index int64
	sum   uint32
}

// sums returns the frames that are left, and the error that ended them.
func sums(t *testing.T, s *Source) (all []seen, err error) {
	for {
		f, err := s.Next(t.Context())
		if err != nil {
			return all, err
		}
		pixels, _ := f.Picture.AppendPacked(nil)
		f.Picture.Release()
		all = append(all, seen{f.Index, crc32.ChecksumIEEE(pixels)})
	}
}

func TestIndicesComeInTheOrderGiven(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 9))
	for _, name := range strings.Fields("gops.mp4 hevc-open-gop.mp4 gops-mpeg2.ts vp9-odd.webm random-35-mpeg4-g20-b2-open1.avi damaged.mp4") {
		s := openFixture(t, name, Host{})
		full, _ := sums(t, s)
		for range 4 {
			var indices []int64
			var want []seen
			for index := 0; len(indices) < 8; {
				if random.IntN(4) > 0 {
					index = random.IntN(len(full))
				}
				indices, want = append(indices, full[index].index), append(want, full[index])
			}
			if err := s.Select(sample.Spec{Indices: indices}); err != nil {
				t.Fatal(err)
			}
			if got, err := sums(t, s); !slices.Equal(got, want) || !errors.Is(err, io.EOF) {
				t.Errorf("%s, frames %v: got %v and %v, want %v", name, indices, got, err, want)
			}
		}
	}
}

func TestASourceGoesOnAfterASamplerFails(t *testing.T) {
	var warnings []string
	s := openFixture(t, "gops.mp4", Host{Warn: func(text string) { warnings = append(warnings, text) }})
	for _, c := range []struct {
		spec   sample.Spec
		frames int
		end    string
	}{
		{sample.Spec{Indices: []int64{0, 300}}, 0, "gops.mp4: frame 300 cannot be taken: there are 300"},
		{sample.Spec{Indices: []int64{-1}}, 0, "frame -1 cannot be taken"},
		{sample.Spec{Count: 3}, 3, "EOF"},
		{sample.Spec{Start: big.NewRat(99, 1)}, 0, "EOF"},
	} {
		if err := s.Select(c.spec); err != nil {
			t.Fatal(err)
		}
		if got, err := sums(t, s); len(got) != c.frames || !strings.Contains(err.Error(), c.end) {
			t.Errorf("%+v: %d frames, then %v", c.spec, len(got), err)
		}
	}
	if len(warnings) != 1 || !strings.Contains(warnings[0], "gops.mp4: no frame fits") {
		t.Errorf("it warned %q", warnings)
	}
	if err := s.Select(sample.Spec{Count: 1, Every: 2}); err == nil {
		t.Error("two samplers at once were taken")
	}
}

// FFmpeg's segment muxer restarts the continuity counters, which marks a sound packet of each segment as corrupt.
func TestOnlyASegmentThatIsCutShortIsDamage(t *testing.T) {
	folder := t.TempDir()
	segment := exec.Command("ffmpeg", "-i", fixtures.Path("gops.mp4"), "-c", "copy", "-f", "segment", "-segment_time", "2", "-segment_list", folder+"/p.m3u8", folder+"/%d.ts")
	if said, err := segment.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, said)
	}
	server := httptest.NewServer(http.FileServer(http.Dir(folder)))
	defer server.Close()
	whole := fixtures.Read(t, folder, "1.ts")
	for _, tenths := range []int{10, 9, 8, 5, 3} {
		fixtures.Write(t, whole[:len(whole)/188*tenths/10*188], folder, "1.ts")
		settings := Defaults(server.URL + "/p.m3u8")
		settings.Choice, settings.FailOnDamage = backend.CPU, true
		s, err := Open(settings, Host{})
		if err != nil {
			t.Fatal(err)
		}
		got, err := sums(t, s)
		s.Close()
		if cut := tenths < 10; errors.Is(err, libav.ErrDamaged) != cut || (len(got) < 300) != cut {
			t.Errorf("with %d tenths of a segment: %d frames, then %v", tenths, len(got), err)
		}
	}
}
