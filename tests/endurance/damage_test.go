package endurance

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/tests/fixtures"
)

// damage may change the bytes that it is given.
type damage struct {
	name  string
	apply func(random *rand.Rand, data []byte) []byte
}

var damages = []damage{
	{"flipped bits", func(random *rand.Rand, data []byte) []byte {
		for range 1 << random.IntN(8) {
			data[random.IntN(len(data))] ^= 1 << random.IntN(8)
		}
		return data
	}},
	{"zeroed span", func(random *rand.Rand, data []byte) []byte {
		from, to := span(random, data)
		clear(data[from:to])
		return data
	}},
	{"random span", func(random *rand.Rand, data []byte) []byte {
		for i, to := span(random, data); i < to; i++ {
			data[i] = byte(random.Uint32())
		}
		return data
	}},
	{"cut span", func(random *rand.Rand, data []byte) []byte {
		from, to := span(random, data)
		return slices.Delete(data, from, to)
	}},
	{"doubled span", func(random *rand.Rand, data []byte) []byte {
		from, to := span(random, data)
		return slices.Concat(data[:to], data[from:])
	}},
	{"truncation", func(random *rand.Rand, data []byte) []byte { return data[:random.IntN(len(data))] }},
	{"header bits", func(random *rand.Rand, data []byte) []byte {
		header := headerOf(data)
		for range 1 + random.IntN(8) {
			header[random.IntN(len(header))] ^= 1 << random.IntN(8)
		}
		return data
	}},
	{"header extremes", func(random *rand.Rand, data []byte) []byte {
		header, extremes := headerOf(data), []string{"\xff\xff\xff\xff", "\x7f\xff\xff\xff", "\x80\x00\x00\x00", "\x00\x00\x00\x00", "\x3f\xff"}
		for range 1 + random.IntN(3) {
			copy(header[random.IntN(len(header)):], extremes[random.IntN(len(extremes))])
		}
		return data
	}},
	{"codec headers", func(random *rand.Rand, data []byte) []byte {
		starts := codecHeaders(data)
		for range 1 + random.IntN(4) {
			// The first ones give the picture's size.
			at := starts[random.IntN(1+random.IntN(len(starts)))] + random.IntN(4<<random.IntN(5))
			data[min(at, len(data)-1)] ^= byte(random.Uint32())
		}
		return data
	}},
}

// codecHeaders returns the file's start, and where what looks like the mark of a header ends.
func codecHeaders(data []byte) []int {
	starts := []int{0}
	for at := range data {
		for _, mark := range []string{"\x00\x00\x01", "avcC", "hvcC", "av1C", "\x63\xa2", "\x9d\x01\x2a", "\x49\x83\x42", "\xff\xc0\x00"} {
			if bytes.HasPrefix(data[at:], []byte(mark)) {
				starts = append(starts, at+len(mark))
			}
		}
	}
	return starts
}

// span is as likely to be a few bytes long as a few thousand.
func span(random *rand.Rand, data []byte) (from, to int) {
	from = random.IntN(len(data))
	return from, min(len(data), from+1+random.IntN(2<<random.IntN(13)))
}

// headerOf returns an MP4's index, or else the file's start.
func headerOf(data []byte) []byte {
	if index := bytes.Index(data, []byte("moov")); index >= 0 {
		return data[index:min(len(data), index+2048)]
	}
	return data[:min(len(data), 768)]
}

// originals are the small generated videos, and a still of each kind.
func originals(t testing.TB) []string {
	files := []string{"exif-6.jpg", "exif-3.png", "alpha-palette.png", "alpha-bgra.bmp"}
	for _, video := range fixtures.Videos(t) {
		info, err := os.Stat(fixtures.Path(video.File))
		fixtures.Check(t, err)
		if info.Size() < 100_000 && !strings.HasPrefix(video.File, "real-") {
			files = append(files, video.File)
		}
	}
	slices.Sort(files)
	return files
}

// corruption is a damaged file, and how it is sampled. Its seed and the originals settle all of it.
type corruption struct {
	seed                      int
	original, damage, sampler string
	data                      []byte
}

// samplers and damages take turns, and their counts have no common factor, so that every pair comes.
var samplers = []string{
	"every: 1", "count: 4", "fps: 3", "keyframes: true", "every: 7, on-error: fail", "frames: '0,3-4'",
	"times: '0,0.1'", "count: 2, seed: 1, clip-length: 3, clip-stride: 2, short: repeat", "start: 0.2, end: 0.9", "every: 5, threads: 3",
}

func corrupt(t testing.TB, originals []string, seed int) corruption {
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	original, d := originals[random.IntN(len(originals))], damages[seed%len(damages)]
	whole := fixtures.Read(t, fixtures.Path(original))
	c := corruption{seed, original, d.name, samplers[seed%len(samplers)], whole}
	for bytes.Equal(c.data, whole) {
		c.data = d.apply(random, slices.Clone(whole))
	}
	return c
}

func (c corruption) name() string { return fmt.Sprintf("seed-%06d", c.seed) }

func (c corruption) file() string { return c.name() + filepath.Ext(c.original) }
