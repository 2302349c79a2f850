package datasets

import (
	"bytes"
	"encoding/json"
	"fmt"
	"image"
	_ "image/jpeg"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/tests/fixtures"
	"github.com/framepipe/framepipe/tests/outcome"
)

func TestRecordsDescribeEveryFrameAndInput(t *testing.T) {
	j := newJob(t, 2, toAll)
	j.write("videos/broken.mp4", "not a video")
	j.run("videos", "absent.mp4").Expect(t, 1, "2 inputs done, 2 failed: 51 frames")
	out := j.read()
	inputs, frames := out.Inputs(t), map[string]int{}
	if in := inputs["v00"]; in.Version != 1 || in.Status != "done" || in.Frames != 15 || in.Source != j.path("videos/v00.mp4") ||
		len(in.Config) != 16 || !slices.Equal(in.Backends["nvdecsrc"], []string{fixtures.Backend}) {
		t.Errorf("%+v", in)
	}
	for name, cause := range map[string]string{"broken": "not a readable video file", "absent": "no such file"} {
		if in := inputs[name]; in.Status != "failed" || !strings.HasPrefix(in.Error, cause) {
			t.Errorf("%+v", in)
		}
	}
	for _, f := range out.Manifest(t) {
		frames[f.Sink]++
		data := out[f.Path]
		if f.Member != "" {
			data = out.Members(t, f.Path)[f.Member]
		}
		if f.Row != nil {
			if *f.Row != f.Frame/4 || !bytes.Contains(data, fmt.Appendf(nil, "%d, %d, %d, 3)", inputs[f.Name].Frames, f.Height, f.Width)) {
				t.Errorf("%+v does not fit its array", f)
			}
		} else if size, _, err := image.DecodeConfig(bytes.NewReader(data)); err != nil || size.Width != f.Width || size.Height != f.Height ||
			!bytes.Equal(data, out[fmt.Sprintf("%s/%06d.jpg", f.Name, f.Frame)]) {
			t.Errorf("%+v does not fit its picture: %v", f, err)
		}
		if off := f.Time - float64(f.Frame)/30; off < -1e-6 || off > 1e-6 || f.Source != inputs[f.Name].Source || f.Version != 1 {
			t.Errorf("%+v", f)
		}
	}
	if len(frames) != 3 || frames["framesink"] != 17 {
		t.Errorf("by sink: %v", frames)
	}

	before := j.stamps()
	j.run("videos", "absent.mp4").Expect(t, 1, "0 inputs done, 2 already complete, 2 failed")
	outcome.Same(t, j.stamps(), before)
}

func TestWhatMakesARunRedoAnInput(t *testing.T) {
	j := newJob(t, 4, toFiles)
	j.run().Expect(t, 0, "4 inputs done")
	before := j.stamps()
	j.run("./videos/", "--backend", "auto", "--set", "nvdecsrc.threads=3", "--set", "nvjpegenc.quality=90", "-o", j.path("out")+"/").Expect(t, 0, "4 already complete")
	j.edit("  p:", "  renamed:")
	j.run().Expect(t, 0, "4 already complete")
	j.edit("  renamed:", "  p:")
	outcome.Same(t, j.stamps(), before)

	j.grow("v00.mp4")
	j.grow("v01.mp4")
	fixtures.Check(t, os.RemoveAll(j.path("out/v02")))
	j.run().Expect(t, 0, "3 inputs done, 1 already complete")
	j.expectAsIfClean()
	j.run("--force").Expect(t, 0, "4 inputs done: ")

	mine := []string{"out/v00/000001.jpg", "out/v00/notes.txt"}
	for _, file := range mine {
		j.write(file, "the user's own")
	}
	j.edit("every: 4", "every: 7")
	j.run().Expect(t, 0, "4 inputs done: ")
	for _, file := range mine {
		fixtures.Check(t, os.Remove(j.path(file)))
	}
	j.expectAsIfClean()

	j.edit("pipelines", "manifest: false\npipelines")
	j.run().Expect(t, 0, "4 inputs done: ")
	j.edit("every: 7", "every: 9")
	j.run().Expect(t, 0, "4 inputs done: ")
	j.expectAsIfClean()
	if j.has("manifest.jsonl")() {
		t.Error("the manifest is still there")
	}
}

func TestAnInputThatIsGoneKeepsItsOutputAndItsName(t *testing.T) {
	j := newJob(t, 2, toShards)
	j.run().Expect(t, 0)
	before := j.stamps()
	fixtures.Check(t, os.Remove(j.path("videos/v00.mp4")))
	j.run("videos/v00.mp4", "--force").Expect(t, 1, "no such file")
	outcome.Same(t, j.stamps(), before)

	j.add("v00.mkv", "h264-532.mp4")
	j.add("v01.mkv", "h264-532.mp4")
	j.grow("v01.mp4")
	j.run().Expect(t, 0, "3 inputs done")
	out := j.read()
	out.Samples(t)
	if in := out.Inputs(t); len(in) != 4 || in["v00"].Frames != 15 || in["v01"].Frames != 2 || in["v00.mkv"].Frames != 2 || in["v01.mkv"].Frames != 2 {
		t.Errorf("%+v", in)
	}
	if kept := out.Members(t, "shard-000.tar"); len(kept) != 30 {
		t.Errorf("the first shard has %d members, and not just those of v00", len(kept))
	}
}

