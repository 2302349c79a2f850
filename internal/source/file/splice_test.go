package file

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/internal/codec/libav"
	"github.com/framepipe/framepipe/tests/fixtures"
)

func TestOpenGOPsThatWereCutAndJoinedGiveTheirOwnFramesInOrder(t *testing.T) {
	tighten(t)
	folder := t.TempDir()
	ffmpeg := func(arguments string) { fixtures.FFmpeg(t, folder, strings.Fields("-y "+arguments)...) }
	// Key frames are 25 apart, and four leading pictures are shown before each.
	ffmpeg("-f lavfi -i testsrc2=s=64x64:r=25:d=7 -c:v libx265 -x265-params keyint=25:scenecut=0:b-adapt=0:bframes=4:log-level=none source.mp4")
	ffmpeg("-i source.mp4 -c copy -f segment -segment_time 0.5 -reset_timestamps 1 %d.mp4")
	source := take(t, openFile(t, filepath.Join(folder, "source.mp4"), Options{}), all)

	for _, container := range []string{"mp4", "mkv", "ts"} {
		for name, next := range map[string]int{"back": 1, "forward": 4} {
			t.Run(container+" "+name, func(t *testing.T) {
				fixtures.Write(t, fmt.Appendf(nil, "file 0.mp4\nfile 1.mp4\nfile 2.mp4\nfile %d.mp4\nfile %d.mp4\n", next, next+1), folder, "list.txt")
				path := filepath.Join(folder, name+"."+container)
				ffmpeg("-f concat -i list.txt -c copy " + path)
				whole := openFile(t, path, Options{Threads: 3})
				full := take(t, whole, all)
				want := slices.Concat(source[:71], source[25*next:25*next+46])
				if !slices.EqualFunc(full, want, func(a, b seen) bool { return a.sum == b.sum }) || !errors.Is(whole.Damage(), libav.ErrDamaged) {
					t.Fatalf("a full decode gives %v, and the damage %v; want the pictures of %v", full, whole.Damage(), want)
				}
				for _, f := range full[60:] {
					if got := take(t, openFile(t, path, Options{Sample: frameAt(f.index)}), all); !slices.Equal(got, []seen{f}) {
						t.Errorf("got %v, want %v", got, f)
					}
				}
			})
		}
	}
}
