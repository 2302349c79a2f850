package pictures

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/tests/fixtures"
)

// growing makes grows.h264: 10 frames of 160x96, and then 10 of 240x240.
func growing(t *testing.T) {
	enter(t)
	ffmpeg(t, "-f lavfi -i testsrc2=s=160x96:r=10:d=1 -c:v libx264 small.h264")
	ffmpeg(t, "-f lavfi -i testsrc2=s=240x240:r=10:d=1 -c:v libx264 large.h264")
	join(t, "grows.h264", "small.h264", "large.h264")
}

const padded = "scaled to fit it and padded"

func TestEachFrameKeepsItsOwnSize(t *testing.T) {
	growing(t)
	for folder, convert := range map[string]string{"own": "{}", "short": "{short-side: 48}", "wide": "{width: 80}"} {
		succeed(t, "nvdecsrc, colorconv: "+convert+", "+toJPEG, "grows.h264 small.h264 large.h264 -o "+folder)
		for i := range 20 {
			alone := fmt.Sprintf("%s/%d.jpg", []string{"small", "large"}[i/10], i%10)
			if !bytes.Equal(fixtures.Read(t, folder, fmt.Sprintf("grows/%d.jpg", i)), fixtures.Read(t, folder, alone)) {
				t.Errorf("with %s, frame %d is not %s", convert, i, alone)
			}
		}
	}
	succeed(t, "nvdecsrc: {frames: 15}, colorconv: {crop: [80, 0, 80, 48]}, "+toPNG, "grows.h264 -o crop")
	succeed(t, "nvdecsrc: {frames: 5}, colorconv: {crop: [120, 0, 120, 120]}, "+toPNG, "large.h264 -o crop")
	python(t, `
for folder, sizes in ("own", [(160, 96), (240, 240)]), ("short", [(80, 48), (48, 48)]), ("wide", [(80, 48), (80, 80)]):
    equal([(line["width"], line["height"]) for line in manifest(folder) if line["name"] == "grows"], [sizes[0]] * 10 + [sizes[1]] * 10)
near(Image.open("crop/grows/15.png"), Image.open("crop/large/5.png"), 0)
`)
}

func TestASwitchOfAspectLosesNothing(t *testing.T) {
	enter(t)
	for _, aspect := range []string{"4:3", "16:9"} {
		ffmpeg(t, "-f lavfi -i testsrc2=s=144x96:r=25:d=0.4 -c:v mpeg2video -q:v 2 -aspect %s %s.m2v", aspect, aspect[:1])
	}
	join(t, "switch.m2v", "4.m2v", "1.m2v")
	succeed(t, "nvdecsrc, colorconv, "+toPNG, "switch.m2v 1.m2v -o own")
	succeed(t, "nvdecsrc, colorconv: {height: 72}, "+toPNG, "switch.m2v -o sized")
	python(t, `
# Some versions of libavcodec drop the last frame before the switch.
lines = [line for line in manifest("own") if line["name"] == "switch"]
before = len(lines) - 10
assert before in (9, 10), before
near(Image.open(f"own/switch/{before + 5}.png"), Image.open("own/1/5.png"), 0)
equal([line["pixel_aspect"] for line in lines], ["8:9"] * before + ["32:27"] * 10)
equal([line["width"] for line in manifest("sized")], [96] * before + [128] * 10)
`)
}

