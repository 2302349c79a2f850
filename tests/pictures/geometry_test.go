package pictures

import "testing"

func TestTheEncoderAloneTurnsFramesUpright(t *testing.T) {
	enter(t)
	ffmpeg(t, "-f lavfi -i testsrc2=s=160x96:r=10:d=0.2 -c:v libx264 flat.mp4")
	ffmpeg(t, "-i flat.mp4 -c copy -metadata:s:v rotate=90 phone.mp4")
	ffmpeg(t, "-i phone.mp4 -frames:v 1 want.png")
	for folder, stages := range map[string]string{
		"converted": "colorconv, ", "alone": "", "queued": "queue, ", "flipped": "videoflip: {video-direction: auto}, ", "stored": "colorconv: {autorotate: false}, queue, ",
	} {
		succeed(t, "nvdecsrc, "+stages+toJPEG, "phone.mp4 -o "+folder)
	}
	python(t, `
want = Image.open("want.png")
equal(want.size, (96, 160))
converted = Image.open("converted/phone/0.jpg")
near(converted.convert("L"), want.convert("L"), 3)
near(Image.open("alone/phone/0.jpg"), converted, 0)
near(Image.open("queued/phone/0.jpg"), converted, 0)
near(Image.open("flipped/phone/0.jpg").convert("L"), want.convert("L"), 3)
equal(Image.open("stored/phone/0.jpg").size, (160, 96))
`)
}

func TestOblongPixelsAreDeclared(t *testing.T) {
	enter(t)
	ffmpeg(t, "-f lavfi -i testsrc2=s=192x108:r=10:d=0.1 -vf scale=144:108 -c:v libx264 oblong.mp4")
	ffmpeg(t, "-i oblong.mp4 -c copy -metadata:s:v rotate=90 turned.mp4")
	succeed(t, "nvdecsrc, colorconv, "+toJPEG, "oblong.mp4 turned.mp4 -o stored")
	succeed(t, "nvdecsrc, "+toJPEG, "oblong.mp4 turned.mp4 -o alone")
	succeed(t, "nvdecsrc, colorconv: {dtype: float16}, "+toArray, "oblong.mp4 turned.mp4 -o floats")
	succeed(t, "nvdecsrc, colorconv: {height: 108}, "+toJPEG, "oblong.mp4 stored/oblong/0.jpg -o square")
	python(t, `
for folder in "stored", "alone", "floats":
    equal(sorted((line["width"], line["height"], line["pixel_aspect"]) for line in manifest(folder)), [(108, 144, "3:4"), (144, 108, "4:3")])
for folder in "stored", "alone":
    for name, density in ("oblong", (4, 3)), ("turned", (3, 4)):
        info = Image.open(f"{folder}/{name}/0.jpg").info
        equal((info["jfif_unit"], info["jfif_density"]), (0, density))
equal([(line["width"], "pixel_aspect" in line) for line in manifest("square")], [(192, False)] * 2)
`)
}

func TestASquarePageStaysSquare(t *testing.T) {
	enter(t)
	python(t, `
page = Image.new("RGB", (400, 200), "gray")
for kind in "jpg", "png", "bmp", "tif":
    page.save(f"{kind}.{kind}", dpi=(200, 100))
`)
	succeed(t, "nvdecsrc, colorconv: {width: 100}, "+toJPEG, "jpg.jpg png.png bmp.bmp tif.tif -o resized")
	succeed(t, "nvdecsrc, colorconv, "+toJPEG, "jpg.jpg png.png bmp.bmp -o stored")
	python(t, `
equal({line["name"]: (line["width"], line["height"]) for line in manifest("resized")}, dict.fromkeys(["jpg", "png", "bmp", "tif"], (100, 100)))
for kind in "jpg", "png", "bmp":
    equal(Image.open(f"resized/{kind}/0.jpg").info["dpi"], (50, 50))
    equal(Image.open(f"stored/{kind}/0.jpg").info["dpi"], (200, 100))
equal([line["pixel_aspect"] for line in manifest("stored")], ["1:2"] * 3)
`)
}
