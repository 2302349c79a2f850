package pictures

import (
	"fmt"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/tests/fixtures"
)

// fromRaw reads what a script has written to NAME.raw.
const fromRaw = "-f rawvideo -s 66x48 -pix_fmt %s -i %s.raw "

func TestGrayFilesKeepTheirCodedValues(t *testing.T) {
	enter(t)
	python(t, `
for bits in 8, 9, 10, 12, 14, 16:
    np.random.default_rng(bits).integers(0, 1 << bits, (48, 66)).astype("<u2" if bits > 8 else "u1").tofile(f"{bits}.raw")
open("12-pgm.pgm", "wb").write(b"P5\n# a camera's\n66 48\n4095\n" + np.fromfile("12.raw", "<u2").astype(">u2").tobytes())`)
	const x265 = "-c:v libx265 -x265-params lossless=1:log-level=none "
	outputs := map[string][]string{
		"8":  {"8-png.png", "-c:v libx264 -qp 0 8-h264.mp4"},
		"9":  {"-c:v ffv1 9-ffv1.mkv"},
		"10": {x265 + "10-hevc.mp4", "-c:v libx264 -qp 0 10-h264.mp4", "-c:v libx264 -qp 0 10-annexb.ts", "-c:v ffv1 10-ffv1.mkv"},
		"12": {x265 + "12-hevc.mp4", "-c:v ffv1 12-ffv1.mkv", "-c:v libopenjpeg 12-jpeg2000.mov", "-c:v rawvideo -pix_fmt gray12be 12-big.nut"},
		"14": {"-c:v rawvideo 14-raw.nut"},
		"16": {"16-png.png", "16-tiff.tif", "16-pgm.pgm", "-c:v ffv1 16-ffv1.mkv"},
	}
	files := []string{"12-pgm.pgm"}
	for bits, encodings := range outputs {
		ffmpeg(t, fromRaw+"%s", strings.Replace("gray"+bits+"le", "8le", "", 1), bits, strings.Join(encodings, " "))
		for _, encoding := range encodings {
			files = append(files, encoding[strings.LastIndex(encoding, " ")+1:])
		}
	}
	succeed(t, `nvdecsrc, tee: [
		[colorconv: {dtype: uint16}, `+toArray+`],
		[colorconv: {format: GRAY16}, tee: [[`+toPNG+`], [framesink: {location: "${output}/{name}.tar"}]]],
		[colorconv: {format: GRAY16, width: 29, filter: nearest}, framesink: {location: "${output}/{name}-small.npy"}],
		[colorconv: {format: GRAY16, dtype: float32, range: full}, framesink: {location: "${output}/{name}-floats.npy"}]]`, strings.Join(files, " "))
	python(t, fmt.Sprintf(`
import io, tarfile
for name in [file.split(".")[0] for file in %q.split()]:
    bits = int(name.split("-")[0])
    want, got = np.fromfile(f"{bits}.raw", "<u2" if bits > 8 else "u1").reshape(1, 48, 66, 1), np.load(f"out/{name}.npy")
    equal((name, got.dtype.str, np.array_equal(got, want)), (name, "<u2", True))
    near(Image.open(f"out/{name}/0.png"), want[0, ..., 0], 0)
    shard = tarfile.open(f"out/{name}.tar")
    near(np.load(io.BytesIO(shard.extractfile(shard.getnames()[0]).read())), want[0], 0)
    near(np.load(f"out/{name}-small.npy")[0, ..., 0], Image.fromarray(want[0, ..., 0].astype("i4")).resize((29, 21), Image.NEAREST), 0)
    near(np.load(f"out/{name}-floats.npy"), want / (2**bits - 1), 1e-7)`, strings.Join(files, " ")))

	result, _ := run(t, "nvdecsrc, "+toArray, "12-ffv1.mkv", "-o", "direct")
	result.Expect(t, 1, "12 bits, widened to GRAY16_LE; put colorconv before framesink")
}

