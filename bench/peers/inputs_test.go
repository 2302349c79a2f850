package main

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestMissingInputsAreDerivedElsewhereAndOnceForEachSource(t *testing.T) {
	o := options{inputs: t.TempDir(), derived: filepath.Join(t.TempDir(), "100%d")}
	hd := filepath.Join(o.inputs, hdInput)
	if _, err := output(t.Context(), quietFFmpeg.with("-f", "lavfi", "-i", "color=s=64x48", "-frames:v", "30", hd)); err != nil {
		t.Fatal(err)
	}
	locate := func() (string, os.FileInfo) {
		path, err := o.locate(t.Context(), aviInput)
		if err != nil {
			t.Fatal(err)
		}
		info, err := os.Stat(path)
		if err != nil {
			t.Fatal(err)
		}
		return path, info
	}
	path, made := locate()
	clips, err := filesIn(path, ".avi")
	if len(clips) != 40 {
		t.Fatalf("%d clips, %v; want 40", len(clips), err)
	}
	if v, err := probe(t.Context(), clips[39]); err != nil || v.Codec != "mpeg4" || v.frames() != 175 || len(v.keys) != 15 {
		t.Errorf("the last clip has %v, %v", v, err)
	}
	if files, err := os.ReadDir(o.inputs); len(files) != 1 {
		t.Errorf("the user's folder has %v, %v", files, err)
	}
	if _, again := locate(); !os.SameFile(made, again) {
		t.Error("the clips were made twice")
	}
	if err := os.Chtimes(hd, time.Time{}, time.Unix(1, 0)); err != nil {
		t.Fatal(err)
	}
	if _, other := locate(); os.SameFile(made, other) {
		t.Error("the clips of another hd.mp4 were used")
	}
	own := filepath.Join(o.inputs, aviInput)
	if err := os.Mkdir(own, 0o777); err != nil {
		t.Fatal(err)
	}
	if path, _ := locate(); path != own {
		t.Errorf("%s was used, and not %s", path, own)
	}
}
