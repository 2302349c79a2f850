package stills

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/tests/fixtures"
)

// gibibyte is 1 MB of zlib data that inflates to 1 GiB of zeros.
func gibibyte() []byte {
	var mebibyte bytes.Buffer
	compressor := fixtures.Must(flate.NewWriter(&mebibyte, flate.BestCompression))
	fixtures.Must(compressor.Write(make([]byte, 1<<20)))
	fixtures.Must(0, compressor.Flush())
	const adler = 1<<30%65521<<16 | 1
	return binary.BigEndian.AppendUint32(slices.Concat([]byte{0x78, 1}, bytes.Repeat(mebibyte.Bytes(), 1<<10), []byte{1, 0, 0, 0xff, 0xff}), adler)
}

func TestCompressedChunksAreNotInflatedPastTheLimit(t *testing.T) {
	cpuOnly(t)
	folder, packed := t.TempDir(), gibibyte()
	chunks := slices.Concat(
		pngChunk("iCCP", append([]byte("profile\x00\x00"), packed...)),
		pngChunk("zTXt", append([]byte("Comment\x00\x00"), packed...)),
		pngChunk("iTXt", append([]byte("Comment\x00\x01\x00\x00\x00"), packed...)))
	afterHeader, endSize := len(pngStart(1, 1, rgbaType)), len(pngChunk("IEND", nil))
	scratch := t.TempDir()
	fixtures.FFmpeg(t, scratch, strings.Fields("-f lavfi -i testsrc=s=64x48 -frames:v 2 animated.apng")...)
	for name, file := range map[string][]byte{"small": scanPNG(64, 200), "giant": scanPNG(16, 20000)} {
		end := len(file) - endSize
		fixtures.Write(t, slices.Concat(file[:afterHeader], chunks, file[afterHeader:end], chunks, file[end:]), folder, name+".png")
	}
	// With large chunks before its first picture, FFmpeg would not see that it is animated.
	animated := fixtures.Read(t, scratch, "animated.apng")
	second := bytes.LastIndex(animated, []byte("fcTL")) - 4
	fixtures.Write(t, slices.Concat(animated[:second], chunks, animated[second:]), folder, "animated.png")
	fixtures.Write(t, bytes.Repeat(fixtures.Read(t, folder, "small.png"), 2), scratch, "series.pngs")
	command := fixtures.PipelineCommand(t, nil, "run", fixtures.DecodeConfig, "-o", t.TempDir(), folder, filepath.Join(scratch, "series.pngs"))
	result := fixtures.Measure(t, command)
	result.Expect(t, 0, "4 inputs done: 6 frames")
	if fixtures.Over(result.PeakMB, 500) {
		t.Errorf("it took %d MB", result.PeakMB)
	}
}
