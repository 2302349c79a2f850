package cli

import (
	"strings"
	"testing"

	"github.com/framepipe/framepipe/tests/fixtures"
)

func TestValidateKnowsWhereFloatsAndUint16MayGo(t *testing.T) {
	const floats, remedy = "{colorconv: {dtype: float16}}, ", "floats come last"
	const words, gray, toPNG = "{colorconv: {dtype: uint16}}, ", "{colorconv: {format: GRAY16}}, ", `{framesink: {location: "{frame}.png"}}`
	colorconv := func(settings string) string { return "{colorconv: {" + settings + "}}, fakesink" }
	tensor := func(fields string) string { return `{caps: "application/x-framepipe-tensor` + fields + `"}, ` }
	for stages, want := range map[string]string{
		floats + `{framesink: {location: "{frame}.raw"}}`:              "",
		floats + "{tee: [[appsink], [queue, fakesink]]}":               "",
		floats + tensor(",format=RGBP") + "fakesink":                   "",
		colorconv("dtype: float32, mean: [0.4, 0.5, -0.6], std: 1e-9"): "",

		words + toPNG: "",
		words + "queue, " + tensor(",format=BGR") + toPNG: "",
		gray + toPNG:                                "",
		gray + "pngenc, " + toPNG:                   "",
		colorconv("dtype: uint16, format: GRAY8"):   "",
		colorconv("dtype: float32, format: GRAY16"): "",

		words + "pngenc, " + toPNG:                       "framesink, which writes .png files of 16 bits too; or set format to GRAY16",
		words + "matroskamux, fakesink":                  "uint16 comes last",
		words + `{framesink: {location: "{frame}.jpg"}}`: "the frames are uint16; write them to a .png or a .npy",
		floats + toPNG:                                   "the frames are floats",
		colorconv("dtype: uint16, format: I420"):         "format I420 is YUV, which cannot be uint16",
		colorconv("dtype: uint16, mean: 0.5"):            "mean and std are for floats",

		floats + "nvjpegenc, fakesink":                   remedy,
		floats + "{tee: [[queue, colorconv, fakesink]]}": remedy,
		floats + "videoflip, fakesink":                   remedy,
		floats + "videorate, fakesink":                   remedy,
		floats + "autovideosink":                         remedy,
		floats + "matroskamux, fakesink":                 remedy,
		floats + "{caps: video/x-raw}, fakesink":         remedy,
		floats + tensor(",dtype=float32") + "fakesink":   "change the format, dtype or size",
		"colorconv, " + tensor("") + "fakesink":          "only a colorconv whose dtype is float16 or float32",

		colorconv("mean: 0.5"):                                     "mean and std are for floats",
		colorconv("dtype: uint8, std: 0.5"):                        "mean and std are for floats",
		colorconv("dtype: float32, format: NV12"):                  "format NV12 is YUV",
		colorconv("dtype: float32, std: [1, 0, 1]"):                "cannot hold 0",
		colorconv("dtype: float32, mean: NaN"):                     `mean: "NaN" is not a finite number`,
		colorconv("dtype: float32, std: inf"):                      `std: "inf" is not a finite number`,
		colorconv("dtype: float32, mean: [1, 2]"):                  "one for each of three channels, not 2",
		colorconv("dtype: float32, format: GRAY8, std: [1, 2, 3]"): "GRAY8 has one channel",
		colorconv("dtype: float16, std: 1e-9"):                     "which float16 cannot hold",
	} {
		result := fixtures.Pipeline(t, nil, "validate", fixtures.Config(t, "videotestsrc, "+stages))
		if (result.Status == 0) != (want == "") || !strings.Contains(result.Output, want) {
			t.Errorf("%s: status %d, want %q:\n%s", stages, result.Status, want, result.Output)
		}
	}
}
