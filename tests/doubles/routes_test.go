//go:build cuda

package doubles

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/elements"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/cuda"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/tests/fixtures"
)

// route is one way for frames to pass the GPU.
type route struct {
	name   string
	inputs []string
	// stages are in YAML. A stage that can use the GPU has BACKEND where it is to.
	stages string
	// least are calls that it makes, if it goes the way that it is meant to.
	least calls
}

const (
	toJPEG  = `{colorconv: {backend: BACKEND, width: 48, height: 32}}, {nvjpegenc: {backend: BACKEND}}, {framesink: {location: "${output}/{name}/{frame}.jpg"}}`
	toArray = `{framesink: {location: "${output}/{name}.npy"}}`
)

func onFixtures(name, stages string, least calls, files ...string) route {
	r := route{name: name, stages: stages, least: least}
	for _, file := range files {
		r.inputs = append(r.inputs, fixtures.Path(file))
	}
	return r
}

var plainRoute = onFixtures("JPEG", "{nvdecsrc: {backend: BACKEND}}, "+toJPEG, calls{"nvjpegEncodeYUV": 5}, "h264-wide-pixels.mp4")

func routes(t *testing.T) []route {
	// This giant is encoded in two strips.
	picture := image.NewRGBA(image.Rect(0, 0, frame.MaxSide+1, 113))
	for i := range picture.Pix {
		picture.Pix[i] = byte(i/4096) | byte(255*(i%4/3)) // opaque
	}
	var giant bytes.Buffer
	fixtures.Check(t, png.Encode(&giant, picture))
	return []route{
		plainRoute,
		onFixtures("upload", "{nvdecsrc: {backend: cpu}}, "+toJPEG, calls{"cuMemcpy2DAsync_v2": 5}, "mjpeg.avi"),
		onFixtures("from JPEG", "{nvdecsrc: {backend: BACKEND}}, {colorconv: {backend: BACKEND, format: RGB}}, "+toArray, calls{"nvjpegDecode": 5}, "mjpeg.avi"),
		onFixtures("download", "{nvdecsrc: {backend: BACKEND}}, {colorconv: {backend: cpu, width: 48, format: RGB}}, "+toArray, calls{"cuMemAllocHost_v2": 1}, "hevc-10bit.mkv"),
		onFixtures("floats", "{nvdecsrc: {backend: BACKEND}}, {colorconv: {backend: BACKEND, width: 48, dtype: float16}}, "+toArray, calls{"cuLaunchKernel": 10}, "h264-wide-pixels.mp4"),
		onFixtures("sampled", "{nvdecsrc: {backend: BACKEND, count: 3, threads: 3}}, "+toJPEG, calls{"cuvidCreateVideoParser": 3}, "gops-vp9.webm"),
		onFixtures("split", "{nvdecsrc: {backend: BACKEND, threads: 3}}, {colorconv: {backend: BACKEND, width: 16, format: RGB}}, "+toArray, calls{"cuvidCreateVideoParser": 3}, "gops.mp4"),
		onFixtures("reconfigure", "{nvdecsrc: {backend: BACKEND}}, "+toJPEG, calls{"cuvidReconfigureDecoder": 1}, "h264-530.mp4", "h264-wide-pixels.mp4"),
		onFixtures("live", "{nvdecsrc: {backend: BACKEND, loop: true, end: 0.3}}, "+toJPEG, calls{"cuvidDecodePicture": 9}, "h264-wide-pixels.mp4"),
		{"strips", []string{fixtures.Write(t, giant.Bytes(), t.TempDir(), "giant.png")},
			`{nvdecsrc: {backend: cpu}}, {colorconv: {backend: cpu}}, {nvjpegenc: {backend: BACKEND}}, {framesink: {location: "${output}/{name}.jpg"}}`, calls{"nvjpegEncodeYUV": 2}},
	}
}

func (r route) isLive() bool { return strings.Contains(r.stages, "loop: true") }

func (r route) run(t *testing.T, backend string) outcome {
	t.Helper()
	output := t.TempDir()
	text := fmt.Sprintf("{vars: {output: %q}, pipelines: {p: {stages: [%s]}}}", output, strings.ReplaceAll(r.stages, "BACKEND", backend))
	c, err := config.Parse("c.yaml", []byte(text), elements.Catalog(), config.Overrides{Inputs: r.inputs})
	fixtures.Check(t, err)
	o := runConfig(t, c, 1, output)
	// A run does not wait for a live source to close, since that may block.
	if r.isLive() {
		device, _ := cuda.Open(0)
		fixtures.Await(t, "the source has closed", func() bool {
			_, live := stillLiving(device)
			return live == 0
		})
	}
	return o
}
