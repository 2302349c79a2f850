package batch

import (
	"strconv"

	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/property"
	"github.com/framepipe/framepipe/internal/records/store"
)

// Book is OpenRecords.
func (b *Batch) Book(folder string) (*store.Store, error) { return b.open(folder) }

// SourceValues is replaced by Stage.ForInput.
func SourceValues(in *inputs.Input, threads int) []property.Value {
	return []property.Value{{Name: "location", Text: in.Location}, {Name: "input-name", Text: in.Name}, {Name: "cpu-threads", Text: strconv.Itoa(threads)}}
}

// Columns is Pipeline.NeededColumns.
func Columns(p *config.Pipeline) []string { return p.NeededColumns() }
