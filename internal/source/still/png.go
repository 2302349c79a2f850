package still

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/framepipe/framepipe/internal/codec/imagefile"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/source/still/libpng"
)

const pngSignature = "\x89PNG\r\n\x1a\n"

// The bits of a colour type.
const (
	pngPalette = 1 << iota
	pngColor
	pngAlpha
)

func isPNG(start []byte) bool {
	return len(start) >= signatureSize && string(start[:len(pngSignature)]) == pngSignature && string(start[12:16]) == "IHDR"
}

func pngSize(start []byte) (width, height int) {
	return int(binary.BigEndian.Uint32(start[16:])), int(binary.BigEndian.Uint32(start[20:]))
}

// pngFile reads the chunks before the pixels itself: libpng drops a profile that has
// any flaw, and FFmpeg's pictures need them too.
type pngFile struct {
	Header
	// chunks are those that libpng needs, and rest is the file from within the first IDAT.
	chunks map[string][]byte
	rest   io.Reader
}

// pngChunkLimits bound the chunks that are read. Any other is passed over.
var pngChunkLimits = map[string]int64{"IHDR": 13, "PLTE": 768, "tRNS": 256, "pHYs": 9, "acTL": 8, "eXIf": 1 << 20, "iCCP": maxProfile}

func readPNGHeader(file io.Reader) (*pngFile, error) {
	p := &pngFile{Header: Header{Codec: "png"}, chunks: map[string][]byte{}}
	if _, err := io.CopyN(io.Discard, file, int64(len(pngSignature))); err != nil {
		return nil, err
	}
	for {
		start := make([]byte, 8)
		if _, err := io.ReadFull(file, start); err != nil {
			return nil, err
		}
		size, name := int64(binary.BigEndian.Uint32(start)), string(start[4:])
		if name == "IDAT" {
			p.rest = io.MultiReader(bytes.NewReader(start), file)
			return p, p.interpret()
		} else if name == "IEND" {
			return nil, fmt.Errorf("%w (there are no pixels)", libpng.ErrDamaged)
		} else if err := p.readChunk(file, name, size); err != nil {
			return nil, err
		}
	}
}

func (p *pngFile) readChunk(file io.Reader, name string, size int64) error {
	if limit, wanted := pngChunkLimits[name]; !wanted || size > limit {
		_, err := io.CopyN(io.Discard, file, size+crc32.Size)
		return err
	}
	chunk := make([]byte, size+crc32.Size)
	if _, err := io.ReadFull(file, chunk); err != nil {
		return err
	} else if binary.BigEndian.Uint32(chunk[size:]) != pngChecksum(name, chunk[:size]) {
		return fmt.Errorf("%w (%s: CRC error)", libpng.ErrDamaged, name)
	}
	if p.chunks[name] == nil {
		p.chunks[name] = chunk[:size]
	}
	return nil
}

func pngChecksum(name string, content []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE([]byte(name)), crc32.IEEETable, content)
}

func (p *pngFile) interpret() error {
	size := p.chunks["IHDR"]
	if int64(len(size)) != pngChunkLimits["IHDR"] {
		return fmt.Errorf("%w (IHDR: wrong length)", libpng.ErrDamaged)
	}
	p.Width, p.Height = int(binary.BigEndian.Uint32(size)), int(binary.BigEndian.Uint32(size[4:]))
	p.Orientation, p.Still.Profile = imagefile.EXIFOrientation(p.chunks["eXIf"]), inflateProfile(p.chunks["iCCP"])
	const unitIsMetre = 1
	if density := p.chunks["pHYs"]; len(density) == 9 && density[8] == unitIsMetre {
		p.Still.Density = perMetre(binary.BigEndian.Uint32(density), binary.BigEndian.Uint32(density[4:]))
	}
	if p.chunks["acTL"] != nil {
		p.unsupported = errors.New("it is an animated PNG")
	}

	deep, kind := size[8] == 16, size[9]
	p.Still.Gray = kind&pngColor == 0 || kind&pngPalette != 0 && allGray(p.chunks["PLTE"], 3) && !p.Still.ProfileFits(false)
	switch {
	case kind&pngAlpha != 0 || len(p.chunks["tRNS"]) > 0:
		p.Format = frame.RGBA
	case !p.Still.Gray:
		p.Format = frame.RGB
	case deep:
		p.Format = frame.Gray16
	default:
		p.Format = frame.Gray8
	}
	names := map[byte][2]string{
		0: {"gray", "gray16be"}, pngAlpha: {"ya8", "ya16be"}, pngColor | pngPalette: {"pal8"},
		pngColor: {"rgb24", "rgb48be"}, pngColor | pngAlpha: {"rgba", "rgba64be"},
	}[kind]
	p.Pixels = names[0]
	if deep {
		p.Pixels = names[1]
	}
	return nil
}

// inflateProfile returns nil for a chunk that holds no profile.
func inflateProfile(chunk []byte) []byte {
	_, compressed, _ := bytes.Cut(chunk, []byte{0, 0}) // the name's end, and the method
	inflated, err := zlib.NewReader(bytes.NewReader(compressed))
	if err != nil {
		return nil
	}
	profile, err := io.ReadAll(io.LimitReader(inflated, maxProfile+1))
	if err != nil || len(profile) > maxProfile {
		return nil
	}
	return profile
}

func (p *pngFile) decode(to *frame.Picture, progress func(float64) error) error {
	start := []byte(pngSignature)
	for _, name := range []string{"IHDR", "PLTE", "tRNS"} {
		if content := p.chunks[name]; len(content) > 0 {
			start = append(binary.BigEndian.AppendUint32(start, uint32(len(content))), name...)
			start = binary.BigEndian.AppendUint32(append(start, content...), pngChecksum(name, content))
		}
	}
	exif, err := libpng.Decode(io.MultiReader(bytes.NewReader(start), p.rest), to, progress)
	if len(exif) > 0 {
		p.Orientation = imagefile.EXIFOrientation(exif)
	}
	return err
}