func TestAnArrayKeepsTheShapeOfFrameZero(t *testing.T) {
	growing(t)
	const late = "nvdecsrc: {frames: 15}, "
	succeed(t, "nvdecsrc, colorconv, "+toArray, "grows.h264 -o all", padded)
	succeed(t, late+"colorconv, "+toArray, "grows.h264 -o late", padded)
	succeed(t, late+"colorconv: {autorotate: false}, queue, "+toArray, "grows.h264 -o unturned", padded)
	succeed(t, late+"colorconv: {dtype: float32, mean: 0.5}, "+toArray, "grows.h264 -o floats", padded)
	succeed(t, late+"colorconv: {short-side: 48}, "+toArray, "grows.h264 -o short", padded)
	succeed(t, late+"colorconv: {format: RGB}, tee: [["+toArray+"], ["+toPNG+"]]", "grows.h264 -o both", padded)
	succeed(t, late+`videoconvert, capsfilter: {caps: "video/x-raw,format=RGB"}, `+toArray, "grows.h264 -o stock", padded)
	python(t, `
frames, whole = np.load("all/grows.npy"), Image.open("both/grows/15.png")
equal((frames.shape, whole.size), ((20, 96, 160, 3), (240, 240)))
want = np.zeros((96, 160, 3))
want[:, 32:128] = whole.resize((96, 96), Image.BILINEAR)
near(frames[15], want, 1)
equal(frames[10:, :, :32].max() + frames[10:, :, 128:].max(), 0)
near(np.load("late/grows.npy"), frames[15:16], 0)
near(np.load("unturned/grows.npy"), frames[15:16], 0)
near(np.load("floats/grows.npy"), frames[15:16] / 255 - 0.5, 1e-7)
near(np.load("both/grows.npy")[0], want, 1)
near(np.load("stock/grows.npy")[0], want, 3)
equal(np.load("short/grows.npy").shape, (1, 48, 80, 3))
`)
}

func TestARawStreamKeepsOneShape(t *testing.T) {
	growing(t)
	for stages, frameBytes := range map[string]int{"colorconv: {format: RGB}, ": 160 * 96 * 3, "": 160 * 96 * 3 / 2} {
		result, all := run(t, "nvdecsrc, "+stages+toPipe, "grows.h264", "small.h264")
		result.Expect(t, 0, padded)
		_, late := run(t, "nvdecsrc: {frames: 15}, "+stages+toPipe, "grows.h264")
		if len(all) != 30*frameBytes || !bytes.Equal(late, all[15*frameBytes:][:frameBytes]) {
			t.Errorf("%s: %d bytes of 30 frames, and %d of frame 15, which may differ", stages, len(all), len(late))
		}
	}
	succeed(t, `nvdecsrc, colorconv: {format: RGB}, filesink: {location: "${output}/{name}.rgb"}`, "grows.h264", padded)
	if size := len(fixtures.Read(t, "out", "grows.rgb")); size != 20*160*96*3 {
		t.Errorf("filesink wrote %d bytes", size)
	}

	fixtures.Write(t, fixtures.Read(t, "small.h264"), "tail.h264")
	inputs := []string{"small.h264", "large.h264", "tail.h264"}
	result, joined := run(t, "nvdecsrc, colorconv: {format: RGB}, "+toPipe, inputs...)
	result.Expect(t, 1, "its frames are 240x240 RGB, but standard output has those of small, which are 160x96 RGB")
	if len(joined) != 20*160*96*3 {
		t.Errorf("the two inputs that are alike gave %d bytes", len(joined))
	}
	result, _ = run(t, "nvdecsrc, nvjpegenc, "+toPipe, inputs...)
	result.Expect(t, 0)
}

// randomVideo joins parts of several sizes, aspects and orientations, and returns its file and its count of frames.
func randomVideo(t *testing.T, random *rand.Rand, codec changingCodec) (file string, frames int) {
	var parts []string
	size, aspect, degrees := random.IntN(len(codec.sizes)), random.IntN(2), 90*random.IntN(4)
	// Each thing changes once and by itself, so that none hides behind another.
	changes := append(random.Perm(3), 0)
	for part, change := range changes {
		parts = append(parts, fmt.Sprintf("%d.%s", part, codec.extension))
		ffmpeg(t, "-f lavfi -i testsrc2=s=%s:r=25 -frames:v %d -vf hue=h=%d,setdar=%s -g %d %s %s", codec.sizes[size], 4+random.IntN(4), 100*part,
			[]string{"4/3", "16/9"}[aspect], 2+random.IntN(5), strings.ReplaceAll(codec.options, "DEGREES", fmt.Sprint(degrees)), parts[part])
		switch change {
		case 0:
			size = (size + 1) % len(codec.sizes)
		case 1:
			aspect = 1 - aspect
		case 2:
			degrees = (degrees + 90) % 360
		}
	}
	file = "video." + codec.extension
	if codec.extension == "mkv" {
		fixtures.Write(t, []byte("file "+strings.Join(parts, "\nfile ")), "parts.txt")
		ffmpeg(t, "-f concat -i parts.txt -c copy %s", file)
	} else {
		join(t, file, parts...)
	}
	count := fixtures.Run(t, fixtures.Command(t, nil, "ffprobe", "-v", "quiet", "-count_frames", "-show_entries", "stream=nb_read_frames", "-of", "csv=p=0", file))
	if _, err := fmt.Sscanf(count.Output, "%d", &frames); err != nil {
		t.Fatal(err)
	}
	return file, frames
}

