package framepipe_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"image/draw"
	"image/jpeg"
	"log"

	"github.com/go-gst/go-gst/gst"
	"github.com/go-gst/go-gst/gst/app"

	"github.com/framepipe/framepipe"
)

// A shipped config, with its sink turned to this program.
func ExampleFrames() {
	options := framepipe.Options{
		Inputs: []string{"samples/sample.mp4"},
		Sets:   []string{"nvdecsrc.fps=1", "colorconv.short-side=90", "framesink.location=-"},
	}
	for frame, err := range framepipe.Frames(context.Background(), "configs/decode.yaml", options) {
		if err != nil {
			log.Fatal(err)
		}
		picture, err := jpeg.Decode(bytes.NewReader(frame.Data))
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(frame.Name, frame.Index, frame.Time, frame.Format, picture.Bounds().Size())
	}
	// Output:
	// sample 0 0s image/jpeg (160,90)
	// sample 30 1s image/jpeg (160,90)
}

// Clips of floats for a model, from inputs of which one is missing.
func ExampleFramesFromText() {
	const config = `
pipelines:
  clips:
    inputs: [missing.mp4, samples/sample.mp4]
    stages:
      - nvdecsrc: {count: 2, clip-length: 2, clip-stride: 5}
      - colorconv: {width: 32, height: 32, format: RGBP, dtype: float32}
      - framesink: {location: "-"}
`
	var failed []string
	for frame, err := range framepipe.FramesFromText(context.Background(), config, framepipe.Options{}) {
		if input, is := errors.AsType[*framepipe.InputError](err); is {
			failed = append(failed, input.Source)
			continue
		} else if err != nil {
			log.Fatal(err)
		}
		var values [3][32][32]float32
		if _, err := binary.Decode(frame.Data, binary.LittleEndian, &values); err != nil {
			log.Fatal(err)
		}
		fmt.Printf("clip %d, frame %d: red is %.1f\n", frame.Clip, frame.Index, values[0][31][31])
	}
	fmt.Println("failed:", failed)
	// Output:
	// clip 0, frame 13: red is 1.0
	// clip 0, frame 18: red is 1.0
	// clip 1, frame 41: red is 1.0
	// clip 1, frame 46: red is 1.0
	// failed: [missing.mp4]
}

// A camera never ends, so leave the loop or end the context.
func ExampleFramesFromText_camera() {
	const config = `
pipelines:
  door:
    stages:
      - nvdecsrc: {realtime: true, loop: true, every: 3}
      - colorconv: {format: GRAY8, width: 64}
      - framesink: {location: "-"}
`
	options := framepipe.Options{Inputs: []string{"samples/sample.mp4"}} // or rtsp://...
	for frame, err := range framepipe.FramesFromText(context.Background(), config, options) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("frame %d: %dx%d, %d bytes\n", frame.Index, frame.Width, frame.Height, len(frame.Data))
		if frame.Index >= 6 {
			break
		}
	}
	// Output:
	// frame 0: 64x36, 2304 bytes
	// frame 3: 64x36, 2304 bytes
	// frame 6: 64x36, 2304 bytes
}

type redact struct{}

func (redact) Process(id framepipe.Identity, picture *image.RGBA) error {
	if id.Index%30 != 0 {
		return framepipe.ErrDropFrame
	}
	draw.Draw(picture, image.Rect(0, 0, 160, 32), image.White, image.Point{}, draw.Src)
	return nil
}

// A stage of your own, between two of framepipe's.
func ExampleRegisterStage() {
	if err := framepipe.RegisterStage("redact", func() redact { return redact{} }); err != nil {
		log.Fatal(err)
	}
	const config = `pipelines: {p: {stages: [nvdecsrc, colorconv, redact, nvjpegenc, framesink: {location: "-"}]}}`
	options := framepipe.Options{Inputs: []string{"samples/sample.mp4"}}
	for frame, err := range framepipe.FramesFromText(context.Background(), config, options) {
		if err != nil {
			log.Fatal(err)
		}
		picture, err := jpeg.Decode(bytes.NewReader(frame.Data))
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(frame.Name, frame.Index, frame.Time, picture.At(8, 8))
	}
	// Output:
	// sample 0 0s {255 128 128}
	// sample 30 1s {255 128 128}
}

// The elements in a go-gst pipeline of your own.
func ExampleRegister() {
	if err := framepipe.Register(); err != nil {
		log.Fatal(err)
	}
	pipeline, err := gst.NewPipelineFromString(
		"nvdecsrc location=samples/sample.mp4 times=0.5,1.5 ! colorconv format=RGB width=64 ! appsink name=out sync=false max-buffers=4")
	if err != nil {
		log.Fatal(err)
	}
	out, err := pipeline.GetElementByName("out")
	if err != nil {
		log.Fatal(err)
	}
	if err := pipeline.SetState(gst.StatePlaying); err != nil {
		log.Fatal(err)
	}
	defer func() { _ = pipeline.SetState(gst.StateNull) }()
	sink := app.SinkFromElement(out)
	for sample := sink.PullSample(); sample != nil; sample = sink.PullSample() {
		buffer := sample.GetBuffer()
		if id, found := framepipe.IdentityOf(buffer); found {
			fmt.Println(id.Source, id.Index, id.Time, len(buffer.Bytes()))
		}
	}
	// Output:
	// samples/sample.mp4 15 500ms 6912
	// samples/sample.mp4 45 1.5s 6912
}
