package index

import (
	"math"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/codec"
	"github.com/framepipe/framepipe/internal/source/demux"
	"github.com/framepipe/framepipe/tests/fixtures"
)

// indexOf lists all the frames of a file.
func indexOf(t *testing.T, path string) *Index {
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
	x := New(input, demuxer, stream, decoders, Options{Inspect: true, Predict: true})
	t.Cleanup(x.Close)
	if _, err := x.Reach(t.Context(), math.MaxInt64); err != nil {
		t.Fatal(err)
	}
	return x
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