func TestRGBOf16BitsStaysExact(t *testing.T) {
	enter(t)
	python(t, `
rgb = np.random.default_rng(1).integers(0, 65536, (48, 66, 3))
opaque = np.full((48, 66, 1), 65535)
rgb.astype(">u2").tofile("rgb.raw")
rgb.transpose(2, 0, 1)[[1, 2, 0]].astype("<u2").tofile("planar.raw")
np.dstack([rgb[..., ::-1], opaque]).astype("<u2").tofile("bgra.raw")
np.dstack([rgb[..., :1], opaque]).astype(">u2").tofile("gray.raw")`)
	ffmpeg(t, fromRaw+"png.png tiff.tif", "rgb48be", "rgb")
	ffmpeg(t, fromRaw+"-c:v ffv1 -strict -2 ffv1.mkv", "gbrp16le", "planar")
	ffmpeg(t, fromRaw+"-c:v copy bgra.nut", "bgra64le", "bgra")
	ffmpeg(t, fromRaw+"gray.png", "ya16be", "gray")
	branches := "[colorconv, " + toArray + "]"
	for _, format := range []string{"RGB", "BGR", "RGBP"} {
		branches += fmt.Sprintf(`, [colorconv: {dtype: uint16, format: %s}, tee: [
			[framesink: {location: "${output}/{name}-%[1]s.npy"}], [framesink: {location: "${output}/{name}-%[1]s.png"}]]]`, format)
	}
	succeed(t, "nvdecsrc, tee: ["+branches+"]", "png.png tiff.tif ffv1.mkv bgra.nut gray.png")
	python(t, `
import subprocess
for name in "png", "tiff", "ffv1", "bgra", "gray":
    want = np.fromfile("rgb.raw", ">u2").reshape(48, 66, 3)[..., [0, 0, 0] if name == "gray" else [0, 1, 2]]
    near(np.load(f"out/{name}.npy")[0], want / 257, 0.3)
    for format, laid in ("RGB", want), ("BGR", want[..., ::-1]), ("RGBP", want.transpose(2, 0, 1)):
        near(np.load(f"out/{name}-{format}.npy")[0], laid, 0)
    for format in ("RGB", "BGR", "RGBP") if name == "png" else ():
        read = subprocess.check_output(f"ffmpeg -v error -err_detect crccheck+explode -i out/png-{format}.png -f rawvideo -".split())
        near(np.frombuffer(read, ">u2").reshape(48, 66, 3), want, 0)`)

	succeed(t, "nvdecsrc, "+toArray, "png.png -o direct", "the frames are given at 8")
	python(t, `near(np.load("direct/png.npy"), np.load("out/png.npy"), 0)`)

	_, piped := run(t, "nvdecsrc, colorconv: {dtype: uint16}, "+toPipe, "png.png")
	fixtures.Write(t, piped, "piped")
	python(t, `near(np.fromfile("piped", "<u2"), np.fromfile("rgb.raw", ">u2"), 0)`)
}

// makeLayers writes frames of one colour. They are invisible up to an edge that moves, then 40% opaque, and opaque from column 48 on.
const makeLayers = `
frames = np.full((20, 48, 66, 4), [200, 40, 90, 255], "u1")
for n, frame in enumerate(frames):
    frame[:, :48, 3], frame[:, :10 + n // 2 * 2, 3] = 102, 0
frames.tofile("layers.raw")`

