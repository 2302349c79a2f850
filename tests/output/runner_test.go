package output

import (
	"bytes"
	"os"
	"testing"

	"github.com/framepipe/framepipe/tests/fixtures"
)

// withConfig enters a folder that has the video as a.mov, and c.yaml with those stages.
func withConfig(t *testing.T, stages string) {
	enter(t)
	fixtures.Write(t, fixtures.Read(t, video), "a.mov")
	fixtures.Write(t, []byte("pipelines: {p: {stages: ["+stages+"]}}"), "c.yaml")
}

func TestASamplesSourceDoesNotDependOnItsSpelling(t *testing.T) {
	withConfig(t, `nvdecsrc: {count: 1}, colorconv, framesink: {location: "${output}/{shard}.tar"}`)
	here, _ := os.Getwd()
	fixtures.Pipeline(t, nil, "run", "c.yaml", "./a.mov", "-o", "typed").Expect(t, 0)
	fixtures.Pipeline(t, nil, "run", "c.yaml", here+"/a.mov", "-o", "whole").Expect(t, 0)
	if shard := fixtures.Read(t, "typed/0.tar"); !bytes.Contains(shard, []byte(`"source":"a.mov"`)) || !bytes.Equal(shard, fixtures.Read(t, "whole/0.tar")) {
		t.Error("the shard depends on how the input was spelt")
	}
}

func TestSidecarsTakeTheNameAndThePath(t *testing.T) {
	withConfig(t, `nvdecsrc: {count: 1}, colorconv, framesink: {location: "${output}/{name}.tar", sidecars: {id: name, src: video}}`)
	fixtures.Write(t, []byte("Video,Name,label\n./a.mov,first,cat\n"), "t.csv")
	fixtures.Pipeline(t, nil, "run", "c.yaml", "@t.csv", "-o", "out").Expect(t, 0)
	withNumPy(t, `
import tarfile
read = lambda extension: tarfile.open("out/first.tar").extractfile("first_000000." + extension).read()
equal((read("id"), read("src"), json.loads(read("json"))["labels"]), (b"first", b"./a.mov", {"label": "cat"}))`)
}
