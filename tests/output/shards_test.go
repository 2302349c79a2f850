package output

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/output/shard"
	"github.com/framepipe/framepipe/tests/fixtures"
)

var row = []shard.Label{{Name: "Caption", Text: "a \"dog\",\nné"}, {Name: "label", Text: "7", JSON: []byte("7")}}

func TestWebDatasetReadsShards(t *testing.T) {
	enter(t)
	labelled := output.Job{Labels: row}
	for _, folder := range []string{"a", "again"} {
		succeed(t, "NOISE count=24 short=repeat ! colorconv ! framesink name=sink sidecars=txt=caption,cls=label shard-size=50kB location="+folder+"/{shard:02}.tar", labelled)
	}
	succeed(t, "NOISE frames=0,5,10 clip-length=3 ! colorconv format=RGBP ! framesink sample=clip shard-size=1B location=clips/{name}-{shard}.tar")
	succeed(t, "NOISE every=5 clip-length=2 ! colorconv ! framesink sample=input location={name}.tar")
	succeed(t, floats("RGB", "float32", 11*17*3*4)+" ! framesink location=floats.tar")
	for _, c := range [][2]string{{"fpnvjpegenc", "jpg"}, {"pngenc", "png"}} {
		succeed(t, fmt.Sprintf("NOISE ! colorconv ! %s ! tee name=t ! queue ! framesink location=%s.tar t. ! queue ! multifilesink location=%%d.%[2]s", c[0], c[1]))
	}
	expected := []string{"a/00.tar", "a/01.tar", "a/02.tar"}
	if got := slices.DeleteFunc(written(t), func(path string) bool { return !strings.HasPrefix(path, "a/") }); !slices.Equal(got, expected) {
		t.Fatalf("%q", got)
	}
	for _, path := range expected {
		if !bytes.Equal(fixtures.Read(t, path), fixtures.Read(t, "again", path[2:])) {
			t.Errorf("%s differs between two runs", path)
		}
	}
	withWebDataset(t, `
about = {"name": "noise", "source": "noise.mov", "width": 33, "height": 17, "source_size": [33, 17]}
samples = read("a/*.tar")
equal([s["__key__"] for s in samples], [f"noise_{i:06}" for i in range(24)])
for i, s in enumerate(samples):
    equal(members(s), ["cls", "json", "npy", "txt"])
    same(s["npy"], src[i // 2])
    equal((s["txt"], s["cls"]), ('a "dog",\nné', 7))
    equal(s["json"], about | {"frame": i // 2, "time": i // 2 / 10, "labels": {"Caption": s["txt"], "label": 7}})

equal(len(glob.glob("clips/*")), 3)
for clip, first in enumerate([0, 5, 9]):
    [s] = read(f"clips/noise-{clip}.tar")
    indices = [first, first + 1, first + 2]
    same(np.stack([s[name] for name in members(s)[:-1]]), src[indices].transpose(0, 3, 1, 2))
    equal(s["json"], about | {"clip": clip, "frames": indices, "times": [i / 10 for i in indices]})

[s] = read("noise.tar")
equal((s["json"]["frames"], s["json"]["clips"]), ([0, 1, 5, 6, 10, 11], [0, 0, 1, 1, 2, 2]))
same(np.stack([s[f"{i:06}.npy"] for i in range(6)]), src[s["json"]["frames"]])

same(np.stack([s["npy"] for s in read("floats.tar")]), src.reshape(-1).view("<f4").reshape(9, 17, 11, 3))
for kind in "jpg", "png":
    equal([(s[kind], s["json"]["width"]) for s in read(kind + ".tar")], [(open(f"{i}.{kind}", "rb").read(), 33) for i in range(12)])
`)
}

// spool returns what a job gets of two frames of an input.
func spool(t *testing.T, name string) (spooled output.Spool, entries []output.Entry) {
	t.Helper()
	job := output.Job{
		Scratch: t.TempDir(),
		Claim:   func(path string, _ output.Use) error { return fmt.Errorf("%s was claimed", path) },
		Wrote:   func(e output.Entry) { entries = append(entries, e) },
		Spooled: func(s output.Spool) { spooled = s },
	}
	pipeline := parse(t, "NOISE name=source frames=3,4 ! colorconv ! framesink name=sink shard-size=1kB location={shard}.tar", job)
	fixtures.Check(t, pipeline.Element("source").SetProperty("input-name", name))
	fixtures.Check(t, pipeline.Play())
	return spooled, entries
}