func TestAMistypedPathReservesNoName(t *testing.T) {
	j := newJob(t, 1, toFiles)
	j.run("vidoes/v00.mp4").Expect(t, 1)
	j.run().Expect(t, 0)
	j.expectAsIfClean()
}

func TestShardsAreRedoneWhole(t *testing.T) {
	j := newJob(t, 12, toShards)
	j.run("-j", "5").Expect(t, 0)
	out := j.read()
	outcome.Same(t, out.Exactly(), j.clean(0, "-j", "1").Exactly())
	inputs, sharing := out.Inputs(t), 0
	for _, in := range inputs {
		if size := len(out[in.Shards[0]]); len(in.Shards) != 1 || size > 160e3 || size < 80e3 && in.Shards[0] != inputs["v11"].Shards[0] {
			t.Errorf("%s is in %v, of %d bytes", in.Name, in.Shards, size)
		} else if in.Shards[0] == inputs["v05"].Shards[0] {
			sharing++
		}
	}
	j.grow("v05.mp4")
	j.run().Expect(t, 0, fmt.Sprintf("%d inputs done, %d already complete", sharing, 12-sharing))
	j.expectAsIfClean()

	j.edit("120kB", "20kB")
	j.run().Expect(t, 0, "12 inputs done")
	out = j.read()
	if len(out.Inputs(t)["v00"].Shards) < 3 {
		t.Errorf("a large input is in %v", out.Inputs(t)["v00"].Shards)
	}
	outcome.Same(t, out.Exactly(), j.clean(0).Exactly())

	// However the old shards go, the new ones are numbered as in a first run.
	for _, edit := range [][3]string{{"20kB", "200kB", "5"}, {"width: 64", "width: 160", "1"}, {"width: 160", "width: 48", "3"}} {
		j.edit(edit[0], edit[1])
		j.run("-j", edit[2]).Expect(t, 0, "12 inputs done")
		j.expectAsIfClean()
	}
}

func TestAFileIsNeverTakenFromAnInputThatIsDone(t *testing.T) {
	j := newJob(t, 2, strings.Replace(toFiles, "{name}/", "", 1))
	j.run("-j", "1").Expect(t, 1, "v01.mp4: ", "would be written twice")
	first, frames := j.read(), j.frames()
	j.run().Expect(t, 1, "1 already complete, 1 failed", "would be written twice")
	outcome.Same(t, j.read().Exactly(), first.Exactly())

	// One that is not listed gives way only by force, and then whole.
	j.run("videos/v01.mp4").Expect(t, 1, `000000.jpg is the output of "v00"`, "--force")
	keeps(t, j.frames(), frames)
	j.run("videos/v01.mp4", "--force").Expect(t, 0, "1 input done")
	j.expectAsIfClean("videos/v01.mp4")
}

func TestNamesThatAreNotUTF8AreSkippedToo(t *testing.T) {
	j := newJob(t, 0, toAll)
	for _, name := range []string{"caf\xe9", "caf\xe8", `"a\udc80" <b>`, "😀\n"} {
		j.add(name+".mp4", "h264-530.mp4")
	}
	j.run().Expect(t, 0, "4 inputs done")
	j.run().Expect(t, 0, "4 already complete")
	python := `import json, os; print(sum(os.path.exists("out/" + l["path"]) and os.path.exists(l["source"]) for l in map(json.loads, open("out/manifest.jsonl"))))`
	fixtures.Run(t, fixtures.In(j.folder, fixtures.Command(t, []string{"PYTHONUTF8=1"}, "/usr/bin/python3", "-c", python))).Expect(t, 0, "24")
	j.edit("every: 4", "every: 3")
	j.run().Expect(t, 0, "4 inputs done")
	j.expectAsIfClean()
}

func TestRowsSetPropertiesAndLabelTheRecords(t *testing.T) {
	j := newJob(t, 1, "")
	j.configure(`nvdecsrc: {start: "${row.start}", count: 2}, colorconv: {width: 64}, nvjpegenc,
      framesink: {location: "${output}/${row.split}/{shard}.tar", sample: input, sidecars: {txt: caption}}`)
	table := "\ufeffPath;Name;Start;Split;Caption\r\nvideos/v00.mp4;a;0;train;\"one; two\"\r\n\r\nvideos/v00.mp4;b;1,5;val;three\r\nvideos/v00.mp4;c;1;train;four\r\n"
	j.write("clips.csv", table)
	j.run("@clips.csv").Expect(t, 0, "3 inputs done")
	out := j.read()
	if train, val := out.Members(t, "train/0.tar"), out.Members(t, "val/0.tar"); string(train["a_000000.txt"]) != "one; two" || string(train["c_000000.txt"]) != "four" || string(val["b_000000.txt"]) != "three" {
		t.Errorf("the shards have %d and %d members, without the captions", len(train), len(val))
	}
	for _, f := range out.Manifest(t) {
		if f.Name == "b" && (f.Time < 1.5 || string(f.Labels["caption"]) != `"three"` || string(out.Inputs(t)["b"].Labels["split"]) != `"val"`) {
			t.Errorf("%+v", f)
		}
	}
	j.write("clips.csv", strings.Replace(table, "three", "five", 1))
	j.run("@clips.csv").Expect(t, 0, "1 input done, 2 already complete")
	j.expectAsIfClean("@clips.csv")

	before := j.stamps()
	j.write("clips.csv", strings.Replace(table, "a;0", "a;soon", 1)[:strings.Index(table, "\r\n\r\n")+3])
	j.run("@clips.csv").Expect(t, 1, "clips.csv:2", "start")
	j.write("clips.csv", strings.Replace(table, "Caption", "Captoin", 1))
	j.run("@clips.csv").Expect(t, 2, "caption", "aptoin")
	outcome.Same(t, j.stamps(), before)
}

