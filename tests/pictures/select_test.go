package pictures

import (
	"testing"

	"github.com/framepipe/framepipe/tests/fixtures"
)

// twoShots makes a.mp4: a second each of two still pictures, with noise.
func twoShots(t *testing.T) {
	enter(t)
	ffmpeg(t, "-f lavfi -i smptebars=s=320x180:r=20:d=1 -f lavfi -i testsrc2=s=320x180:r=20,trim=end_frame=1,loop=19:1 "+
		"-filter_complex concat,setpts=N/20/TB,noise=alls=12:allf=t -r 20 -preset ultrafast -g 7 a.mp4")
}

func TestMeasuresReachTheManifestShardsAndEvents(t *testing.T) {
	twoShots(t)
	succeed(t, `nvdecsrc, frameselect: {drop: [duplicates, black]}, nvjpegenc, tee: [[framesink: {location: "${output}/{shot:02}/{frame}.jpg"}],
		[framesink: {location: "${output}/each-{shard}.tar"}], [framesink: {location: "${output}/all-{shard}.tar", sample: input}]]`,
		"a.mp4 -o out --events events.jsonl", "Dropped 38 frames: 38 duplicate")
	python(t, `
import tarfile
def measures(of):
    return {name: of[name] for name in ("brightness", "sharpness", "change", "shot")}
def described(path):
    with tarfile.open(path) as tar:
        return [json.load(tar.extractfile(m)) for m in tar if m.name.endswith(".json")]
files = [line for line in manifest("out") if line["path"].endswith(".jpg")]
equal([(f["path"], f["time"], f["shot"]) for f in files], [("00/0.jpg", 0, 0), ("01/20.jpg", 1, 1)])
assert files[0]["change"] == 0 and files[1]["change"] > 0.5 and 0.2 < files[0]["brightness"] < 0.6, files
want = list(map(measures, files))
equal(list(map(measures, described("out/each-0.tar"))), want)
equal(described("out/all-0.tar")[0]["measures"], want)
equal([measures(e) for e in map(json.loads, open("events.jsonl")) if e.get("path", "").endswith(".jpg")], want)
`)
}

func TestAnInputWhoseFramesAreAllDroppedIsDone(t *testing.T) {
	twoShots(t)
	succeed(t, "nvdecsrc: {end: 0.5}, frameselect, "+toJPEG, "a.mp4 -o out", "10 frames")
	const stages = "nvdecsrc: {end: 0.5}, frameselect: {motion: true}, " + toJPEG
	succeed(t, stages, "a.mp4 -o out --force", "1 input done: 0 frames", "Dropped 10 frames: 10 without motion", "10 removed")
	succeed(t, stages, "a.mp4 -o out", "1 already complete")
	succeed(t, "nvdecsrc: {end: 0.5}, frameselect: {motion: true}, colorconv, "+toArray, "a.mp4 -o array", "1 input done: 0 frames")
}

// The clock is at the top left as stored, and so at the bottom left of the upright picture.
func TestAMaskIsInPixelsOfTheUprightSource(t *testing.T) {
	enter(t)
	ffmpeg(t, "-f lavfi -i smptebars=s=320x180:r=10:d=1,drawbox=0:0:40:20:black:fill:enable=mod(n\\,2) -preset ultrafast stored.mp4")
	ffmpeg(t, "-i stored.mp4 -c copy -metadata:s:v rotate=90 a.mp4")
	for folder, c := range map[string]struct{ stages, summary string }{
		"before":    {"frameselect: {motion: true, mask: [0, 280, 20, 40]}, colorconv", "Dropped 10 frames"},
		"after":     {"colorconv: {width: 90}, frameselect: {motion: true, mask: [0, 280, 20, 40]}", "Dropped 10 frames"},
		"elsewhere": {"frameselect: {motion: true, mask: [0, 0, 40, 20]}, colorconv", "Dropped 1 frame"},
	} {
		succeed(t, "nvdecsrc, "+c.stages+", "+toJPEG, "a.mp4 -o "+folder, c.summary)
	}
	if size := fixtures.Picture(t, "elsewhere/a/1.jpg").Bounds().Size(); size.X != 180 {
		t.Errorf("the frames are %v, so the orientation was lost", size)
	}
}

func TestWhatFrameselectRefuses(t *testing.T) {
	enter(t)
	for stages, phrase := range map[string]string{
		"frameselect: {drop: [blurry]}, " + toJPEG:                 "not one of duplicates, black and blurred",
		"frameselect: {per: scene}, " + toJPEG:                     "neither shot nor a time",
		"frameselect: {pick: sharpest}, " + toJPEG:                 "set per too",
		"frameselect: {before: 2s}, " + toJPEG:                     "set motion to true",
		"frameselect: {mask: [1, 2, 3]}, " + toJPEG:                "four numbers",
		"frameselect: {blur-threshold: 75}, " + toJPEG:             "above 0 and up to 1",
		"colorconv: {dtype: float32}, frameselect, " + toArray:     "floats come last",
		`nvjpegenc, framesink: {location: "${output}/{shot}.jpg"}`: "put frameselect before",
	} {
		result, _ := run(t, "nvdecsrc, "+stages, fixtures.Path("h264.mp4"))
		result.Expect(t, 2, phrase)
	}
}
