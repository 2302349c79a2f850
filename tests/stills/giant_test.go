package stills

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/tests/fixtures"
)

func TestAScanOfFullSizeFitsTheMemory(t *testing.T) {
	result, output := compress(t, nil, fixtures.Write(t, scanPNG(8432, 40000), t.TempDir(), "scan.png"))
	result.Expect(t, 0, "nvjpegenc "+fixtures.Backend)
	// The lower bound is the decoded picture, and shows that the right process was measured.
	t.Logf("%d MB", result.TreePeakMB)
	if result.TreePeakMB < 1349 || fixtures.Over(result.TreePeakMB, 2499) {
		t.Errorf("the peak was %d MB", result.TreePeakMB)
	}
	pillow(t, output, scanInPython+`
picture = Image.open("scan.jpg")
assert picture.size == (8432, 40000) and picture.info["dpi"] == (300, 300), picture
picture.draft("RGB", (1054, 5000))
check_scan(picture, 8, 12)`)
}

func TestGiantsTakeTurnsWithinTheBudget(t *testing.T) {
	cpuOnly(t)
	folder, scan := t.TempDir(), scanPNG(wide, 2400)
	for _, name := range []string{"a", "b", "c"} {
		fixtures.Write(t, scan, folder, name+".png")
	}
	// One that fails has to give its share back.
	fixtures.Write(t, scan[:len(scan)/2], folder, "a-cut.png")
	// Each is counted as 276 MB and holds 217, so two at once would pass the limit below.
	result, output := compress(t, []string{"FRAMEPIPE_STILL_MEMORY=300"}, folder, "-j", "4")
	result.Expect(t, 1, "a-cut.png: the file is cut short")
	if files := jpegsIn(t, output); len(files) != 3 || fixtures.Over(result.TreePeakMB, 430) {
		t.Errorf("wrote %v with %d MB", files, result.TreePeakMB)
	}
}

func TestGstLaunchWritesTheSameFileAlsoForTwoGiantsAtOnce(t *testing.T) {
	scan := fixtures.Write(t, scanPNG(wide, 200), t.TempDir(), "scan.png")
	result, output := compress(t, nil, scan)
	result.Expect(t, 0)
	var line []string
	for _, name := range []string{"a.jpg", "b.jpg"} {
		line = append(line, "nvdecsrc", "location="+scan, "!", "colorconv", "!", "fpnvjpegenc", "backend="+fixtures.Backend, "!",
			"framesink", "location="+filepath.Join(output, name))
	}
	// There is room for one, which would never end while the other waited.
	fixtures.Run(t, fixtures.GstLaunch(t, []string{"FRAMEPIPE_STILL_MEMORY=30"}, line...)).Expect(t, 0)
	for _, name := range []string{"a.jpg", "b.jpg"} {
		if !bytes.Equal(fixtures.Read(t, output, name), fixtures.Read(t, output, "scan.jpg")) {
			t.Errorf("%s differs", name)
		}
	}
}

func TestAGiantIsResizedAndCropped(t *testing.T) {
	scan := fixtures.Write(t, scanPNG(256, 20000), t.TempDir(), "scan.png")
	for setting, check := range map[string]string{
		"short-side=64":         `assert p.size == (64, 5000) and p.info["dpi"] == (75, 75), p; check_scan(p, 4, 8)`,
		"crop=10,19050,200,900": `assert p.size == (200, 900) and p.info["dpi"] == (300, 300), p; check_scan(p, 1, 6, 10, 19050)`,
		"crop=0,70,256,19001":   `assert p.size == (256, 19001), p; check_scan(p, 1, 6, 0, 70)`,
	} {
		result, output := compress(t, nil, scan, "--set", "colorconv."+setting)
		result.Expect(t, 0)
		pillow(t, output, scanInPython+"p = Image.open('scan.jpg')\n"+check)
	}
	result, _ := compress(t, nil, scan, "--set", "colorconv.short-side=1000")
	result.Expect(t, 1, "a 1000x78125 picture is outside the limit")
}

func TestSamplersTakeAGiantForOneFrame(t *testing.T) {
	cpuOnly(t)
	giant, small := fixtures.Write(t, scanPNG(16, 16600), t.TempDir(), "scan.png"), fixtures.Write(t, scanPNG(16, 200), t.TempDir(), "scan.png")
	for _, settings := range []string{"fps=2", "start=1", "frames=1", "count=2 short=skip", "clip-length=3 short=repeat", "stream=1"} {
		var outcomes []string
		for _, file := range []string{giant, small} {
			result, output := compress(t, nil, append(fixtures.Sets("nvdecsrc", settings), file, "--set", "framesink.location=${output}/{n}.jpg")...)
			_, message, _ := strings.Cut(result.Output, file+": ")
			message, _, _ = strings.Cut(message, "\n")
			outcomes = append(outcomes, fmt.Sprint(result.Status, jpegsIn(t, output), message))
		}
		if outcomes[0] != outcomes[1] {
			t.Errorf("%s: a giant gives %q, and a small still %q", settings, outcomes[0], outcomes[1])
		}
	}
}