type changingCodec struct {
	extension, options string
	sizes              []string
}

var anySizes = []string{"96x64", "128x96", "64x112", "144x80"}

var changingCodecs = []changingCodec{
	{"h264", "-c:v libx264 -bsf:v h264_metadata=display_orientation=insert:rotate=DEGREES", anySizes},
	{"hevc", "-c:v libx265 -x265-params log-level=none:open-gop=0", anySizes},
	{"m2v", "-c:v mpeg2video -bf 1", anySizes},
	{"m4v", "-c:v mpeg4 -f m4v", anySizes},
	{"mjpeg", "-c:v mjpeg", anySizes},
	{"mkv", "-c:v libvpx -deadline realtime", anySizes},
	{"mkv", "-c:v libvpx-vp9 -deadline realtime", anySizes},
	{"mkv", "-c:v prores", anySizes},
	{"mkv", "-c:v dnxhd -profile:v dnxhr_lb -pix_fmt yuv422p", []string{"256x128", "288x160", "256x192"}},
	{"dv", "-c:v dvvideo", []string{"720x576"}},
}

func TestAFramesBytesAreTheSameUnderEverySampler(t *testing.T) {
	random := rand.New(rand.NewPCG(18, 1))
	// A lone side shows every change, so each codec gets that. The other settings take turns with H.264.
	settings := []string{"{}", "{width: 50}", "{width: 40, height: 40}", "{crop: [8, 8, 40, 48]}"}
	for round, codec := range slices.Concat(slices.Repeat(changingCodecs[:1], len(settings)), changingCodecs) {
		enter(t)
		file, frames := randomVideo(t, random, codec)
		convert := "{short-side: 40}"
		if round < len(settings) {
			convert = settings[round]
		}
		samplers := []string{
			"{}", fmt.Sprintf("{frames: %d}", frames-1), fmt.Sprintf("{frames: %d}", random.IntN(frames)), "{count: 2}", "{keyframes: true, start: 0.1}",
			"{fps: 7, start: 0.2}", "{count: 2, seed: 1, clip-length: 2, clip-stride: 3}", "{times: [0.4, 0, 0.2], tolerance: 1}",
		}
		config := "vars: {output: out}\npipelines:\n"
		for i, sampler := range samplers {
			config += fmt.Sprintf(`  p%[1]d-array:
    stages: [nvdecsrc: %[2]s, colorconv: %[3]s, framesink: {location: "${output}/%[1]d.npy"}]
  p%[1]d-files:
    stages: [nvdecsrc: %[2]s, colorconv: %[3]s, nvjpegenc, framesink: {location: "${output}/%[1]d/{clip}-{n}.jpg"}]
`, i, sampler, convert)
		}
		fixtures.Pipeline(t, nil, "run", fixtures.Write(t, []byte(config), "all.yaml"), file, "--backend", fixtures.BackendOrCPU).Expect(t, 0)
		python(t, fmt.Sprintf(`
print(%q, %q)
seen, rows = {}, {}
for line in manifest("out"):
    path, kind = "out/" + line["path"], line["pipeline"].split("-")[1]
    if kind == "files":
        pixels = open(path, "rb").read()
    else:
        array = np.load(path)
        frame = next(rows.setdefault(path, iter(array.reshape(-1, *array.shape[-3:]))))
        pixels = frame.shape, frame.tobytes()
    seen.setdefault((kind, line["frame"]), []).append(pixels)
equal(len(seen), 2 * %d)
equal(len(rows), %d)
equal([key for key, versions in seen.items() if len(set(versions)) > 1], [])
`, codec.options, convert, frames, len(samplers)))
	}
}
