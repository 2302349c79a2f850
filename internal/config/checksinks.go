package config

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/output/shard"
	"github.com/framepipe/framepipe/internal/output/template"
	"github.com/framepipe/framepipe/internal/property"
	"github.com/framepipe/framepipe/internal/storage"
)

// mayGiveClips reports whether the stage is a source whose frames are clips, or may be for some rows.
func (s Stage) mayGiveClips() bool {
	return s.ReadsInputs() && s.fromRow("clip-length") || s.Source().Sample.ClipLength > 0
}

// keepClips are stock elements that pass every frame on with its identity. After any other, {n} may not restart with each clip.
var keepClips = []string{Tee, "capsfilter", "queue", "videoconvert", "videoscale", "videoflip", "jpegenc", "pngenc"}

// checkClips refuses the sinks that would fail every input because of the clips that the source gives, or does not give.
func (l *loader) checkClips(p *Pipeline) {
	if !p.TakesInputs() || p.Stages[0].invalid {
		return
	}
	source := p.Stages[0]
	sampler := source.Source().Sample
	if sampler.ClipLength > 0 && sampler.MaxFrames > 0 {
		sampler.Count = min(sampler.Count, sampler.MaxFrames/sampler.ClipLength)
	}
	severalClips := map[*Stage]bool{nil: sampler.ClipLength > 0 && sampler.Count > 1 && !source.fromRow("max-frames") && !source.fromRow("clip-length")}
	for stage, upstream := range p.All() {
		severalClips[stage] = severalClips[upstream] && !stage.unknown && (!stage.Element.Stock || slices.Contains(keepClips, stage.Element.Factory))
		switch sink := stage.Output(); {
		case sink.Location == nil || stage.invalid:
		case !source.mayGiveClips() && sink.Sample == shard.PerClip && sink.Kind().IsTar():
			l.Report(stage.Place, errors.New("sample is clip, but the frames are not clips; set nvdecsrc's clip-length, or set sample to frame or input"))
		case severalClips[stage] && sink.Location.RepeatsInEachClip() && !sink.Update && !stage.fromRow("update"):
			l.Report(stage.Place, fmt.Errorf("{n} starts again with each clip, so the %d clips would get the same paths; put {clip} in the location", sampler.Count))
		}
	}
}

// checkShots refuses {shot} where no earlier stage finds shots.
func (l *loader) checkShots(p *Pipeline) {
	hasShots := map[*Stage]bool{}
	for stage := range p.All() {
		hasShots[stage] = stage.unknown || stage.Element.Criteria != nil || slices.ContainsFunc(p.Feeders(stage), func(s *Stage) bool { return hasShots[s] })
		if location := stage.Output().Location; location != nil && location.Has(template.Shot) && !hasShots[stage] {
			l.Report(stage.Place, output.ErrNoShots)
		}
	}
}

// checkOwnCameras refuses what would seem to tell the cameras of a launch line apart. They are one live input, named after the pipeline.
func (l *loader) checkOwnCameras(p *Pipeline) {
	sources := Sources(p.Stages)
	if !slices.ContainsFunc(sources, func(s Stage) bool { return s.OwnInput && !s.invalid && s.Source().IsLive() }) {
		return
	}
	for _, source := range sources {
		if source.Sets(property.SourceName) {
			l.Report(source.Place, errors.New("a live launch line is one input, which is named after its pipeline; for a name for each camera, list them under inputs"))
		}
	}
	owners := map[string]string{}
	for stage, sink := range p.Outputs() {
		location := stage.Written("location")
		if owner, taken := owners[location]; taken && !stage.invalid && sink.Kind() != output.Stdout {
			l.Report(stage.Place, fmt.Errorf("%s writes to the same paths, since {name} is the pipeline's for all its cameras; give each sink a location of its own", owner))
		}
		owners[location] = stage.Name
	}
}

// checkSharedShards refuses two sinks that fill the same shards, since each makes its keys from the inputs' names alone.
func (l *loader) checkSharedShards(c *Config) {
	owners := map[string]string{}
	for i := range c.Pipelines {
		p := &c.Pipelines[i]
		for stage, sink := range p.Outputs() {
			if stage.invalid || sink.Kind() != output.PooledTar {
				continue
			}
			location := stage.Written("location")
			if absolute, err := filepath.Abs(location); err == nil && !storage.IsRemote(location) {
				location = absolute
			}
			if owner, taken := owners[location]; taken {
				l.Report(stage.Place, fmt.Errorf("%s writes the same shards, so their samples would get the same keys; give each sink a location of its own", owner))
			} else {
				owners[location] = p.Name + "/" + stage.Name
			}
		}
	}
}
