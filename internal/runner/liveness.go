package runner

import (
	"slices"

	"github.com/framepipe/framepipe/elements/nvdecsrc"
	"github.com/framepipe/framepipe/internal/batch"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/decode"
	"github.com/framepipe/framepipe/internal/gstx"
	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/play"
	"github.com/framepipe/framepipe/internal/property"
)

// maxUncertain is how many HTTP URLs of a pipeline are asked at once whether they are
// cameras. More than that are a list of files.
const maxUncertain = 16

func withLocation(p *config.Pipeline, location string) []property.Value {
	return append([]property.Value{{Name: "location", Text: location}}, p.Stages[0].Values...)
}

// surelyLive tells from the config alone. An HTTP URL may be a camera or a file.
func surelyLive(p *config.Pipeline, location string) bool {
	if source := p.Stages[0]; source.Element.Stock {
		// A test pattern without an end is like a looped file.
		return isPaced(p, nil) || source.Element.Factory == "videotestsrc" && !isCounted(source)
	}
	if decode.Location(location).IsHTTP() {
		location = ""
	}
	return nvdecsrc.MayBeLive(withLocation(p, location))
}

// mayPlayFiles tells from the config alone, before the elements are registered.
func mayPlayFiles(c *config.Config) bool {
	return slices.ContainsFunc(c.Pipelines, func(p config.Pipeline) bool {
		return p.TakesInputs() && slices.ContainsFunc(p.Inputs, func(location string) bool {
			return !surelyLive(&p, location) && !decode.Location(location).IsHTTP()
		})
	})
}

// isCounted reports whether a stock source is to end after so many frames.
func isCounted(source config.Stage) bool {
	frames := source.Value("num-buffers")
	return frames != "" && frames != "-1"
}

// isPaced reports whether a live source gives frames at a pace of its own, and cannot wait.
func isPaced(p *config.Pipeline, values []property.Value) bool {
	if p.TakesInputs() {
		return nvdecsrc.Paced(values)
	}
	b, err := play.Build(p.Name, func(b *play.Builder) error {
		_, err := b.Append(play.Node{}, p.Stages[:1])
		return err
	})
	if err != nil {
		return false
	}
	defer b.Close()
	return gstx.IsLive(b.Stages[0].Element)
}

// livePicker returns what tells the inputs of a pipeline that are tried as live ones.
func livePicker(p *config.Pipeline, listed []*inputs.Input) func(*inputs.Input) bool {
	if surelyLive(p, "") {
		return func(in *inputs.Input) bool { return in.Err == nil }
	}
	mayBeLive := func(in *inputs.Input) bool {
		return in.Err == nil && !decode.Location(in.Location).NamesFile() && nvdecsrc.MayBeLive(withLocation(p, in.Location))
	}
	var uncertain int
	for i := 0; i < len(listed) && uncertain <= maxUncertain; i++ {
		if mayBeLive(listed[i]) && decode.Location(listed[i].Location).IsHTTP() {
			uncertain++
		}
	}
	asks := uncertain <= maxUncertain && checkLive(p) == nil && len(batch.Columns(p)) == 0
	return func(in *inputs.Input) bool {
		return (asks || decode.Location(in.Location).IsRTSP()) && mayBeLive(in)
	}
}
