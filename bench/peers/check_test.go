package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// The pictures are ffmpeg's, of a moving pattern over one colour, whose RGB is known by either matrix.
func TestCheckMeasuresColourAndFindsWrongFrames(t *testing.T) {
	t.Chdir("../..")
	s := session{scratch: t.TempDir()}
	run := func(name string, arguments ...string) string {
		path := filepath.Join(s.scratch, name)
		if _, err := output(t.Context(), quietFFmpeg.with(arguments...).with(path)); err != nil {
			t.Fatal(err)
		}
		return path
	}
	generate := func(name, source string) job {
		v, err := probe(t.Context(), run(name, "-f", "lavfi", "-i", source+",setparams=colorspace=bt709", "-frames:v", "30", "-qp", "0", "-colorspace", "bt709"))
		if err != nil {
			t.Fatal(err)
		}
		return job{videos: []*video{v}}
	}

	// By BT.709, these samples are R 183.31, G 105.34 and B 61.73.
	flat := generate("flat.mp4", "color=s=64x48,format=yuv420p,lutyuv=y=118:u=101:v=164")
	picture := filepath.Join(s.scratch, "flat.rgb")
	if err := os.WriteFile(picture, []byte(strings.Repeat("\xb7\x64\x3e", 64*48)), 0o666); err != nil {
		t.Fatal(err)
	}
	e, err := s.check(t.Context(), flat, map[int]string{0: picture})
	if err != nil || fmt.Sprintf("%.1f %.1f", e.Mean, e.Max) != "2.0 5.3" {
		t.Errorf("183, 100, 62 has the error %+v, %v; want a mean of 2.0 and at most 5.3", e, err)
	}

	moving := generate("moving.mp4", "testsrc2=s=192x108")
	jpeg := run("10.jpg", "-i", moving.videos[0].path, "-vf", `select=eq(n\,10)`, "-frames:v", "1", "-q:v", "2")
	for frame, want := range map[int]string{10: "<nil>", 9: "the one at +1", 12: "the one at -2"} {
		if _, err := s.check(t.Context(), moving, map[int]string{frame: jpeg}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("frame 10 given as %d: %v; want %s", frame, err, want)
		}
	}
	if _, err := s.check(t.Context(), flat, map[int]string{0: jpeg}); !strings.Contains(fmt.Sprint(err), "wrong size") {
		t.Errorf("a picture of another size: %v", err)
	}
}
