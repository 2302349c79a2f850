package framepipe_test

import (
	"errors"
	"fmt"
	"image"
	"maps"
	"testing"

	"github.com/framepipe/framepipe"
	"github.com/framepipe/framepipe/tests/fixtures"
)

// counter writes into the first pixel how many frames it has seen.
type counter struct{ seen uint8 }

func (c *counter) Process(_ framepipe.Identity, picture *image.RGBA) error {
	picture.Pix[0], picture.Pix[1] = c.seen, 77
	c.seen++
	return nil
}

type failing struct{}

func (failing) Process(id framepipe.Identity, _ *image.RGBA) error {
	return fmt.Errorf("no model for %s", id.Name)
}

func TestEachInputHasItsOwnStageAndOtherBranchesAreLeftAlone(t *testing.T) {
	fixtures.Check(t, framepipe.RegisterStage("count-up", func() *counter { return &counter{} }))
	const config = `
pipelines:
  p:
    stages:
      - nvdecsrc
      - colorconv: {width: 33}
      - tee:
          - [count-up, {name: counted, framesink: {location: "-"}}]
          - [{name: plain, framesink: {location: "-"}}]
`
	options := framepipe.Options{Inputs: []string{"samples/sample.mp4", fixtures.Path("h264.mp4")}, Jobs: 2, Backend: fixtures.Backend}
	frames := map[string]int{}
	for f, err := range framepipe.FramesFromText(t.Context(), config, options) {
		fixtures.Check(t, err)
		frames[f.Sink+" "+f.Name]++
		if marked := f.Data[0] == uint8(f.Index) && f.Data[1] == 77; marked != (f.Sink == "counted") || f.Format != "RGBA" {
			t.Errorf("frame %d of %s reaches %s as %s, and begins with %v", f.Index, f.Name, f.Sink, f.Format, f.Data[:4])
		}
	}
	if want := map[string]int{"counted sample": 60, "plain sample": 60, "counted h264": 60, "plain h264": 60}; !maps.Equal(frames, want) {
		t.Errorf("got %v", frames)
	}
}

func TestMistakesWithStagesAreExplained(t *testing.T) {
	register := func(name string) error { return framepipe.RegisterStage(name, func() failing { return failing{} }) }
	for name, want := range map[string]string{"": "a stage's name", "a ! b": "a stage's name", "queue": "is taken", "colorconv": "is taken", "caps": "is taken"} {
		fixtures.ExpectError(t, name, register(name), want)
	}
	fixtures.Check(t, register("failing"))
	fixtures.ExpectError(t, "the same name", register("failing"), "is taken")
	fixtures.ExpectError(t, "the same type", register("second"), "give second a type of its own")

	for stages, want := range map[string]string{"colorconv, failing": "no model for sample", "failing": "put colorconv before it"} {
		config := `pipelines: {p: {stages: [nvdecsrc, ` + stages + `, framesink: {location: "-"}]}}`
		var all error
		for _, err := range framepipe.FramesFromText(t.Context(), config, framepipe.Options{Inputs: []string{"samples/sample.mp4"}}) {
			all = errors.Join(all, err)
		}
		fixtures.ExpectError(t, stages, all, want)
	}
}