func TestVideoWithAlphaIsLaidOnTheBackground(t *testing.T) {
	enter(t)
	python(t, makeLayers)
	encodings := []string{
		"-c:v libvpx-vp9 -lossless 1 -pix_fmt yuva420p vp9.webm", "-c:v libvpx -auto-alt-ref 0 -crf 4 -qmax 4 -qmin 0 -pix_fmt yuva420p vp8.webm",
		"-c:v prores_ks -profile:v 4444 -pix_fmt yuva444p10le prores.mov", "-c:v utvideo -pix_fmt gbrap utvideo.avi", "-c:v qtrle qtrle.mov",
		"-c:v png png.mov", "-f apng apng.apng", "-frames:v 1 -c:v libwebp -quality 100 -pix_fmt yuva420p webp.webp",
	}
	for _, pixels := range strings.Fields("yuva420p yuva422p yuva444p yuva420p9le yuva422p10le yuva420p16le yuva444p16le gbrap10le") {
		encodings = append(encodings, fmt.Sprintf("-c:v ffv1 -strict -2 -pix_fmt %s %[1]s.mkv", pixels))
	}
	ffmpeg(t, fromRaw+"%s", "rgba", "layers", strings.Join(encodings, " "))
	// This is JPEG's YUV already, so nvjpegenc has nothing else to convert.
	ffmpeg(t, fromRaw+"-vf scale=out_range=pc,format=yuva420p -color_range pc -colorspace bt470bg -chroma_sample_location center -c:v ffv1 jpeg.mkv", "rgba", "layers")
	files := "jpeg.mkv"
	for _, encoding := range encodings {
		files += encoding[strings.LastIndex(encoding, " "):]
	}
	succeed(t, `nvdecsrc, tee: [[`+toJPEG+`], [colorconv: {background: "#2080c0"}, `+toArray+`],
		[colorconv: {background: black, dtype: float32}, framesink: {location: "${output}/{name}-floats.npy"}]]`, files)
	python(t, fmt.Sprintf(`
layers = np.fromfile("layers.raw", "u1").reshape(20, 48, 66, 4).astype(float)
for name in [file.split(".")[0] for file in %q.split()]:
    count = 1 if name == "webp" else 20
    jpegs = np.stack([Image.open(f"out/{name}/{n}.jpg") for n in range(count)])
    for got, behind in (jpegs, 255), (np.load(f"out/{name}.npy"), [0x20, 0x80, 0xc0]), (np.load(f"out/{name}-floats.npy") * 255, 0):
        alpha = layers[:count, ..., 3:] / 255
        error = np.abs(got - (alpha * layers[:count, ..., :3] + (1 - alpha) * behind))
        worst = max(error[n, :, [1, 6 + n // 2 * 2 if got is not jpegs else 2, 38, 60]].max() for n in range(count))
        assert len(got) == count and worst <= 4, (name, behind, len(got), worst)`, files))
}

func TestOpaqueAlphaChangesNoByte(t *testing.T) {
	enter(t)
	ffmpeg(t, "-f lavfi -i testsrc2=s=130x130:d=0.2,format=yuv420p -c:v ffv1 plain.mkv -pix_fmt yuva420p -c:v ffv1 ffv1.mkv -pix_fmt yuva420p -c:v libvpx-vp9 -lossless 1 vp9.webm")
	succeed(t, "nvdecsrc, colorconv: {width: 50, background: magenta}, "+toArray, "plain.mkv ffv1.mkv vp9.webm")
	python(t, `
for name in "ffv1", "vp9":
    near(np.load(f"out/{name}.npy"), np.load("out/plain.npy"), 0)`)
}

// The encoder of the alpha puts its key frames where it likes. Here the colours have a cut at frame 25, and the alpha has none.
func TestAlphaIsTheSameUnderEverySampler(t *testing.T) {
	enter(t)
	const cut = "-f lavfi -i testsrc2=s=160x144:d=1[a];mandelbrot=s=160x144,trim=duration=1[b];[a][b]concat,format=yuva420p," +
		"geq=lum=p(X\\,Y):a=255*gt(X\\,2*N+Y/4) -g 40 -auto-alt-ref 0 "
	for name, codec := range map[string]string{"vp8": "libvpx", "vp9": "libvpx-vp9"} {
		ffmpeg(t, "%s -c:v %s %s.webm", cut, codec, name)
		ffmpeg(t, "-c:v %s -i %s.webm -vf alphaextract -f rawvideo -pix_fmt gray %[2]s.alpha", codec, name)
	}
	for folder, sampler := range map[string]string{"all": "", "keys": "keyframes: true", "late": "frames: [27, 39, 45]", "clips": "count: 2, clip-length: 3", "every": "every: 7"} {
		succeed(t, "nvdecsrc: {on-error: fail, "+sampler+"}, colorconv: {format: GRAY8}, "+toArray, "vp8.webm vp9.webm -o "+folder)
	}
	python(t, `
for name in "vp8", "vp9":
    whole, alpha = np.load(f"all/{name}.npy"), np.fromfile(name + ".alpha", "u1").reshape(50, 144, 160)
    near(whole[alpha == 0].min(), 255, 2)
    assert whole[alpha == 255].mean() < 200
    for folder in "keys", "late", "clips", "every":
        frames = [entry["frame"] for entry in manifest(folder) if entry["name"] == name]
        near(np.load(f"{folder}/{name}.npy").reshape(-1, 144, 160, 1), whole[frames], 0)`)
}
