package bench

import (
	"slices"
	"strings"

	"github.com/framepipe/framepipe/internal/property"
)

// apportion shares out the run's CPU time. No meter sees the threads that a codec starts, so
// what the meters and the runner leave over belongs to the stages that have such threads.
func (r *Report) apportion(runnerSeconds float64) {
	measured := runnerSeconds
	var owners []*Stage
	parts := []*Part{&r.Runner, &r.Unsplit.Part}
	for i := range r.Stages {
		measured += r.Stages[i].CPUSeconds
		parts = append(parts, &r.Stages[i].Part)
		if r.Stages[i].mayKeepThreads() {
			owners = append(owners, &r.Stages[i])
		}
	}
	rest := max(0, r.CPUSeconds-measured)
	r.Runner.CPUSeconds = runnerSeconds
	switch len(owners) {
	case 0:
		r.Runner.CPUSeconds += rest
	case 1:
		owners[0].CPUSeconds += rest
	default:
		r.Unsplit.CPUSeconds = rest
		for _, owner := range owners {
			r.Unsplit.Stages = append(r.Unsplit.Stages, owner.label)
		}
	}
	for _, part := range parts {
		part.Share = part.CPUSeconds / (measured + rest)
	}
}

// mayKeepThreads reports whether a stage may start threads of its own. For a stock element it goes by
// a threads property, or else by the category.
func (s *Stage) mayKeepThreads() bool {
	e := s.config.Element
	if !e.Stock {
		return s.config.ReadsInputs()
	}
	if i := slices.IndexFunc(e.Properties, func(p property.Spec) bool { return strings.HasSuffix(p.Name, "threads") }); i >= 0 {
		return s.config.Value(e.Properties[i].Name) != "1"
	}
	kinds := strings.Split(e.Category, "/")
	has := func(kind string) bool { return slices.Contains(kinds, kind) }
	return has("Bin") || has("Video") && (has("Encoder") || has("Decoder"))
}
