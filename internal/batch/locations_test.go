package batch

import (
	"testing"

	"github.com/framepipe/framepipe/elements"
	"github.com/framepipe/framepipe/internal/config"
)

func TestLocationsAreRecordedAsWritten(t *testing.T) {
	const text = `pipelines: {p: {stages: [nvdecsrc, nvjpegenc, framesink: {location: "${output}/${row.split}/{shard}.tar"}]}}`
	c, err := config.Parse("c.yaml", []byte(text), elements.Catalog(), config.Overrides{Vars: []string{"output=out"}})
	if err != nil {
		t.Fatal(err)
	}
	if got := Locations(&c.Pipelines[0], c.Output); len(got) != 1 || got[0].Recorded != "${row.split}/{shard}.tar" {
		t.Error(got)
	}
}
