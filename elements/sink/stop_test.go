package sink

import (
	"testing"

	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/property"
)

func TestAStoppedSinkLetsItsLocationBeForgotten(t *testing.T) {
	t.Chdir(t.TempDir())
	series := NewSeries(&Run{}, "cam")
	defer series.Close()
	t.Run("the sink stops with this", func(t *testing.T) { launch(t, camera, "location={frame}", series.Join) })
	series.Keep(nil)
	if position, err := series.Prepare([]property.Value{{Name: "location", Text: "{frame}"}}); position != (frame.Position{Index: 3}) || err != nil {
		t.Errorf("%+v, %v", position, err)
	}
}
