package index

import (
	"math"
	"path/filepath"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/codec"
	"github.com/framepipe/framepipe/internal/codec/libav"
	"github.com/framepipe/framepipe/internal/source/demux"
	"github.com/framepipe/framepipe/tests/fixtures"
)

// openIndex returns an index for the caller to close.
func openIndex(t *testing.T, path string, options Options) *Index {
	t.Helper()
	input := &demux.Input{Location: demux.Location(path)}
	demuxer, err := input.Open()
	if err != nil {
		t.Fatal(err)
	}
	stream, err := demuxer.Describe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(stream.Close)
	decoders, err := codec.NewDecoders(stream, backend.NewStage(backend.Request{Choice: backend.CPU}, nil), 1, &codec.Counts{})
	if err != nil {
		t.Fatal(err)
	}
	return New(input, demuxer, stream, decoders, options)
}

// indexOf lists all the frames of a file.
func indexOf(t *testing.T, path string) *Index {
	t.Helper()
	x := openIndex(t, path, Options{Inspect: true, Predict: true})
	t.Cleanup(x.Close)
	if _, err := x.Reach(t.Context(), math.MaxInt64); err != nil {
		t.Fatal(err)
	}
	return x
}

// silentDecoder takes packets and gives no frame.
type silentDecoder struct{}

func (silentDecoder) Send(*libav.Packet, bool) error      { return nil }
func (silentDecoder) Receive() (libav.Frame, bool, error) { return libav.Frame{}, false, nil }
func (silentDecoder) Close()                              {}

func TestTheCPUCountsAgainWhereTheGPUFoundNoFrame(t *testing.T) {
	defer func(usual Limits) { Budget = usual }(Budget)
	Budget.LeastShared = 1
	// Without its only IDR picture, the whole stream must be decoded to be counted.
	path := filepath.Join(t.TempDir(), "a.mkv")
	fixtures.FFmpeg(t, "", append(strings.Fields(`-f lavfi -i testsrc2=s=64x64:r=25:d=2 -x264-params intra-refresh=1:keyint=10 -bsf:v noise=drop=lt(n\,10)`), path)...)
	options := Options{Inspect: true, Predict: true, Cached: true}
	onGPU := openIndex(t, path, options)
	onGPU.Decoders.Backend, onGPU.Decoders.OpenOnGPU = backend.GPU, func(bool) (codec.Decoder, error) { return silentDecoder{}, nil }
	_, err := onGPU.Reach(t.Context(), 0)
	fixtures.ExpectError(t, "the GPU's index", err, "the GPU decoded no frame")
	onGPU.Close()
	onCPU := openIndex(t, path, options)
	defer onCPU.Close()
	if found, err := onCPU.Reach(t.Context(), 0); !found {
		t.Errorf("the CPU finds no frame: %v", err)
	}
}

func TestPacketsAreReadAgainBySeeking(t *testing.T) {
	defer func(roomy Limits) { Budget = roomy }(Budget)
	Budget = Limits{}
	for _, file := range strings.Fields("gops.mp4 gops.mkv gops.ts gops.h264 gops-hevc.mp4 gops-vp9.webm gops-mpeg2.ts") {
		x := indexOf(t, fixtures.Path(file))
		for _, sixths := range []int{1, 3, 5} {
			f := x.Frames.At(x.Frames.Len() * sixths / 6)
			for number := f.Origin; number <= f.Last; number++ {
				packet, err := x.Load(t.Context(), number)
				if err != nil {
					t.Fatalf("%s: %v", file, err)
				}
				packet.Free()
			}
		}
		if c := &x.packets.cursor; !c.sought || c.lost {
			t.Errorf("%s: sought %v, lost %v", file, c.sought, c.lost)
		}
	}
}
