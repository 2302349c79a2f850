package live

import (
	"errors"
	"fmt"
	"slices"

	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/gst/pipeline"
	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/play"
	"github.com/framepipe/framepipe/internal/source/demux"
)

// maxUncertain is how many HTTP URLs of a pipeline are tried as cameras. More than that are taken for a list of files.
const maxUncertain = 16

// IsCertain reports whether the config alone shows that a location is live. An HTTP URL may be a
// camera's or a file's. The empty location asks whether every input of the pipeline is live.
func IsCertain(p *config.Pipeline, location string) bool {
	first := p.Stages[0]
	if slices.ContainsFunc(config.Sources(p.Stages), func(source config.Stage) bool {
		// A test pattern without an end is like a looped file. Beside an input it is only a backdrop.
		isPattern := source.Element.Factory == "videotestsrc" && !hasFrameLimit(source) && !p.TakesInputs()
		return isPattern || source.OwnInput && source.Source().MayBeLive() || source.Element.Stock && isPaced(source)
	}) {
		return true
	} else if !p.TakesInputs() {
		return false
	}
	settings := first.Source()
	if !demux.Location(location).IsHTTP() {
		settings.Location = demux.Location(location)
	}
	return settings.MayBeLive()
}

// hasFrameLimit reports whether a stock source is set to end after some number of frames.
func hasFrameLimit(source config.Stage) bool {
	frames := source.Value("num-buffers")
	return frames != "" && frames != "-1"
}

// isPaced reports whether a source surely gives frames at a pace of its own. A stock one is asked.
func isPaced(source config.Stage) bool {
	if settings := source.Source(); source.Decodes() {
		return settings.IsLive() && settings.Paced()
	}
	b, err := play.Build(source.Name, func(b *play.Builder) error {
		_, err := b.Append(play.Node{}, []config.Stage{source})
		return err
	})
	if err != nil {
		return false
	}
	defer b.Close()
	return pipeline.IsLive(b.Stages[0].Element)
}

// Detector returns a function that tells which of a pipeline's listed inputs are tried as live ones.
func Detector(p *config.Pipeline, listed []*inputs.Input) func(*inputs.Input) bool {
	if !p.TakesInputs() || IsCertain(p, "") {
		return func(in *inputs.Input) bool { return in.Err == nil }
	}
	configured := p.Stages[0].Source()
	mayBeLive := func(in *inputs.Input) bool {
		settings := configured
		settings.Location = demux.Location(in.Location)
		return in.Err == nil && !settings.Location.NamesFile() && settings.MayBeLive()
	}
	var uncertain int
	for i := 0; i < len(listed) && uncertain <= maxUncertain; i++ {
		if mayBeLive(listed[i]) && demux.Location(listed[i].Location).IsHTTP() {
			uncertain++
		}
	}
	triesHTTP := func(in *inputs.Input) bool { return uncertain <= maxUncertain && suitsLive(p, in) }
	return func(in *inputs.Input) bool {
		return mayBeLive(in) && (!demux.Location(in.Location).IsHTTP() || triesHTTP(in))
	}
}

// Check refuses the settings that an input without an end cannot serve.
func Check(p *config.Pipeline) error {
	var problems []error
	add := func(stage *config.Stage, err error) {
		if err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", stage.Place, err))
		}
	}
	if p.TakesInputs() {
		spec := p.Stages[0].Source().Sample
		add(&p.Stages[0], spec.CheckLive())
	}
	for stage, settings := range p.Outputs() {
		add(stage, settings.CheckLive())
	}
	return errors.Join(problems...)
}
