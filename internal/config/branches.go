package config

import "slices"

// HasBranch reports whether some tee of the pipeline has a branch that does the same work as these stages.
func (p *Pipeline) HasBranch(stages []Stage) bool {
	for stage := range p.All() {
		if slices.ContainsFunc(stage.Branches, func(branch []Stage) bool { return slices.EqualFunc(branch, stages, SameWork) }) {
			return true
		}
	}
	return false
}
