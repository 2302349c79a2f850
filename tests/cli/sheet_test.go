package cli

import (
	"image/color"
	"os"
	"slices"
	"testing"

	"github.com/framepipe/framepipe/tests/fixtures"
	"github.com/framepipe/framepipe/tests/outcome"
)

func TestASheetShowsTheChosenFramesInOrder(t *testing.T) {
	d := newDesk(t)
	// A second each of red, green, blue and yellow, with a white border that the config crops away.
	fixtures.FFmpeg(t, d.folder, "-f", "lavfi", "-i", "color=s=96x64:r=5:d=4,format=gbrp,geq=r='255*(lt(T,1)+gte(T,3))':g='255*mod(floor(T),2)':b='255*eq(floor(T),2)',pad=160:128:32:32:white",
		"-c:v", "ffv1", "colours.mkv")
	d.run("colours.mkv --count 4 --format npy --set colorconv.crop=32,32,96,64 --set colorconv.dtype=float32 --set colorconv.mean=0.5 --sheet sheet.png").
		Expect(t, 0, "The sheet is sheet.png, with 4 frames")
	sheet, areas := fixtures.Picture(t, d.folder, "sheet.png"), map[color.RGBA]int{}
	var order []color.RGBA
	for y := range sheet.Bounds().Dy() {
		for x := range sheet.Bounds().Dx() {
			c := color.RGBAModel.Convert(sheet.At(x, y)).(color.RGBA)
			if !slices.ContainsFunc([]uint8{c.R, c.G, c.B}, func(v uint8) bool { return v > 7 && v < 248 }) {
				pure := color.RGBA{c.R / 128, c.G / 128, c.B / 128, 0}
				if areas[pure]++; areas[pure] == 2000 {
					order = append(order, pure)
				}
			}
		}
	}
	if want := []color.RGBA{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}, {1, 1, 0, 0}}; !slices.Equal(order, want) {
		t.Errorf("the sheet has the colours %v, want %v", order, want)
	}
}

func TestASheetIsAllThatIsWritten(t *testing.T) {
	d := newDesk(t)
	d.run("videos").Expect(t, 0)
	before := fixtures.Stamps(t, d.folder)
	d.run("videos --sheet sheet.jpg").Expect(t, 0, "with 10 frames") // although they are complete
	d.run("clip.mp4 videos absent.mp4 --size 32 --force --prune --sheet sheet.jpg").Expect(t, 1, "absent.mp4: no such file", "of the frames, evenly spread")
	d.pipe("- --fps 1 --sheet sheet.jpg").Expect(t, 0, "with 2 frames")
	fixtures.Write(t, []byte("pipelines: {lapse: {launch: nvdecsrc every=10 ! colorconv ! nvjpegenc ! avimux ! filesink location=lapse.avi}}"), d.folder, "lapse.yaml")
	d.run("run lapse.yaml clip.mp4 --sheet sheet.jpg").Expect(t, 0, "with 6 frames")
	fixtures.Picture(t, d.folder, "sheet.jpg")
	fixtures.Check(t, os.Remove(d.path("sheet.jpg")))
	fixtures.Check(t, os.Remove(d.path("lapse.yaml")))
	d.run("clip.mp4 --set nvdecsrc.start=100 --sheet sheet.jpg").Expect(t, 1, "no frame to show")
	outcome.Same(t, fixtures.Stamps(t, d.folder), before)
}

func TestASheetNeverReplacesAnInput(t *testing.T) {
	d := newDesk(t)
	d.run("clip.mp4 --count 1 --sheet videos/still.png").Expect(t, 0)
	fixtures.Check(t, os.Symlink("videos", d.path("link")))
	before := fixtures.Stamps(t, d.path("videos"))
	d.run("videos --sheet link/still.png").Expect(t, 2, "would write over the input videos/still.png")
	outcome.Same(t, fixtures.Stamps(t, d.path("videos")), before)
}

func TestASheetOfACameraEnds(t *testing.T) {
	d := newDesk(t)
	d.run("run --sheet sheet.jpg --timeout 3s", fixtures.Root("configs", "camera.yaml")).Expect(t, 0, "Live inputs were read for 3s", "The sheet is sheet.jpg")
	if files := fixtures.AllFiles(t, d.folder); len(files) != 4 {
		t.Errorf("beside three videos, there should be only the sheet: %q", files)
	}
}

func TestASheetReplacesOnlyASheet(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	for _, name := range []string{"mine.jpg", "mine.png"} {
		fixtures.Write(t, []byte("a photograph"), d.folder, name)
		line := "clip.mp4 --count 1 --sheet " + name
		d.run(line).Expect(t, 2, name+" exists, and is no contact sheet")
		d.run(line+" --force").Expect(t, 0)
		d.run(line).Expect(t, 0)
		fixtures.Picture(t, d.folder, name)
	}
}
