package cli

import (
	"strings"
	"testing"

	"github.com/framepipe/framepipe/tests/fixtures"
)

func TestAFirstTryGetsAHint(t *testing.T) {
	const configFirst = "the first argument is a config, as in 'pipeline run configs/decode.yaml INPUT'"
	for line, want := range map[string]string{
		"run samples/sample.mp4":                          configFirst,
		"run rtsp://u:secret@127.0.0.1:1/x":               "rtsp://u:***@127.0.0.1:1/x is a URL " + configFirst,
		"run samples":                                     configFirst,
		"run decode samples":                              "did you mean configs/decode.yaml?",
		"bench tensors.yaml":                              "did you mean configs/tensors.yaml?",
		"run configs/decode.yaml --fps 1":                 "write --set nvdecsrc.fps=VALUE",
		"run configs/decode.yaml --quality=80":            "write --set nvjpegenc.quality=VALUE",
		"run configs/decode.yaml --set short-side=256":    "as in colorconv.short-side=VALUE",
		"validate configs/decode.yaml samples/sample.mp4": "reads no inputs; leave out samples/sample.mp4",
	} {
		fixtures.PipelineIn(t, fixtures.Root(), strings.Fields(line)...).Expect(t, 2, want)
	}
}

func TestTheSummarySaysOnlyWhatApplies(t *testing.T) {
	first, output := fixtures.Decode(t, nil, "--set", "nvdecsrc.count=1")
	again, _ := fixtures.Decode(t, nil, "--set", "nvdecsrc.count=1", "-o", output)
	elsewhere, _ := fixtures.Decode(t, nil, "--set", "nvdecsrc.count=1", "--set", "framesink.location="+t.TempDir()+"/a.jpg")
	// The folder's name is part of a property's value.
	piped := fixtures.PipelineIn(t, t.TempDir(), "run", fixtures.DecodeConfig, "-o", ".", "--set", "nvdecsrc.fps=0.5", "--set", "framesink.location=-")
	if strings.Contains(piped.Output, ", under ") {
		t.Error("frames on standard output are said to be under the working directory")
	}
	first.Expect(t, 0, "under "+output)
	again.Expect(t, 0, "1 already complete", "add --force")
	elsewhere.Expect(t, 0, "1 frame")
	if strings.Contains(elsewhere.Output, "under") || strings.Contains(first.Output, "--force") {
		t.Errorf("the summaries are:\n%s%s", first.Output, elsewhere.Output)
	}
}
