package file

import (
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/tests/fixtures"
)

func TestMPEG4IsEnteredAtKeyFrames(t *testing.T) {
	random := rand.New(rand.NewPCG(15, 16))
	for _, c := range []struct {
		name, encoding string
		enters         bool
	}{
		{"simple.avi", "-c:v mpeg4", true},
		{"b-frames.avi", "-c:v mpeg4 -bf 2 -flags +mv4+qpel -mpeg_quant 1", true},
		{"b-frames.mp4", "-c:v mpeg4 -bf 3 -data_partitioning 1 -ps 200", true},
		{"headers-once.mkv", "-c:v mpeg4 -bf 1 -flags +cgop -sc_threshold 1000000000", true},
		{"xvid.avi", "-c:v libxvid -gmc 1", true},
		{"packed.avi", "-c:v libxvid -bf 2 -flags +cgop -sc_threshold 1000000000", true},
		{"packed-open.avi", "-c:v libxvid -bf 2", false},
		{"uneven.mkv", "-c:v mpeg4 -bf 2 -vf setpts=PTS*PTS/20+PTS -vsync vfr", true},
		{"interlaced.avi", "-c:v mpeg4 -bf 2 -flags +ildct+ilme", false},
	} {
		path := filepath.Join(t.TempDir(), c.name)
		fixtures.FFmpeg(t, "", append(strings.Fields("-f lavfi -i testsrc2=s=176x144:r=25:d=4 -g 12 -q:v 6 "+c.encoding), path)...)
		full := take(t, openFile(t, path, Options{}), all)
		if threaded := take(t, openFile(t, path, Options{Threads: 3}), all); !slices.Equal(threaded, full) {
			t.Errorf("%s: three threads give other frames than one", c.name)
		}
		for round := range 16 {
			index := int64(len(full) - 1 - round*random.IntN(len(full)/16))
			r := openFile(t, path, Options{Threads: 1 + round%3, Sample: frameAt(index)})
			if got := take(t, r, all); !slices.Equal(got, full[index:index+1]) || c.enters && r.Packets() > 24 {
				t.Errorf("%s: frame %d is %v, want %v; %+v", c.name, index, got, full[index], r.Work())
			}
		}
	}
}
