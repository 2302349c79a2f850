package pictures

import (
	"fmt"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/tests/fixtures"
)

// Rows of an odd width are padded, so a wrong stride shears the picture.
func TestLosslessFilesHoldEveryPixel(t *testing.T) {
	enter(t)
	ffmpeg(t, "-f lavfi -i testsrc2=s=96x64:r=5:d=1 a.mp4")
	for name, c := range map[string]struct{ format, encoder, extension string }{
		"rgb": {"RGB", "{}", "png"}, "gray": {"GRAY8", "{format: png}", "png"}, "webp": {"RGB", "{format: webp, lossless: true}", "webp"},
	} {
		files := fmt.Sprintf(`imageenc: %s, framesink: {location: "${output}/{frame}.%s"}`, c.encoder, c.extension)
		succeed(t, fmt.Sprintf("nvdecsrc, colorconv: {width: 51, format: %s}, tee: [[%s], [%s]]", c.format, files, toArray), "a.mp4 -o "+name)
	}
	python(t, `
for name, extension in ("rgb", "png"), ("gray", "png"), ("webp", "webp"):
    files = [Image.open(f"{name}/{i}.{extension}") for i in range(5)]
    equal(files[0].format, extension.upper())
    near(np.stack(files), np.load(name + "/a.npy").squeeze(), 0)
`)
}

// WebP is always limited-range BT.601, which this video is not.
func TestLossyWebPHasTheRightColors(t *testing.T) {
	enter(t)
	video := fixtures.Path("bars-bt709-full-8.mp4")
	for _, setting := range fixtures.ParsersEnv(t) { // webpenc is unpacked with the parsers
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv(name, value)
	}
	for name, encoder := range map[string]string{"own": "imageenc: {format: webp}", "low": "imageenc: {format: webp, quality: 1}", "stock": "webpenc"} {
		succeed(t, `nvdecsrc: {count: 1}, colorconv, `+encoder+`, framesink: {location: "${output}/{n}.webp"}`, video+" -o "+name)
	}
	succeed(t, "nvdecsrc: {count: 1}, colorconv, "+toArray, video+" -o rgb")
	python(t, `
want = np.load(glob.glob("rgb/*.npy")[0])[0]
for name in "own", "stock":
    near(Image.open(name + "/0.webp"), want, 2)
assert len(open("low/0.webp", "rb").read()) < len(open("own/0.webp", "rb").read())
`)
}

func TestWhatImageencCannotWrite(t *testing.T) {
	enter(t)
	ffmpeg(t, "-f lavfi -i testsrc2=s=32x32:r=1:d=1 a.mp4")
	const toWebP = `framesink: {location: "{frame}.webp"}`
	result, _ := run(t, "nvdecsrc, colorconv, imageenc, "+toWebP, "a.mp4")
	result.Expect(t, 2, "put imageenc with format webp before framesink")
	result, _ = run(t, "nvdecsrc, colorconv: {width: 16384, height: 2, fit: stretch}, imageenc: {format: webp}, "+toWebP, "a.mp4")
	result.Expect(t, 1, "at most 16383 pixels")
}
