package pictures

import (
	"strings"
	"testing"

	"github.com/framepipe/framepipe/tests/fixtures"
)

func TestAToleranceGivesAFrameForEachTimeOrFails(t *testing.T) {
	enter(t)
	// The frames from 1.1 s to 1.9 s are missing.
	ffmpeg(t, "-f lavfi -i testsrc2=s=160x96:r=10:d=3 -vf select=not(between(n\\,11\\,19)) -fps_mode passthrough -c:v libx264 -g 5 gap.mkv")
	const asked = "nvdecsrc: {times: [2.52, 0, 1.96, 2.52], tolerance: 0.05}, colorconv, "
	succeed(t, "nvdecsrc, colorconv, "+toArray, "gap.mkv -o all")
	succeed(t, asked+toArray, "gap.mkv -o asked")
	succeed(t, asked+`framesink: {location: "${output}/{name}.tar", sample: input}`, "gap.mkv -o tar")
	python(t, `
import tarfile
near(np.load("asked/gap.npy"), np.load("all/gap.npy")[[16, 0, 11, 16]], 0)
equal([(line["time"], line["requested_time"], line["row"]) for line in manifest("asked")], [(2.5, 2.52, 0), (0, 0, 1), (2, 1.96, 2), (2.5, 2.52, 3)])
equal(json.load(tarfile.open("tar/gap.tar").extractfile("gap_000000.json"))["requested_times"], [2.52, 0, 1.96, 2.52])
assert not any("requested_time" in line for line in manifest("all"))
`)
	result, _ := run(t, "nvdecsrc: {times: [0, 1.5], tolerance: 0.1}, "+toJPEG, "gap.mkv")
	result.Expect(t, 1, "there is no frame within 0.1 s of 1.5 s: the nearest is frame 10, at 1 s")
	result, _ = run(t, "nvdecsrc: {tolerance: 0.1}, "+toJPEG, "gap.mkv")
	result.Expect(t, 2, "tolerance needs times")
}

func TestManifestTimesAreShort(t *testing.T) {
	enter(t)
	ffmpeg(t, "-f lavfi -i testsrc2=s=64x64:r=23:d=3 -c:v libx264 a.mkv")
	succeed(t, "nvdecsrc, "+toJPEG, "a.mkv")
	python(t, `equal([line["time"] for line in manifest("out")], [round(i / 23, 3) for i in range(69)])`)
}

func TestAnEmptyListInARowMeansNoFrames(t *testing.T) {
	enter(t)
	ffmpeg(t, "-f lavfi -i testsrc2=s=64x64:r=10:d=1 -c:v libx264 a.mp4")
	fixtures.Write(t, []byte("path,name,at\na.mp4,none,[]\na.mp4,one,[0]\n"), "rows.csv")
	fixtures.Write(t, []byte(`{"path": "a.mp4", "name": "none", "at": []}`+"\n"+`{"path": "a.mp4", "name": "one", "at": [0]}`), "rows.jsonl")
	for folder, sampler := range map[string]string{"csv": "frames", "jsonl": "times"} {
		succeed(t, "nvdecsrc: {"+sampler+`: "${row.at}"}, `+toJPEG, "@rows."+folder+" -o "+folder)
		if files := strings.Join(fixtures.Files(t, folder), " "); files != "one/0.jpg" {
			t.Errorf("%s gave %s", folder, files)
		}
	}
}