func TestASignedURLIsTheSameInputAndKeepsItsSecret(t *testing.T) {
	j := newJob(t, 1, toAll)
	url := strings.Replace(fixtures.ServeFolder(t, j.path("videos")), "//", "//user:hush-password@", 1) + "/%s.mp4?X-Amz-Signature=hush-%d"
	first := j.run(fmt.Sprintf(url, "v00", 1), fmt.Sprintf(url, "absent", 1))
	first.Expect(t, 1, "1 input done, 1 failed")
	j.run(fmt.Sprintf(url, "v00", 2)).Expect(t, 0, "1 already complete")
	for file, data := range j.read() {
		if strings.Contains(string(data)+first.Output+file, "hush") {
			t.Errorf("%s or the log has a secret", file)
		}
	}
	j.grow("v00.mp4")
	j.run(fmt.Sprintf(url, "v00", 3)).Expect(t, 0, "1 input done: 45 frames")
	j.add("v00.mp4", "h264-530.mp4")
	j.run(fmt.Sprintf(url, "v00", 4)).Expect(t, 1, "made from another video")
}

func TestRecordsThatAreNotThisReleasesAreLeftAlone(t *testing.T) {
	j := newJob(t, 2, toFiles)
	for _, c := range []struct{ file, text, want string }{
		{"inputs.jsonl", `{"version":2,"name":[]}` + "\n", "inputs.jsonl:1: the records have version 2"},
		{"inputs.jsonl", `{"path":"a.mp4"}`, "not one of framepipe's records"},
		{"manifest.jsonl", "my own notes", "manifest.jsonl:1: this is not a record"},
	} {
		j.write("out/"+c.file, c.text)
		before := j.stamps()
		j.run().Expect(t, 2, c.want)
		outcome.Same(t, j.stamps(), before)
		fixtures.Check(t, os.Remove(j.path("out", c.file)))
	}

	// As an editor may save them.
	j.run("videos/v00.mp4").Expect(t, 0)
	for _, file := range []string{"out/inputs.jsonl", "out/manifest.jsonl"} {
		j.write(file, "\ufeff\r\n"+strings.TrimSpace(strings.ReplaceAll(string(fixtures.Read(t, j.folder, file)), "\n", "\r\n")))
	}
	j.run().Expect(t, 0, "1 input done, 1 already complete")
	j.run("--force").Expect(t, 0, "2 inputs done")
	j.expectAsIfClean()
}

func TestALongVideoHasEveryLineInOrder(t *testing.T) {
	j := newJob(t, 0, toArrays)
	j.add("long.mp4", "720p-900.mp4")
	j.run("--set", "nvdecsrc.every=3").Expect(t, 0, "300 frames")
	lines := strings.Split(strings.TrimSpace(string(j.read()["manifest.jsonl"])), "\n")
	for row := range 300 {
		if len(lines) != 300 || !strings.Contains(lines[row], fmt.Sprintf(`"frame":%d,`, 3*row)) || !strings.HasSuffix(lines[row], fmt.Sprintf(`"row":%d}`, row)) {
			t.Fatalf("of %d lines, that of row %d is wrong", len(lines), row)
		}
	}
}

func TestLabelsOfAnySpellingAreRecordedAndSkipped(t *testing.T) {
	j := newJob(t, 1, toAll)
	j.write("t.jsonl", `{"path": "videos/v00.mp4", "tags": [ "a & <b>", {"x" : 1.50} ], "é": "\u00e9 `+"\u2028\"}\n")
	j.write("t.csv", "path,name,caption\nvideos/v00.mp4,b,\"cats & <dogs>\n\u2028é\"\n")
	j.run("@t.jsonl", "@t.csv").Expect(t, 0, "2 inputs done")
	j.run("@t.jsonl", "@t.csv").Expect(t, 0, "2 already complete")
	for _, f := range j.read().Manifest(t) {
		if caption := ""; f.Name == "b" && (json.Unmarshal(f.Labels["caption"], &caption) != nil || caption != "cats & <dogs>\n\u2028é") {
			t.Fatalf("%+v", f)
		}
	}
}