// bmpStart returns the headers of a file without a palette.
func bmpStart(width, height int32, depth, compression uint32) []byte {
	return fixtures.Must(binary.Append([]byte("BM"), binary.LittleEndian,
		[]uint32{0, 0, 54, 40, uint32(width), uint32(height), depth<<16 | 1, compression, 0, 0, 0, 0, 0}))
}

func TestBadGiantsAreRefusedWithTheCause(t *testing.T) {
	cpuOnly(t)
	scan := scanPNG(64, 20000)
	flipped := bytes.Clone(scan)
	flipped[len(scan)/2] ^= 0x10
	claiming := func(width, height int) []byte {
		return slices.Concat(pngStart(width, height, rgbType), scan[len(pngStart(1, 1, rgbType)):])
	}
	folder, phrases := t.TempDir(), []string{}
	for name, c := range map[string]struct {
		file  []byte
		cause string
	}{
		"tall.png":      {claiming(8, 65501), "a 8x65501 picture is outside the limit of 1 to 65500 pixels a side"},
		"absurd.png":    {claiming(1<<32-1, 1<<32-1), "a 4294967295x4294967295 picture is outside the limit"},
		"square.png":    {claiming(65500, 65500), "a 65500x65500 picture is outside the limit of 1000 megapixels"},
		"large.png":     {claiming(30000, 30000), "a 30000x30000 picture needs up to 5400 MB of memory, and the limit is 2370 MB; FRAMEPIPE_STILL_MEMORY=5400"},
		"lying.png":     {claiming(8432, 40000), "the PNG data is damaged"},
		"flipped.png":   {flipped, "the PNG data is damaged"},
		"header.png":    {scan[:40], "the file is cut short"},
		"half.png":      {scan[:len(scan)/2], "the file is cut short"},
		"unended.png":   {scan[:len(scan)-14], "the file is cut short"},
		"wide.bmp":      {bmpStart(65501, -8, 24, 0), "a 65501x8 picture is outside the limit"},
		"deepest.bmp":   {bmpStart(8, -1<<31, 24, 0), "a 8x2147483648 picture is outside the limit"},
		"headers.bmp":   {bmpStart(8432, 40000, 24, 0), "the file is cut short"},
		"runlength.bmp": {bmpStart(8432, 40000, 8, 1), "a 8432x40000 picture is outside the limit of 16384 pixels a side, since it is a compressed BMP"},
	} {
		fixtures.Write(t, c.file, folder, name)
		phrases = append(phrases, name+": "+c.cause)
	}
	result, output := compress(t, nil, folder)
	result.Expect(t, 1, phrases...)
	if len(jpegsIn(t, output)) > 0 || fixtures.Over(result.TreePeakMB, 250) {
		t.Errorf("wrote %v with %d MB", jpegsIn(t, output), result.TreePeakMB)
	}
}

func TestProbeDescribesAGiant(t *testing.T) {
	cpuOnly(t)
	scan := scanPNG(64, 20000)
	cut := fixtures.Write(t, scan[:len(scan)/2], t.TempDir(), "cut.png")
	fixtures.Pipeline(t, nil, "probe", cut).Expect(t, 0, "picture 64x20000 rgba frames 1 in 0.040 s", "framepipe (cpu)")
	fixtures.Pipeline(t, nil, "probe", "--decode", cut).Expect(t, 1, "the file is cut short")
	fixtures.Pipeline(t, nil, "probe", "--decode", fixtures.Write(t, scan, t.TempDir(), "scan.png")).Expect(t, 0, "64x20000")
}

func TestTheCPUTakesOverFromAGPUThatFails(t *testing.T) {
	if fixtures.Backend != "gpu" {
		t.Skip("this needs the doubles")
	}
	scan := fixtures.Write(t, scanPNG(wide, 400), t.TempDir(), "scan.png")
	result, want := compress(t, nil, scan, "--set", "nvjpegenc.backend=cpu")
	result.Expect(t, 0)
	for fault, cause := range map[string]string{"DOUBLE_WRONG=tables": "their tables differ", "DOUBLE_FAIL=nvjpegEncodeYUV:4": "encoding with nvJPEG failed"} {
		result, output := compress(t, []string{fault}, scan, "--set", "nvjpegenc.backend=auto")
		result.Expect(t, 0, "nvjpegenc cpu", cause)
		if !bytes.Equal(fixtures.Read(t, output, "scan.jpg"), fixtures.Read(t, want, "scan.jpg")) {
			t.Errorf("%s: the file is not the CPU's", fault)
		}
		result, output = compress(t, []string{fault}, scan)
		result.Expect(t, 1, "backend is gpu", cause)
		if len(jpegsIn(t, output)) > 0 {
			t.Errorf("%s: a file was written", fault)
		}
	}
	// The limit that the other tests rely on can be broken.
	if result, _ := compress(t, []string{"DOUBLE_CARD_MB=480"}, scan); result.Status == 0 || !strings.Contains(result.Output, "memory is used up") {
		t.Errorf("a card of 480 MB was enough:\n%s", result.Output)
	}
}
