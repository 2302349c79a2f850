package play

import (
	"bytes"
	"strings"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/convert"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/gstx"
	"github.com/framepipe/framepipe/internal/jpeg"
)

// showsPicture tells the stages whose input is worth showing: a sink's, or where that is
// not a picture that a browser reads, that of its encoder or of what makes floats of it.
func showsPicture(stage *config.Stage) bool {
	element := stage.Element
	return IsSink(stage) || element.Stock && strings.Contains(element.Category, "Encoder") ||
		!element.Stock && strings.HasPrefix(stage.Value("dtype"), "float")
}

// Measure attaches each stage's meter.
func (b *Builder) Measure(meterOf func(stage string) *gstx.Meter) {
	for _, n := range b.Stages {
		meterOf(n.Stage.Name).Measure(n.Element, gstx.Metering{KeepLatest: showsPicture(n.Stage), Paced: b.Live})
	}
	for _, helper := range b.Helpers {
		gstx.Exempt(helper)
	}
}

// LatestPicture returns, as a JPEG, the frame that the first meter with one has kept, or nil.
func LatestPicture(meters []*gstx.Meter) []byte {
	for _, meter := range meters {
		if sample, found := meter.Latest(); found {
			file, err := asJPEG(sample)
			if sample.Release(); err == nil {
				return file
			}
		}
	}
	return nil
}

func asJPEG(sample gstx.Sample) (file []byte, err error) {
	if sample.Caps.MediaType() == "image/jpeg" {
		err = sample.Read(func(data []byte) error {
			file = bytes.Clone(data)
			return nil
		})
		return file, err
	}
	caps, err := sample.Caps.Video()
	if err != nil {
		return nil, err
	}
	picture, err := caps.Picture(sample.Buffer)
	if err != nil {
		return nil, err
	}
	defer picture.Release()
	in := caps.Video
	in.Color = in.Color.Resolve(in.Shape)
	if err := in.Color.Matrix.Check(); err != nil {
		return nil, err
	}
	out := in
	out.Format = frame.I420
	out.Color = in.Color.ForJPEG().Resolve(out.Shape)
	converter := convert.New(convert.Spec{In: in, Out: out, ToneMap: in.Color.HDR(), Background: convert.White})
	defer converter.Close()
	converted, err := converter.OnCPU(picture)
	if err != nil {
		return nil, err
	}
	defer converted.Release()
	const quality = 85
	err = jpeg.Encode(backend.NewStage(backend.Request{Choice: backend.CPU}, nil), converted, quality, func(data []byte) { file = bytes.Clone(data) })
	return file, err
}
