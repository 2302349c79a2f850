package config_test

import (
	"bytes"
	"encoding/gob"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/elements"
	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/gst/element"
	"github.com/framepipe/framepipe/internal/gst/media"
	"github.com/framepipe/framepipe/internal/gst/registry"
	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/property"
)

func TestTraitsReachAnotherProcess(t *testing.T) {
	registry.Init()
	if err := elements.Register(nil); err != nil {
		t.Fatal(err)
	}
	text := strings.NewReplacer("- nvdecsrc", "- nvdecsrc: {cpu-threads: 3}", "- framesink", "- tee:\n        - - framesink").Replace(good)
	p := &parseWith(t, text, config.Overrides{Backend: "cpu"}).Pipelines[0]

	var wire bytes.Buffer
	var stages []config.Stage
	if err := gob.NewEncoder(&wire).Encode(config.Portable(p.ForInput("a.mp4", "a", 1).Stages)); err != nil {
		t.Fatal(err)
	}
	if err := gob.NewDecoder(&wire).Decode(&stages); err != nil {
		t.Fatal(err)
	}
	config.Restore(stages)

	if s := stages[0].Source(); s.Location != "a.mp4" || s.Name != "a" || s.CPUThreads != 3 {
		t.Errorf("the source has %+v", s)
	}
	if request, has := stages[1].Backend(); !has || request.Choice != backend.CPU {
		t.Errorf("the filter's back end is %v, %v", request, has)
	}
	if sink := stages[3].Branches[0][0]; !sink.WritesFrames() || sink.Output().Kind() != output.Files || !sink.Output().Manifest {
		t.Errorf("the sink has %+v", sink.Output())
	}
	if p.Stages[0].Source().Location != "" || p.Stages[3].Branches[0][0].Element.Properties == nil {
		t.Error("the original was changed")
	}
}

func TestAValueOfTheBaseClassLeavesTheSettingsAlone(t *testing.T) {
	source := parseWith(t, good, config.Overrides{}).Pipelines[0].Stages[0]
	source.Values = append(source.Values, property.Value{Name: "num-buffers", Text: "2"}, property.Value{Name: "every", Text: "3"})
	if s := source.Source(); s.Sample.Every != 3 {
		t.Errorf("the source has %+v", s)
	}
}

func TestANewFilterNeedsOnlyItsClass(t *testing.T) {
	type settings struct{ radius, tiles int }
	blur := &element.Class[settings]{
		Name: "blur",
		Caps: func(settings) (string, string) { return media.RawVideo, media.RawVideo },
		Table: property.Table[settings]{Properties: []property.Property[settings]{
			property.Int("radius", "", 0, 9, func(s *settings) *int { return &s.radius }),
			property.Int("tiles", "", 0, 9, func(s *settings) *int { return &s.tiles }).As(property.Tuning),
		}},
	}
	fingerprint := func(stage string) string {
		text := strings.Replace(good, "- nvdecsrc", "- nvdecsrc\n      - "+stage, 1)
		c, err := config.Parse("c.yaml", []byte(text), append(elements.Catalog(), blur.Describe()), config.Overrides{Backend: "cpu"})
		if err != nil {
			t.Fatal(err)
		}
		if _, has := c.Pipelines[0].Stages[1].Backend(); has {
			t.Error("a filter that declares no back end has one")
		}
		return c.Pipelines[0].Fingerprint(c.Output)
	}
	if fingerprint("blur: {tiles: 4}") != fingerprint("blur") {
		t.Error("a tuning property changes the fingerprint")
	}
	if fingerprint("blur: {radius: 4}") == fingerprint("blur") {
		t.Error("a property that changes pixels leaves the fingerprint alone")
	}
}
