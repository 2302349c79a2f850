package live

import (
	"errors"
	"fmt"
	"strings"

	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/output/template"
)

// Resolve returns the pipeline that a live input plays: a checked copy with the cells of
// its row, or the pipeline itself if that reads none.
func Resolve(p *config.Pipeline, in *inputs.Input) (*config.Pipeline, error) {
	if in.Row == nil || p.NeededColumns() == nil {
		return p, nil
	}
	own, err := p.WithLiveRow(in.Row.Get)
	if err == nil {
		err = errors.Join(Check(own), checkCellsInRetention(p, own))
	}
	if err == nil && !own.TakesInputs() && !IsCertain(own, "") {
		err = fmt.Errorf("%s is not live here, and only a live stock source takes rows; read files with nvdecsrc", own.Stages[0].Element.Name)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %s", in.Row.Place(), strings.ReplaceAll(err.Error(), "\n", "; "))
	}
	return own, nil
}

// suitsLive reports whether an input's settings could serve one without an end. A bad cell does not make a camera a file.
func suitsLive(p *config.Pipeline, in *inputs.Input) bool {
	if own, err := p.WithLiveRow(in.Row.Get); err == nil {
		p = own
	}
	return Check(p) == nil
}

// checkCellsInRetention holds a cell to the rule for {name}: next to a number, it would let the retention of cam1 take the files of cam11.
func checkCellsInRetention(p, resolved *config.Pipeline) error {
	deletes := map[string]bool{}
	for stage, settings := range resolved.Outputs() {
		deletes[stage.Name] = !settings.Limits.IsZero()
	}
	for stage := range p.Outputs() {
		text, hasCells := stage.WithCellsAs("location", NameField)
		if location, err := template.Parse(text); hasCells && deletes[stage.Name] && err == nil && location.CheckDeletable() != nil {
			return fmt.Errorf("%s: max-age and max-bytes could delete another input's files where a cell touches a number or .. follows it; put - or / between them", stage.Place)
		}
	}
	return nil
}

// Refuse fails an input that has not started, in place of a Swap. It holds the name until it is removed.
func (in *Input) Refuse(name *Name, cause error) {
	in.name = name
	in.finish(cause)
}
