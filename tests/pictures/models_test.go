package pictures

import (
	"fmt"
	"strings"
	"testing"
)

func TestTheManifestSaysWhereTheSourceLies(t *testing.T) {
	enter(t)
	ffmpeg(t, "-f lavfi -i color=black:s=160x96:r=10:d=0.1,drawbox=48:40:32:16:white:fill -c:v libx264 -qp 0 flat.mp4")
	ffmpeg(t, "-i flat.mp4 -c copy -metadata:s:v rotate=90 phone.mp4")
	for folder, stages := range map[string]string{
		"plain":   "colorconv, " + toPNG,
		"alone":   toJPEG,
		"padded":  "colorconv: {long-side: 80, multiple-of: 40, fit: pad}, queue, videoconvert, " + toPNG,
		"twice":   "colorconv: {crop: [8, 8, 80, 112]}, colorconv: {width: 120, height: 120}, " + toJPEG,
		"late":    "colorconv: {autorotate: false, long-side: 80}, colorconv: {width: 60, height: 30, fit: stretch}, " + toPNG,
		"stored":  "colorconv: {autorotate: false}, " + toPNG,
		"flipped": "colorconv, videoflip: {method: horizontal-flip}, colorconv: {width: 80}, " + toPNG,
		"again":   "nvjpegenc, nvdec, colorconv, " + toPNG,
		"shards":  `colorconv: {long-side: 80}, framesink: {location: "${output}/{name}.tar"}`,
	} {
		inputs := "flat.mp4 phone.mp4"
		if folder == "twice" {
			inputs = "phone.mp4"
		}
		succeed(t, "nvdecsrc, "+stages, inputs+" -o "+folder)
	}
	python(t, `
import tarfile
def geometry(line):
    return [line.get(key) for key in ("source_size", "scale", "offset")]
def of(folder):
    return {line["name"]: geometry(line) for line in manifest(folder)}
equal(of("plain"), {"flat": [[160, 96], None, None], "phone": [[96, 160], None, None]})
equal(of("alone"), of("plain"))
equal(of("padded"), {"flat": [[160, 96], [0.5, 0.5], [0, 16]], "phone": [[96, 160], [0.5, 0.5], [16, 0]]})
equal(of("twice"), {"phone": [[96, 160], [1.5, 1.5], [-12, -36]]})
equal(of("late")["phone"], [[96, 160], [0.625, 0.1875], None])
equal(of("stored"), {"flat": [[160, 96], None, None], "phone": [None] * 3})
equal(of("flipped"), {"flat": [None] * 3, "phone": [None] * 3})
equal(of("again"), of("flipped"))
equal(geometry(json.load(tarfile.open("shards/phone.tar").extractfile("phone_000000.json"))), [[96, 160], [0.5, 0.5], None])

def box(path):
    return np.array(Image.open(path).convert("L").point(lambda level: 255 * (level > 127)).getbbox())
for folder in "padded", "twice", "late":
    for line in manifest(folder):
        want = box(f"plain/{line['name']}/0.png") * np.tile(line["scale"], 2) + np.tile(line.get("offset", [0, 0]), 2)
        near(box(folder + "/" + line["path"]), want.clip(0, [line["width"], line["height"]] * 2), 0.25)
`)
}

func TestTheManifestFollowsASizeThatChanges(t *testing.T) {
	enter(t)
	ffmpeg(t, "-f lavfi -i testsrc2=s=64x64:r=10:d=0.1 -c:v libx264 a.h264")
	ffmpeg(t, "-f lavfi -i testsrc2=s=128x64:r=10:d=0.1 -c:v libx264 b.h264")
	join(t, "both.h264", "a.h264", "b.h264")
	succeed(t, "nvdecsrc, colorconv, "+toArray, "both.h264 -o converter")
	succeed(t, "nvdecsrc, colorconv, tee: [["+toArray+"], ["+toPNG+"]]", "both.h264 -o sink")
	succeed(t, `nvdecsrc, colorconv, framesink: {location: "${output}/{name}.tar", sample: input}`, "both.h264 -o shard")
	python(t, `
import tarfile
for folder in "converter", "sink":
    lines = [line for line in manifest(folder) if "row" in line]
    equal([(line["source_size"], line.get("scale"), line.get("offset")) for line in lines], [([64, 64], None, None), ([128, 64], [0.5, 0.5], [0, 16])])
shard = tarfile.open("shard/both.tar")
assert "source_size" not in json.load(shard.extractfile(shard.getnames()[-1]))
`)
}