func TestSpoolsOfAnyNameMakeAShard(t *testing.T) {
	enter(t)
	names := []string{"a.b", "a%2Eb", "a", "a_000000", "__meta__/x", "dir.v1/clip.1", "caf\xe9", "café 日本", "line\nbreak", strings.Repeat("long", 70)}
	var whole, less bytes.Buffer
	for _, name := range names {
		spooled, entries := spool(t, name)
		data := fixtures.Read(t, spooled.File)
		if size := int64(len(data)); !slices.Equal(spooled.Ends, []int64{size / 2, size}) || spooled.Sink != "sink" || spooled.Location != "{shard}.tar" || spooled.ShardSize != 1000 {
			t.Fatalf("%d bytes in %+v", size, spooled)
		}
		want := output.Entry{Sink: "sink", Frame: 4, Time: 4e8, Width: width, Height: height, PixelAspect: frame.Square, Bytes: width * height * 3, Row: -1, Sample: 1, Member: shard.Key(name, "000001") + ".npy"}
		want.Geometry.SourceSize[0], want.Geometry.SourceSize[1] = width, height
		if got, _ := shard.NameOf(want.Member); len(entries) != 2 || entries[1] != want || got != name {
			t.Errorf("%q: %+v", name, entries)
		}
		whole.Write(data)
		if name != "a" && name != "caf\xe9" {
			less.Write(data)
		}
	}
	expectFiles(t)
	whole.Write(shard.Trailer())
	less.Write(shard.Trailer())
	fixtures.Write(t, whole.Bytes(), "whole.tar")

	var copied bytes.Buffer
	kept, err := shard.Without(&copied, bytes.NewReader(whole.Bytes()), func(name string) bool { return name == "a" || name == "caf\xe9" })
	if kept != 16 || err != nil || !bytes.Equal(copied.Bytes(), less.Bytes()) {
		t.Errorf("%d samples, %d bytes of %d: %v", kept, copied.Len(), less.Len(), err)
	}
	if _, err := shard.Without(&copied, bytes.NewReader(whole.Bytes()[:1000]), func(string) bool { return false }); err == nil {
		t.Error("a shard that is cut short was copied")
	}
	withWebDataset(t, fmt.Sprintf(`
from urllib.parse import unquote_to_bytes
names = [bytes.fromhex(name) for name in "%s".split()]
samples = read("whole.tar")
equal([unquote_to_bytes(s["__key__"]) for s in samples], [name + serial for name in names for serial in (b"_000000", b"_000001")])
for i, s in enumerate(samples):
    assert "." not in s["__key__"]
    equal(members(s), ["json", "npy"])
    same(s["npy"], src[3 + i %% 2])
`, strings.Trim(fmt.Sprintf("%x", names), "[]")))
}

func TestLiveShardsGoOnAfterARestart(t *testing.T) {
	enter(t)
	const line = "NOISE loop=true ! colorconv ! framesink name=sink shard-size=15kB location={name}-{shard:06}.tar"
	succeed(t, strings.Replace(line, "loop=true", "loop=true num-buffers=7", 1))
	expectFiles(t, "noise-000000.tar", "noise-000001.tar")

	// This one is stopped with a shard open.
	var run output.Run
	pipeline := start(t, strings.Replace(line, "15kB", "1GB", 1), output.Job{Run: &run})
	fixtures.Await(t, "frames were written", func() bool { return run.Frames.Load() > 1 })
	pipeline.Stop()
	expectFiles(t, "noise-000000.tar", "noise-000001.tar", "noise-000002.tar")
	if info, err := os.Stat("noise-000002.tar"); err != nil || info.Size() < run.Bytes.Load() {
		t.Errorf("%v, for %d bytes", err, run.Bytes.Load())
	}
	withWebDataset(t, fmt.Sprintf(`
samples = read("*.tar")
equal([s["json"]["frame"] for s in samples], [*range(7), *range(%d)])
equal(len({s["__key__"] for s in samples}), len(samples))
for s in samples:
    same(s["npy"], src[s["json"]["frame"] %% 12])
    assert s["json"]["captured"].endswith("Z")
`, run.Frames.Load()))
}
