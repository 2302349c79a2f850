package stills

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/framepipe/framepipe/tests/fixtures"
)

// profiles are long enough for three segments.
const profiles = `
import glob, random
def profile(space):
    body = random.Random(space).randbytes(150001)
    return struct.pack(">I", len(body)) + body[4:16] + space + body[20:]
PROFILES = {"RGB": profile(b"RGB "), "L": profile(b"GRAY")}
`

const saveLabelled = profiles + `
def save_bmp(picture, name, icc_profile, dpi):
    file = io.BytesIO()
    picture.save(file, "BMP", dpi=dpi)
    old = file.getvalue()
    more = struct.pack("<16x4s52xII4x", b"DEBM", len(old) + 84 - 14, len(icc_profile))
    start = old[:10] + struct.pack("<II", struct.unpack_from("<I", old, 10)[0] + 84, 124)
    open(name, "wb").write(start + old[18:54] + more + old[54:] + icc_profile)

for size, width in ("small", 200), ("giant", int(sys.argv[1])):
    gray = Image.linear_gradient("L").resize((width, 40))
    for mode, picture in ("L", gray), ("RGB", Image.merge("RGB", (gray, ImageChops.invert(gray), gray))):
        labels = dict(icc_profile=PROFILES[mode], dpi=(600, 300))
        picture.save(f"{mode}-{size}-png.png", **labels)
        save_bmp(picture, f"{mode}-{size}-bmp.bmp", **labels)
        picture.convert(mode + "A").save(f"{mode}-{size}-alpha.png", **labels)
        if size == "small":
            picture.save(f"{mode}-jfif.jpg", quality=100, **labels)
            exif = Image.Exif()
            exif.update({0x11a: 600.0, 0x11b: 300.0})
            picture.save(f"{mode}-exif.jpg", quality=100, icc_profile=PROFILES[mode], exif=exif)
`

func TestGrayProfileAndDensityAreKept(t *testing.T) {
	folder := t.TempDir()
	pillow(t, folder, saveLabelled, fmt.Sprint(wide))
	for setting, check := range map[string]string{
		"nvjpegenc.subsampling=444": `assert (p.mode, icc, dpi) == (mode, PROFILES[mode], (600, 300)), name`,
		"colorconv.crop=3,0,50,40":  `assert (p.mode, icc, dpi) == (mode, PROFILES[mode], (600, 300)), name`,
		"colorconv.format=GRAY8":    `assert (p.mode, icc) == ("L", PROFILES["L"] if mode == "L" else None), name`,
		"colorconv.format=RGB":      `assert (p.mode, icc) == ("RGB", PROFILES["RGB"] if mode == "RGB" else None), name`,
	} {
		result, output := compress(t, nil, folder, "--set", setting)
		result.Expect(t, 0)
		pillow(t, output, profiles+`
assert len(glob.glob("*.jpg")) == 16
for name in glob.glob("*.jpg"):
    p, mode = Image.open(name), name.split("-")[0]
    icc, dpi = p.info.get("icc_profile"), p.info.get("dpi")
    assert mode != "L" or all(abs(p.convert("L").getpixel((9, y)) - (y + 0.5) * 6.4) < 3 for y in range(1, 39)), name
    `+check)
	}
}

func TestDensityFollowsResizingAndTurning(t *testing.T) {
	folder := t.TempDir()
	pillow(t, folder, `
exif = Image.Exif()
exif[0x112] = 6
Image.new("RGB", (400, 200)).save("plain.png", dpi=(300, 300))
Image.new("RGB", (16400, 200)).save("turned.png", dpi=(600, 300), exif=exif)`)
	for _, c := range []struct{ file, want, settings string }{
		{"plain", "(200, 100), (150, 150)", "width=200"},
		{"plain", "(100, 100), (75, 150)", "width=100 height=100 fit=stretch"},
		{"plain", "(100, 100), (150, 150)", "width=100 height=100"},
		{"plain", "(100, 100), (75, 75)", "width=100 height=100 fit=pad"},
		{"plain", "(2, 1), None", "width=2"},
		{"turned", "(200, 16400), (300, 600)", ""},
		{"turned", "(100, 4100), (150, 150)", "width=100"},
	} {
		result, output := compress(t, nil, append(fixtures.Sets("colorconv", c.settings), filepath.Join(folder, c.file+".png"))...)
		result.Expect(t, 0)
		pillow(t, output, fmt.Sprintf(`p = Image.open("%s.jpg"); got = p.size, p.info.get("dpi"); assert got == (%s), got`, c.file, c.want))
	}
}

func TestAVideoOfPicturesKeepsNothing(t *testing.T) {
	folder := t.TempDir()
	pillow(t, folder, profiles+`
for kind, name in ("JPEG", "a.mjpeg"), ("PNG", "b.pngs"):
    file = io.BytesIO()
    Image.linear_gradient("L").save(file, kind, dpi=(300, 300), icc_profile=PROFILES["L"])
    open(name, "wb").write(3 * file.getvalue())`)
	result, output := fixtures.Decode(t, nil, filepath.Join(folder, "a.mjpeg"), filepath.Join(folder, "b.pngs"))
	result.Expect(t, 0, "6 frames")
	pillow(t, output, `
for name in "a", "b":
    p = Image.open(name + "/000000.jpg")
    assert p.mode == "RGB" and not {"dpi", "icc_profile"} & p.info.keys(), name`)
}

func TestABMPOfAnySizeKeepsItsShapeOnPaper(t *testing.T) {
	folder := t.TempDir()
	pillow(t, folder, `
for name, size in ("small.bmp", (200, 20)), ("giant.bmp", (16400, 1640)):
    Image.new("L", size).save(name, dpi=(200, 100))`)
	result, output := compress(t, nil, folder, "--set", "colorconv.width=100")
	result.Expect(t, 0)
	pillow(t, output, `got = Image.open("small.jpg").size, Image.open("giant.jpg").size; assert got == ((100, 20), (100, 20)), got`)
}
