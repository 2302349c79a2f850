package datasets

import (
	"crypto/sha256"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/framepipe/framepipe/tests/fixtures"
)

// Users have these on disk. Every later release must read them as they are.
const (
	version1Input = `{"version":1,"pipeline":"frames","name":"clip","source":"SOURCE","size":SIZE,"mtime":"2001-09-09T01:46:40.000000005Z",` +
		`"status":"done","error":"","frames":1,"config":"ba996c567db9ab2c","backends":{"colorconv":["cpu"],"nvdecsrc":["cpu"],"nvjpegenc":["cpu"]},` +
		`"locations":["{name}/{frame:06}.jpg"],"files":[{"prefix":"clip/","numbers":"000000","suffix":".jpg"}]}` + "\n"
	version1Frame = `{"version":1,"pipeline":"frames","name":"clip","source":"SOURCE","frame":0,"time":0,"width":320,"height":240,` +
		`"path":"clip/000000.jpg","sink":"framesink"}` + "\n"
)

// contentOf follows the description of the format.
func contentOf(file []byte) (digits string) {
	length := min(8192, (len(file)+3)/4)
	for block := range 4 {
		start := (len(file) - length) * block / 3
		digits += fmt.Sprintf("%x", sha256.Sum256(file[start:start+length]))[:10]
	}
	return digits
}

func TestRecordsOfVersion1(t *testing.T) {
	j := newJob(t, 0, "")
	j.add("clip.mp4", "h264.mp4")
	j.write("config.yaml", string(fixtures.Read(t, fixtures.DecodeConfig)))
	fixtures.Check(t, os.Chtimes(j.path("videos/clip.mp4"), time.Time{}, time.Unix(1e9, 5)))
	fill := strings.NewReplacer("SOURCE", j.path("videos/clip.mp4"), "SIZE", fmt.Sprint(len(fixtures.Read(t, j.path("videos/clip.mp4"))))).Replace
	arguments := []string{"videos", "--backend", "cpu", "--set", "nvdecsrc.frames=0"}
	written := j.clean(0, arguments...)
	withContent := strings.Replace(version1Input, `"status"`, `"content":"`+contentOf(fixtures.Read(t, j.path("videos/clip.mp4")))+`","status"`, 1)
	withSourceSize := strings.Replace(version1Frame, `"path"`, `"source_size":[320,240],"path"`, 1)
	if string(written["inputs.jsonl"]) != fill(withContent) || string(written["manifest.jsonl"]) != fill(withSourceSize) {
		t.Errorf("the format has changed:\n%s%s", written["inputs.jsonl"], written["manifest.jsonl"])
	}

	j.write("out/inputs-00001-of-00003.jsonl", fill(version1Input))
	j.write("out/manifest-00001-of-00003.jsonl", fill(version1Frame))
	j.write("out/clip/000000.jpg", "a frame")
	j.run(arguments...).Expect(t, 0, "0 inputs done, 1 already complete")
	j.run("videos", "--set", "nvdecsrc.frames=1").Expect(t, 0, "1 input done")
	j.expectAsIfClean("videos", "--set", "nvdecsrc.frames=1")
}
