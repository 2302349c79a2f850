package sink

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-gst/go-gst/gst"

	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/gst/element"
	"github.com/framepipe/framepipe/internal/gst/media"
	"github.com/framepipe/framepipe/internal/gst/registry"
	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/property"
	"github.com/framepipe/framepipe/tests/fixtures"
)

// threeFrames is a source named cam whose n-th frame is 16 bytes of n.
type threeFrames struct {
	live bool
	next int64
}

var testSource = &element.Class[threeFrames]{
	Name: "threeframes", Title: "Three frames", Category: "Source", Summary: "Three frames",
	Table: property.Table[threeFrames]{Properties: []property.Property[threeFrames]{
		property.Bool("live", "Whether frames have a capture time", func(s *threeFrames) *bool { return &s.live }),
	}},
	Caps:      func(threeFrames) (string, string) { return "", media.RawVideo },
	NewSource: func(_ *element.Instance, s threeFrames) (element.Source, error) { return &s, nil },
}

func (s *threeFrames) Next(context.Context) (element.Frame, error) {
	if s.next == 3 {
		return element.Frame{}, io.EOF
	}
	shape, at := frame.Shape{Format: frame.Gray8, Width: 4, Height: 4}, time.Duration(s.next)*time.Second
	picture, err := frame.NewPicture(shape)
	if err != nil {
		return element.Frame{}, err
	}
	for y := range shape.Height {
		copy(picture.Row(0, y), slices.Repeat([]byte{byte(s.next)}, shape.Width))
	}
	f := element.Frame{Picture: picture, Video: frame.Video{Shape: shape, PixelAspect: frame.Square}, Identity: frame.Identity{Index: s.next, Time: at}, PTS: at}
	s.next++
	if s.live {
		f.Captured = time.Date(2030, 4, 5, 6, 7, 8, 9000, time.UTC).Add(at)
	}
	return f, nil
}

func (*threeFrames) Seek(time.Duration) error { return nil }
func (*threeFrames) Input() frame.Input       { return frame.Input{Name: "cam"} }
func (*threeFrames) Start() time.Duration     { return 0 }
func (*threeFrames) Duration() time.Duration  { return 0 }
func (*threeFrames) Progress() float64        { return 0 }
func (*threeFrames) Close()                   {}

func TestMain(m *testing.M) {
	registry.Init()
	if Class.Register(nil) != nil || testSource.Register(nil) != nil {
		fmt.Println("the elements cannot be registered")
		os.Exit(1)
	}
	os.Exit(m.Run())
}

const (
	camera = "threeframes live=true"
	file   = "threeframes"
	stock  = "videotestsrc num-buffers=3 ! video/x-raw,format=GRAY8,width=4,height=4,framerate=1/1"
	// hangAfter only ends a hang.
	hangAfter = 2 * time.Minute
)

// launch plays a source into a framesink, and returns the warnings and the error. The
// pipeline stops when the test ends.
func launch(t *testing.T, source, properties string, job output.Job) (messages string) {
	t.Helper()
	pipeline, err := gst.NewPipelineFromString(source + " ! fpframesink name=sink " + properties)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = pipeline.SetState(gst.StateNull) })
	sink, _ := pipeline.GetElementByName("sink")
	element.Give(sink, element.Host{Job: job})
	_ = pipeline.SetState(gst.StatePlaying) // a failure is on the bus
	for {
		switch message := pipeline.GetPipelineBus().TimedPopFiltered(gst.ClockTime(hangAfter), gst.MessageEOS|gst.MessageError|gst.MessageWarning); {
		case message == nil:
			t.Fatal("the pipeline hangs")
		case message.Type() == gst.MessageWarning:
			messages += "warning: " + message.ParseWarning().Error() + "\n"
		case message.Type() == gst.MessageError:
			return messages + "error: " + message.ParseError().Error()
		default:
			return messages
		}
	}
}

// await waits until the working directory holds exactly these names.
func await(t *testing.T, want ...string) {
	t.Helper()
	var names []string
	for limit := time.Now().Add(hangAfter); time.Now().Before(limit); time.Sleep(2 * time.Millisecond) {
		entries, _ := os.ReadDir(".")
		names = names[:0]
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
		if slices.Equal(names, want) {
			return
		}
	}
	t.Fatalf("found %q, want %q", names, want)
}

