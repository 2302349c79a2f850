package source_test

import (
	"context"
	"fmt"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/sample"
	"github.com/framepipe/framepipe/internal/source"
	"github.com/framepipe/framepipe/internal/transform"
	"github.com/framepipe/framepipe/tests/fixtures"
)

// The engine needs no GStreamer, config or records to give converted frames.
func Example() {
	video, err := source.Open(source.Defaults(fixtures.Path("gops.mp4")), source.Host{})
	if err != nil {
		panic(err)
	}
	defer video.Close()
	toRGB := transform.NewStream(transform.Settings{Width: 224, Height: 224}, backend.Request{})
	defer toRGB.Close()

	err = video.Select(sample.Spec{Indices: []int64{30, 0, 0}})
	for err == nil {
		var f sample.Frame
		if f, err = video.Next(context.Background()); err != nil {
			break
		}
		picture, _, err := toRGB.Convert(f.Picture, f.Video)
		f.Picture.Release()
		if err != nil {
			panic(err)
		}
		fmt.Println(f.Index, picture.Shape)
		picture.Release()
	}
	fmt.Println(err)
	// Output:
	// 30 224x224 RGB
	// 0 224x224 RGB
	// 0 224x224 RGB
	// EOF
}
