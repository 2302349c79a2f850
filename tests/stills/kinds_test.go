package stills

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/source/still"
	"github.com/framepipe/framepipe/tests/fixtures"
)

const saveWithPillow = `
import random
size = (int(sys.argv[1]), 11)
random.seed(1)
rgba = Image.frombytes("RGBA", size, random.randbytes(4 * size[0] * size[1]))
rgb = rgba.convert("RGB")
rgba.save("rgba.png")
rgb.save("rgb.png")
rgb.save("keyed.png", transparency=rgb.getpixel((5, 5)))
rgba.convert("LA").save("gray-alpha.png")
rgb.convert("L").convert("P").save("gray-palette.png")
rgb.convert("P").save("palette.png")
rgb.convert("P").save("palette-alpha.png", transparency=bytes(range(200)))
rgb.quantize(16, 2).save("palette-4.png", bits=4)
for name, mode in ("gray", "L"), ("gray-1", "1"):
    rgb.convert(mode).save(name + ".png")
    rgb.convert(mode).save(name + ".bmp")
rgb.convert("P").save("palette.bmp")
rgb.save("rgb.bmp")
rgba.save("rgba.bmp")
rgba.putalpha(0)
rgba.save("unused-alpha.bmp")

plain, deep = open("rgb.bmp", "rb").read(), open("rgba.bmp", "rb").read()
open("top-down.bmp", "wb").write(plain[:22] + struct.pack("<i", -size[1]) + plain[26:])
open("os2.bmp", "wb").write(plain[:10] + struct.pack("<IIHHHH", 26, 12, *size, 1, 24) + plain[54:])
for name, masks in ("masks", (0xff000000, 0xff0000, 0xff00, 0)), ("masks-alpha", (0xff, 0xff00, 0xff0000, 0xff000000)):
    info = struct.pack("<IiiHHI20x4I68x", 124, *size, 1, 32, 3, *masks)
    open(name + ".bmp", "wb").write(deep[:10] + struct.pack("<I", 138) + info + deep[54:])
`

const saveWithFFmpeg = `-i rgba.png -pix_fmt rgb48be rgb-16.png -pix_fmt rgba64be rgba-16.png -pix_fmt gray16be gray-16.png
	-pix_fmt ya16be gray-alpha-16.png -flags +ildct -pix_fmt rgb24 interlaced.png -flags +ildct -pix_fmt gray gray-interlaced.png
	-pix_fmt rgb565le 565-16.bmp -pix_fmt rgb555le 555-16.bmp -pix_fmt rgb4_byte sixteen-colors.bmp`

// FFmpeg reads these files, which are giants only by their width.
func TestEveryKindIsReadAsFFmpegReadsIt(t *testing.T) {
	cpuOnly(t)
	folder := t.TempDir()
	pillow(t, folder, saveWithPillow, fmt.Sprint(wide))
	fixtures.FFmpeg(t, folder, strings.Fields(saveWithFFmpeg)...)
	files, inputs, outputs := fixtures.Files(t, folder), "", ""
	for i, file := range files {
		inputs, outputs = inputs+" -i "+file, outputs+fmt.Sprintf(" -map %d -pix_fmt rgba -sws_dither none -f rawvideo %s.raw", i, file)
	}
	fixtures.FFmpeg(t, folder, strings.Fields(inputs+outputs)...)
	for _, file := range files {
		giant := fixtures.Must(still.Examine(t.Context(), filepath.Join(folder, file)))
		picture, err := giant.Read(t.Context(), 0)
		if err != nil {
			t.Fatalf("%s: %v", file, err)
		}
		// Samples of another depth may be rounded either way.
		tolerance := 0
		if strings.Contains(file, "-16") {
			tolerance = 1
		}
		if off := farthest(picture, fixtures.Read(t, folder, file+".raw")); off > tolerance {
			t.Errorf("%s: a sample of %s is %d levels off", file, picture.Shape, off)
		}
		if picture.Still.Gray != strings.HasPrefix(file, "gray") || giant.Progress() != 1 {
			t.Errorf("%s: gray is %t, and progress %g", file, picture.Still.Gray, giant.Progress())
		}
		picture.Release()
		giant.Close()
	}
}

func farthest(p *frame.Picture, rgba []byte) (off int) {
	for i, want := range rgba {
		component, got := i%4, 255
		if p.Format.Model == frame.ModelGray && component != frame.AlphaComponent {
			component = 0
		}
		if component != frame.AlphaComponent || p.Format.Alpha {
			got = p.Sample(component, i/4%p.Width, i/4/p.Width) >> (p.Format.Depth - 8)
		}
		off = max(off, got-int(want), int(want)-got)
	}
	return off
}

// watcher is asked for its error whenever a reader has got further, and ends the reading halfway.
type watcher struct {
	context.Context
	giant *still.Giant
	seen  map[float64]bool
}

func (w watcher) Err() error {
	progress := w.giant.Progress()
	w.seen[progress] = true
	if progress > 0.5 {
		return context.Canceled
	}
	return nil
}

func TestReadingShowsProgressAndCanBeStopped(t *testing.T) {
	cpuOnly(t)
	giant := fixtures.Must(still.Examine(t.Context(), fixtures.Write(t, scanPNG(16, 20000), t.TempDir(), "scan.png")))
	defer giant.Close()
	w := watcher{t.Context(), giant, map[float64]bool{}}
	if _, err := giant.Read(w, 0); !errors.Is(err, context.Canceled) || len(w.seen) < 100 || giant.Progress() > 0.51 {
		t.Errorf("%v after %d steps, at %g", err, len(w.seen), giant.Progress())
	}
}

func TestWaitingForMemoryShowsProgressAndCanBeStopped(t *testing.T) {
	cpuOnly(t)
	// Each claims over half of the budget. The first keeps its share, though it is cut short.
	path := fixtures.Write(t, bmpStart(8432, 40000, 24, 0), t.TempDir(), "scan.bmp")
	first, second := fixtures.Must(still.Examine(t.Context(), path)), fixtures.Must(still.Examine(t.Context(), path))
	defer first.Close()
	if _, err := first.Read(t.Context(), 1); err == nil {
		t.Fatal("a file without pixels was read")
	}
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() {
		_, err := second.Read(ctx, 2)
		ended <- err
	}()
	for seen := map[float64]bool{}; len(seen) < 1000; seen[second.Progress()] = true {
		select {
		case err := <-ended:
			t.Fatalf("the second did not wait: %v", err)
		default:
		}
	}
	cancel()
	if !errors.Is(<-ended, context.Canceled) {
		t.Error("the wait did not end with its context")
	}
}
