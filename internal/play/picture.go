package play

import (
	"bytes"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/gst/pipeline"
	"github.com/framepipe/framepipe/internal/jpeg"
	"github.com/framepipe/framepipe/internal/jpeg/turbo"
	"github.com/framepipe/framepipe/internal/transform"
)

// LatestPicture returns, as a JPEG, the latest frame of the first meter that has one, or nil.
func LatestPicture(meters []*pipeline.Meter) []byte { return LatestPictureWithin(meters, 0) }

// LatestPictureWithin is LatestPicture, scaled down to a width unless that is 0.
func LatestPictureWithin(meters []*pipeline.Meter, width int) []byte {
	for _, meter := range meters {
		if latest, found := meter.Latest(); found {
			file, err := asJPEG(latest, width)
			latest.Release()
			if err == nil {
				return file
			}
		}
	}
	return nil
}

// Within returns a JPEG scaled down to a width. It returns the same file if the width is 0,
// or if the file is no wider or cannot be read.
func Within(file []byte, width int) []byte {
	if width == 0 {
		return file
	}
	picture := turbo.Reduce(file, width)
	if picture == nil {
		return file
	}
	defer picture.Release()
	smaller, err := encode(picture, frame.Video{Shape: picture.Shape, Color: frame.Untagged, PixelAspect: frame.Square}, width)
	if err != nil {
		return file
	}
	return smaller
}

func asJPEG(latest pipeline.Sample, width int) (file []byte, err error) {
	if latest.Caps.MediaType() == "image/jpeg" {
		err = latest.Read(func(data []byte) error {
			file = bytes.Clone(data)
			return nil
		})
		return Within(file, width), err
	}
	caps, err := latest.Caps.Video()
	if err != nil {
		return nil, err
	}
	picture, err := caps.Picture(latest.Buffer)
	if err != nil {
		return nil, err
	}
	defer picture.Release()
	caps.Video.Unmapped = false // A browser needs HDR to be tone-mapped.
	return encode(picture, caps.Video, width)
}

func encode(picture *frame.Picture, video frame.Video, width int) (file []byte, err error) {
	conversion, err := planJPEG(video, width)
	if err != nil {
		return nil, err
	}
	defer conversion.Close()
	converted, err := conversion.Run(nil, picture)
	if err != nil {
		return nil, err
	}
	defer converted.Release()
	const quality = 85
	err = jpeg.Encode(backend.NewStage(backend.Request{Choice: backend.CPU}, nil), converted, quality, func(data []byte) { file = bytes.Clone(data) })
	return file, err
}

func planJPEG(video frame.Video, width int) (*transform.Plan, error) {
	if width == 0 || video.Turned(video.Orientation).Width <= width {
		return transform.ForJPEG(video, frame.I420)
	}
	planner := transform.Planner{
		Settings: transform.Settings{Width: width},
		Consumer: func(frame.Video, []*frame.Format) (transform.Choice, error) {
			return transform.Choice{Format: frame.I420, Color: frame.Untagged, JPEG: true}, nil
		},
	}
	return planner.Plan(video)
}
