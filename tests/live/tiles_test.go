package live

import (
	"encoding/json"
	"fmt"
	"image"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/tests/camera"
	"github.com/framepipe/framepipe/tests/fixtures"
)

// decoded is the format in which the back end gives 8-bit video.
var decoded = map[string]string{"cpu": "I420", "gpu": "NV12"}[fixtures.Backend]

// awaitLinks waits until the status has these formats on the links, as lines of "FROM>TO FORMAT [INPUTS]".
func (r *running) awaitLinks(want ...string) {
	r.T.Helper()
	var got []string
	defer func() { r.T.Log("the links are", got) }()
	r.Await(fmt.Sprint("the links ", want), func() bool {
		var status struct {
			Pipelines []struct {
				Stages []struct {
					Name  string
					Links []struct {
						From    string
						Formats []struct {
							MediaType     string `json:"media_type"`
							Format        string
							Width, Height int
							Inputs        []string
						}
					}
				}
			}
		}
		_, body := r.Get("status")
		fixtures.Check(r.T, json.Unmarshal([]byte(body), &status))
		got = nil
		for _, p := range status.Pipelines {
			for _, stage := range p.Stages {
				for _, link := range stage.Links {
					for _, format := range link.Formats {
						got = append(got, fmt.Sprint(link.From, ">", stage.Name, " ", format))
					}
				}
			}
		}
		return fmt.Sprint(got) == fmt.Sprint(want)
	})
}

func (r *running) awaitPicture(query string) (picture image.Image) {
	r.T.Helper()
	r.Await("the picture of "+query, func() bool {
		_, body := r.Get("frame?" + query)
		picture, _, _ = image.Decode(strings.NewReader(body))
		return picture != nil
	})
	return picture
}

func TestEachCameraHasItsOwnPictureAndFormats(t *testing.T) {
	t.Parallel()
	wide := camera.Stream{Width: 640, Height: 360, First: 1000, Frames: 10, Rate: 5}.File(t, "wide.mp4")
	small := camera.Stream{Width: 320, Height: 240, First: 2000, Frames: 10, Rate: 5}.File(t, "small.mp4")
	config := func(inputs string, last ...string) string {
		return stages(inputs, append([]string{"nvdecsrc: {realtime: true, loop: true}", "colorconv: {format: I420}"}, last...)...)
	}
	r := start(t, config(wide+", "+small, "nvjpegenc", "fakesink"), "--listen", "0")
	expectPicture := func(query string, first, width, height int) {
		t.Helper()
		picture := r.awaitPicture(query)
		if number, err := camera.Number(picture); err != nil || number/10*10 != first || picture.Bounds().Size() != image.Pt(width, height) {
			t.Errorf("%s has frame %d at %v: %v", query, number, picture.Bounds(), err)
		}
	}
	expectPictures := func() {
		t.Helper()
		expectPicture("input=wide", 1000, 640, 360)
		expectPicture("pipeline=p&input=small", 2000, 320, 240)
		expectPicture("", 1000, 640, 360)
		expectPicture("input=wide&width=288", 1000, 288, 162)
		expectPicture("input=small&width=480", 2000, 320, 240)
	}
	expectPictures()

	r.save(config(wide+", "+small, "fakesink: {name: raw}"), applied)
	expectPictures()
	before := r.firstStages()[1].Frames

	r.save(config(small, "fakesink: {name: raw}"), applied)
	if status, _ := r.Get("frame?input=wide"); status != http.StatusNotFound {
		t.Errorf("a removed camera gave %d", status)
	}
	if after := r.firstStages()[1].Frames; after < before {
		t.Errorf("a stage's frames fell from %d to %d", before, after)
	}
	expectPicture("", 2000, 320, 240)
	r.awaitLinks("nvdecsrc>colorconv {video/x-raw "+decoded+" 320 240 [small]}", "colorconv>raw {video/x-raw I420 320 240 [small]}")
	r.stop()
}

func TestTheViewOfFiles(t *testing.T) {
	t.Parallel()
	file := camera.Stream{Width: 640, Height: 360, Frames: 3}.File(t, "a.mp4")
	r := start(t, stages(file, "nvdecsrc", "colorconv: {format: I420, width: 480}", "nvjpegenc", writes("out")), "--listen", "0", "--watch")
	r.awaitLinks("nvdecsrc>colorconv {video/x-raw "+decoded+" 640 360 []}", "colorconv>nvjpegenc {video/x-raw I420 480 270 []}", "nvjpegenc>framesink {image/jpeg  480 270 []}")
	for query, want := range map[string]int{"": 480, "pipeline=p&input=&width=160": 160} {
		if got := r.awaitPicture(query).Bounds().Dx(); got != want {
			t.Errorf("%s is %d wide, want %d", query, got, want)
		}
	}
	r.stop()
}

func TestTheViewOfAStageWithRequestPads(t *testing.T) {
	t.Parallel()
	const frames = 3
	file := camera.Stream{Width: 320, Height: 240, Frames: frames}.File(t, "a.mkv", "-c:v", "mjpeg")
	// The mixer's pad for the file is made only when the decoder has found its stream.
	launch := "filesrc location=" + file + " ! decodebin name=file ! mix. videotestsrc num-buffers=1 ! capsfilter name=logo caps=video/x-raw,format=NV12,width=64,height=48 ! mix. " +
		"compositor name=mix ! capsfilter name=whole caps=video/x-raw,format=Y444 ! fakesink"
	r := start(t, "pipelines: {p: {launch: '"+launch+"'}}", "--listen", "0", "--watch")
	r.awaitLinks("videotestsrc>logo {video/x-raw NV12 64 48 []}", "file>mix {video/x-raw I420 320 240 []}", "logo>mix {video/x-raw NV12 64 48 []}",
		"mix>whole {video/x-raw Y444 320 240 []}", "whole>fakesink {video/x-raw Y444 320 240 []}")
	r.Await("the frames of both pads", func() bool {
		return slices.ContainsFunc(r.firstStages(), func(s stageStatus) bool { return s.Name == "mix" && s.From == "file" && s.Frames >= frames+1 })
	})
	r.stop()
}