func TestPaddingHasItsColourInEveryFormat(t *testing.T) {
	enter(t)
	ffmpeg(t, "-f lavfi -i color=white:s=16x8:r=10:d=0.1 -c:v ffv1 -pix_fmt yuv420p 8.mkv")
	ffmpeg(t, "-f lavfi -i color=white:s=16x8:r=10:d=0.1 -c:v ffv1 -pix_fmt yuv420p10le 10.mkv")
	var branches []string
	for _, kind := range strings.Fields(`RGB BGR RGBP RGBA BGRA RGBx BGRx GRAY8 GRAY16 I420 NV12 Y42B Y444
		RGB-uint16 BGR-uint16 RGB-float32 BGR-float16 RGBP-float32`) {
		format, dtype, _ := strings.Cut(kind+"-uint8", "-")
		branches = append(branches, fmt.Sprintf(`[colorconv: {format: %s, dtype: %s, width: 16, height: 16, fit: pad, pad-color: [200, 114, 9]},
			framesink: {location: "${output}/{name}/%s.{frame}.raw"}]`, format, strings.TrimSuffix(dtype, "-uint8"), kind))
	}
	succeed(t, "nvdecsrc, tee: ["+strings.ReplaceAll(strings.Join(branches, ", "), "\n\t\t\t", " ")+"]", "8.mkv 10.mkv -o out")
	python(t, `
rgb = np.array([200, 114, 9])
# These are BT.601's, in limited range.
y, u, v = 126, 69, 173
for name in "8", "10":
    def check(kind, places, want, dtype="uint8"):
        values = np.fromfile(f"out/{name}/{kind}.0.raw", dtype)[list(places)]
        assert np.allclose(values, np.asarray(want).astype(dtype), 2e-7, 0), (name, kind, values, want)
    check("RGB", range(3), rgb)
    check("BGR", range(-3, 0), rgb[::-1])
    check("RGBP", [0, 256, 512], rgb)
    for fourth in "Ax":
        check("RGB" + fourth, range(4), [200, 114, 9, 255])
        check("BGR" + fourth, range(4), [9, 114, 200, 255])
    check("GRAY8", [0], [128])
    check("GRAY16", [0], [32830], "uint16")
    check("I420", [0, 256, 320], [y, u, v])
    check("NV12", [0, 256, 257], [y, u, v])
    check("Y42B", [0, 256, 384], [y, u, v])
    check("Y444", [0, 256, 512], [y, u, v])
    check("RGB-uint16", range(3), rgb * 257, "uint16")
    check("BGR-uint16", range(3), rgb[::-1] * 257, "uint16")
    check("RGB-float32", range(3), rgb / 255, "float32")
    check("BGR-float16", range(3), rgb[::-1] / 255, "float16")
    check("RGBP-float32", [0, 256, 512], rgb / 255, "float32")
`)
}

func TestClipsAtARateAndUnderACap(t *testing.T) {
	enter(t)
	ffmpeg(t, "-f lavfi -i testsrc2=s=64x64:r=30000/1001:d=2 -c:v libx264 -g 12 fast.mkv")
	ffmpeg(t, "-f lavfi -i testsrc2=s=64x64:r=3:d=2 -c:v libx264 slow.mp4")
	succeed(t, "nvdecsrc, colorconv, "+toArray, "fast.mkv slow.mp4 -o all")
	succeed(t, "nvdecsrc: {count: 1, clip-length: 8, clip-fps: 8}, colorconv, "+toArray, "fast.mkv slow.mp4 -o clips")
	succeed(t, "nvdecsrc: {fps: 5, max-frames: 4}, colorconv, "+toArray, "fast.mkv slow.mp4 -o capped")
	python(t, `
for folder, name, want in [
    ("clips", "fast", [17, 20, 24, 28, 32, 35, 39, 43]), ("clips", "slow", [2, 2, 2, 3, 3, 3, 4, 4]),
    ("capped", "fast", [6, 18, 36, 48]), ("capped", "slow", [0, 2, 3, 5]),
]:
    equal([line["frame"] for line in manifest(folder) if line["name"] == name], want)
    near(np.load(f"{folder}/{name}.npy").squeeze(), np.load(f"all/{name}.npy")[want], 0)
`)
}
