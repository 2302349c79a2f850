package config

import "github.com/framepipe/framepipe/internal/config/launch"

// Link is a link to a stage from an earlier one of its list.
type Link = launch.Link

// chained is how a stage is fed unless it says otherwise.
var chained = []Link{{Back: 1}}

// FedBy returns the links that feed the stage, which the caller must not change. That of a
// list's first stage leads out of the list: to a tee, or for a pipeline's source to nothing.
func (s Stage) FedBy() []Link {
	switch {
	case s.Links != nil:
		return s.Links
	case s.Unfed:
		return nil
	}
	return chained
}

// Feeders returns the stage at the start of each link that feeds one of the pipeline's stages.
func (p *Pipeline) Feeders(stage *Stage) (feeders []*Stage) {
	for i := range p.Stages {
		if stage == &p.Stages[i] {
			for _, link := range stage.FedBy() {
				if link.Back <= i {
					feeders = append(feeders, &p.Stages[i-link.Back])
				}
			}
			return feeders
		}
	}
	for other, feeder := range p.All() { // In a branch there is only one.
		if other == stage {
			return []*Stage{feeder}
		}
	}
	return nil
}

// CountOutlets returns how many links leave each stage of a list, apart from those to Branches.
func CountOutlets(stages []Stage) []int {
	counts := make([]int, len(stages))
	for i := range stages {
		for _, link := range stages[i].FedBy() {
			if link.Back <= i {
				counts[i-link.Back]++
			}
		}
	}
	return counts
}

// Sources returns the stages that nothing feeds.
func Sources(stages []Stage) (sources []Stage) {
	for i, stage := range stages {
		if i == 0 || stage.Unfed {
			sources = append(sources, stage)
		}
	}
	return sources
}

// HasSeveralSinks reports whether a list forks for good, or holds chains that never meet.
func HasSeveralSinks(stages []Stage) bool {
	for i, stage := range stages {
		if stage.Branches != nil || stage.IsSink() && i < len(stages)-1 {
			return true
		}
	}
	return false
}