func TestASinkByItself(t *testing.T) {
	for _, c := range []struct {
		source, properties string
		runs               int
		files, message     string
	}{
		{camera, "location={name}{frame}-{n}-{time}", 2, "cam0-0-0.000 cam1-1-1.000 cam2-2-2.000 cam3-3-2.001 cam4-4-3.001 cam5-5-4.001", ""},
		{camera, "location={utc:%S.%f}", 1, "08.000009 09.000009 10.000009", ""},
		{camera, "location={utc:%M}", 1, "07", "warning: 07 exists already"},
		{camera, "location={frame} max-bytes=32B", 1, "1 2", ""},
		{camera, "location={frame} max-age=0.1", 1, "2", ""},
		{camera, "location=latest", 1, "", "error: every frame of a live input would get the same path"},
		{camera, "location=/proc/{frame}", 1, "", "error: cannot write /proc/0"},
		{camera, "location={frame} max-age=soon", 1, "", `error: max-age: "soon" is not an age`},
		{stock, "location={frame} max-bytes=1kB", 2, "0 1 2 3 4 5", ""},
		{file, "location={frame}", 2, "0 1 2", ""},
		{file, "location={frame} max-age=7d", 1, "", "error: max-age and max-bytes are for live inputs"},
	} {
		t.Run(c.properties, func(t *testing.T) {
			t.Chdir(t.TempDir())
			for range c.runs {
				if got := launch(t, c.source, c.properties, output.Job{}); !strings.HasPrefix(got, c.message) || (got == "") != (c.message == "") {
					t.Fatalf("%q, want %q", got, c.message)
				}
			}
			await(t, strings.Fields(c.files)...)
		})
	}
}

func TestUpdateLeavesTheLastFrame(t *testing.T) {
	for _, source := range []string{camera, file} {
		t.Chdir(t.TempDir())
		if messages := launch(t, source, "location=latest update=true", output.Job{}); messages != "" || fixtures.Read(t, "latest")[0] != 2 {
			t.Errorf("%s: %q", source, messages)
		}
		await(t, "latest")
	}
}

func TestLiveOutputOutlivesItsSinks(t *testing.T) {
	t.Chdir(t.TempDir())
	fixtures.Write(t, nil, "door-6-1")
	var run output.Run
	live := output.NewLive("door")
	defer live.Close()
	job, settings := output.Job{Run: &run, Live: live}, settingsOf("{name}-{frame}-{n}")
	if position, err := live.Prepare(settings); position != (frame.Position{Index: 7}) || err != nil {
		t.Fatalf("%+v, %v", position, err)
	}
	for _, source := range []string{camera, stock} {
		if messages := launch(t, source, "location={name}-{frame}-{n} max-bytes=64B", job); messages != "" {
			t.Fatal(messages)
		}
		live.Keep(settings.Location)
	}
	await(t, "door-10-5", "door-11-6", "door-12-7", "door-9-4")

	launch(t, camera, "location={utc:%Y}", job)
	if run.Frames.Load() != 7 || run.Bytes.Load() != 7*16 || live.Unwritten() != 2 || live.Problem() != "2030 exists already" {
		t.Errorf("%d frames, %d bytes, %d dropped: %s", run.Frames.Load(), run.Bytes.Load(), live.Unwritten(), live.Problem())
	}
	live.Keep(settings.Location)
	if live.Problem() != "" {
		t.Error(live.Problem())
	}
}

func TestARehearsalTouchesNoFile(t *testing.T) {
	t.Chdir(t.TempDir())
	fixtures.Write(t, []byte("old"), "0")
	fixtures.Write(t, []byte("old"), "1")
	live := output.NewLive("cam")
	if messages := launch(t, camera, "location={frame} max-bytes=1B", output.Job{Live: live, DryRun: true}); messages != "" {
		t.Error(messages)
	}
	if messages := launch(t, camera, "location={frame}.jpg", output.Job{DryRun: true}); !strings.Contains(messages, "put nvjpegenc before") {
		t.Errorf("raw frames as JPEG: %q", messages)
	}
	live.Close()
	await(t, "0", "1")
}

func TestAStoppedSinkLetsItsLocationBeForgotten(t *testing.T) {
	t.Chdir(t.TempDir())
	live := output.NewLive("cam")
	defer live.Close()
	t.Run("the sink stops with this", func(t *testing.T) { launch(t, camera, "location={frame}", output.Job{Live: live}) })
	live.Keep()
	if position, err := live.Prepare(settingsOf("{frame}")); position != (frame.Position{Index: 3}) || err != nil {
		t.Errorf("%+v, %v", position, err)
	}
}
