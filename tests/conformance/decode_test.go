package conformance

import (
	"context"
	"crypto/md5"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/codec"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/sample"
	"github.com/framepipe/framepipe/tests/fixtures"
	"github.com/framepipe/framepipe/tests/stages"
)

// decoded is a frame without its pixels, and without the layout that they had.
type decoded struct {
	sum           string
	index         int64
	time          time.Duration
	width, height int
	color         frame.Color
	aspect, rate  frame.Ratio
	orientation   frame.Orientation
}

func decodedOf(f sample.Frame, depth int) decoded {
	v := f.Video
	return decoded{planarSum(f.Picture, depth), f.Index, f.Time, v.Width, v.Height, v.Color, v.PixelAspect, v.Rate, v.Orientation}
}

// planarSum is the sum of a picture as FFmpeg stores it at that depth.
func planarSum(picture *frame.Picture, depth int) string {
	p := fixtures.Must(picture.Host())
	defer p.Release()
	sum, size := md5.New(), p.Format.SampleSize()
	for i, c := range p.Format.Components {
		width, height := p.ComponentSize(i)
		planar := make([]byte, width*size)
		for y := range height {
			row := p.Row(c.Plane, y)[c.Offset*size:]
			if c.Step == 1 && p.Format.Depth == depth {
				sum.Write(row[:width*size])
				continue
			}
			for x := range width {
				if size == 1 {
					planar[x] = row[x*c.Step]
				} else {
					binary.LittleEndian.PutUint16(planar[2*x:], binary.LittleEndian.Uint16(row[2*x*c.Step:])>>(p.Format.Depth-depth))
				}
			}
			sum.Write(planar)
		}
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

func decodeAll(video fixtures.Video, choice backend.Choice, threads int) ([]decoded, []backend.Use, error) {
	r, err := read(video, choice, stages.Options{Threads: threads})
	return r.frames, r.uses, err
}

// reading is all that came of reading a video to its end.
type reading struct {
	frames []decoded
	uses   []backend.Use
	stages.Decoded
}

func read(video fixtures.Video, choice backend.Choice, options stages.Options) (r reading, err error) {
	stage := backend.NewStage(backend.Request{Choice: choice}, func(use backend.Use) { r.uses = append(r.uses, use) })
	r.Decoded, err = stages.Decode(context.Background(), fixtures.Path(video.File), stage, options, func(f sample.Frame) error {
		if onGPU := r.uses[len(r.uses)-1].Backend == backend.GPU; f.Picture.OnDevice() != onGPU {
			return fmt.Errorf("frame %d is not in the memory of the back end that was reported", f.Index)
		}
		r.frames = append(r.frames, decodedOf(f, video.Depth))
		return nil
	})
	return r, err
}

// choiceFor insists on the tested back end wherever it must be able to decode.
func choiceFor(video fixtures.Video) backend.Choice {
	if decoding == backend.GPU && video.Decoder != fixtures.NVDEC {
		return backend.Auto
	}
	return decoding
}

func checkFrames(t *testing.T, video fixtures.Video, got []decoded) {
	t.Helper()
	if len(got) != len(video.Frames) {
		t.Errorf("%s: %d frames, and FFmpeg has %d", video.File, len(got), len(video.Frames))
		return
	}
	for i, f := range got {
		if f.index != int64(i) || f.sum != video.Frames[i] {
			t.Errorf("%s: frame %d has index %d and the samples of FFmpeg's frame %d", video.File, i, f.index, slices.Index(video.Frames, f.sum))
			return
		}
		if video.Times != nil && math.Abs(f.time.Seconds()-video.Times[i]) > 2e-6 {
			t.Errorf("%s: frame %d is at %v, and FFmpeg has %.6f s", video.File, i, f.time, video.Times[i])
			return
		}
	}
}

// The videos go one after another, so each meets the decoders that others left.
func TestDecodedPlanesEqualFFmpegs(t *testing.T) {
	for _, video := range fixtures.Videos(t) {
		t.Run(video.File, func(t *testing.T) {
			got, uses, err := decodeAll(video, choiceFor(video), 3)
			if err != nil {
				t.Fatalf("after %d frames: %v", len(got), err)
			}
			t.Log(uses)
			checkFrames(t, video, got)
			last := uses[len(uses)-1]
			if fellBack := decoding == backend.GPU && last.Backend == backend.CPU; fellBack != (last.Reason != "") {
				t.Errorf("the report is %+v", last)
			}
			if video.Decoder == fixtures.Software && uses[0].Backend != backend.CPU {
				t.Errorf("the report is %+v, for a video that NVDEC must not get", uses)
			}

			want := fullDecode(video)
			if len(got) != len(want) {
				t.Fatalf("one software thread gives %d frames, not %d", len(want), len(got))
			}
			for i := range want {
				if got[i] != want[i] {
					t.Fatalf("got %+v; one software thread gives %+v", got[i], want[i])
				}
			}
		})
	}
}

func TestManyDecodersAtOnce(t *testing.T) {
	var readers sync.WaitGroup
	for _, video := range fixtures.Videos(t) {
		if video.Decoder == fixtures.NVDEC && !strings.HasPrefix(video.File, "real-") {
			readers.Go(func() {
				got, _, err := decodeAll(video, decoding, 1)
				if err != nil {
					t.Errorf("%s: %v", video.File, err)
				}
				checkFrames(t, video, got)
			})
		}
	}
	readers.Wait()
}

func videoNamed(t *testing.T, file string) fixtures.Video {
	videos := fixtures.Videos(t)
	return videos[slices.IndexFunc(videos, func(v fixtures.Video) bool { return v.File == file })]
}

func TestDecoderLeftInMidStreamServesTheNextInput(t *testing.T) {
	reader := stages.Open(t, fixtures.Path("h264.ts"), decoding, stages.Options{Threads: 2})
	for range 7 {
		fixtures.Must(reader.Next(t.Context())).Picture.Release()
	}
	reader.Close()
	video := videoNamed(t, "h264-edit-list.mp4")
	got, _, err := decodeAll(video, decoding, 2)
	fixtures.Check(t, err)
	checkFrames(t, video, got)
}

func TestFramesWithoutTimestampsAreOnePeriodApart(t *testing.T) {
	got, _, err := decodeAll(videoNamed(t, "h264-no-timestamps.avi"), decoding, 2)
	if err != nil || len(got) != 30 {
		t.Fatalf("%d frames: %v", len(got), err)
	}
	for i, f := range got {
		if math.Abs(f.time.Seconds()-float64(i)/30) > 1e-6 {
			t.Errorf("frame %d is at %v", i, f.time)
		}
	}
}

func TestInsistingOnTheGPUFailsWithTheCause(t *testing.T) {
	_, _, err := decodeAll(videoNamed(t, "mpeg2.mpg"), backend.GPU, 1)
	cause := "mpeg2video is not decoded on NVDEC"
	if unusable := codec.CheckGPU(0); unusable != nil {
		cause = unusable.Error()
	}
	if err == nil || err.Error() != "backend is gpu, but "+cause {
		t.Errorf("got %v, want the cause %q", err, cause)
	}
}

func TestTruncatedFileKeepsItsGoodFrames(t *testing.T) {
	whole, cut := videoNamed(t, "h264.mp4"), fixtures.Video{File: "truncated.mp4", Depth: 8, Decoder: fixtures.Either}
	got, _, err := decodeAll(cut, choiceFor(cut), 2)
	if err != nil || len(got) < 25 || len(got) >= len(whole.Frames) {
		t.Fatalf("%d frames: %v", len(got), err)
	}
	// The last few may refer to what was lost.
	for i, f := range got[:len(got)-4] {
		if f.sum != whole.Frames[i] {
			t.Errorf("frame %d differs from the whole file's", i)
		}
	}
}
