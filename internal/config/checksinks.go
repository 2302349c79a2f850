package config

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/storage"
)

// template is nil unless the stage is a framesink that was read without a mistake.
func (s *Stage) template() *output.Template {
	if s.Element.Name != "framesink" || s.Element.Stock || s.invalid {
		return nil
	}
	template, _ := output.ParseTemplate(s.Value("location"))
	return template
}

// fixed is Value, or empty for one that comes from a row.
func (s *Stage) fixed(name string) string {
	if _, fromRow := s.rowValueOf(name); fromRow {
		return ""
	}
	return s.Value(name)
}

// keepClips are stock elements that pass every frame on with its identity. After others, {n} may just count on.
var keepClips = []string{Tee, "capsfilter", "queue", "videoconvert", "videoscale", "videoflip", "jpegenc", "pngenc"}

// checkClips refuses the sinks that would fail every input for the clips that nvdecsrc gives, or does not.
func (l *loader) checkClips(p *Pipeline) {
	if !p.TakesInputs() || p.Stages[0].invalid {
		return
	}
	length := p.Stages[0].fixed("clip-length")
	count, _ := strconv.Atoi(p.Stages[0].fixed("count"))
	severalClips := map[*Stage]bool{nil: length != "" && length != "0" && count > 1}
	for stage, upstream := range p.All() {
		severalClips[stage] = severalClips[upstream] && !stage.unknown && (!stage.Element.Stock || slices.Contains(keepClips, stage.Element.Factory))
		switch template := stage.template(); {
		case template == nil:
		case length == "0" && stage.fixed("sample") == "clip" && template.Kind().IsTar():
			l.report(stage.Place, errors.New("sample is clip, but the frames are not clips; set nvdecsrc's clip-length, or set sample to frame or input"))
		case severalClips[stage] && template.RepeatsInEachClip() && stage.fixed("update") == "false":
			l.report(stage.Place, fmt.Errorf("{n} starts again with each clip, so the %d clips would get the same paths; put {clip} in the location", count))
		}
	}
}

// checkSharedShards refuses two sinks that fill the same shards, since each makes its keys from the inputs' names alone.
func (l *loader) checkSharedShards(c *Config) {
	owners := map[string]string{}
	for i := range c.Pipelines {
		p := &c.Pipelines[i]
		for stage := range p.All() {
			if template := stage.template(); template == nil || template.Kind() != output.KindPooledTar {
				continue
			}
			location := stage.Written("location")
			if absolute, err := filepath.Abs(location); err == nil && !storage.IsRemote(location) {
				location = absolute
			}
			if owner, taken := owners[location]; taken {
				l.report(stage.Place, fmt.Errorf("%s writes the same shards, so their samples would get the same keys; give each sink a location of its own", owner))
			} else {
				owners[location] = p.Name + "/" + stage.Name
			}
		}
	}
}
