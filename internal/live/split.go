package live

import (
	"slices"
	"strings"

	"github.com/framepipe/framepipe/internal/config"
)

// split cuts a pipeline at the first point where new stages can start at any frame. So a stock source keeps the
// elements that decode it, and a caps filter that says what to ask of it, and several sources keep those that
// join them. Where there is no such point, as before a muxer of video and audio, all the stages are downstream.
func split(stages []config.Stage) (upstream, downstream []config.Stage) {
	for length := 1; length < len(stages); length++ {
		if length = afterDecoding(stages, length); isOneLink(stages, length) && canDetach(stages[:length]) {
			return stages[:length], stages[length:]
		}
	}
	return nil, stages
}

// afterDecoding moves a cut past the stages that decode what reaches it.
func afterDecoding(stages []config.Stage, length int) int {
	if !stages[length-1].Element.Stock {
		return length
	}
	for i := length; stages[i].Element.Name != config.Tee && !stages[i].IsSink(); i++ {
		is := func(kind string) bool { return strings.Contains(stages[i].Element.Category, kind) }
		if stages[i].IsEncoder() || is("Muxer") || !stages[i].Element.Stock && !is("Decoder") {
			break
		}
		if slices.ContainsFunc([]string{"Decoder", "Demuxer", "Depayloader", "Parser"}, is) || length == i && stages[i].Element.Factory == "capsfilter" {
			length = i + 1
		}
	}
	return length
}

// isOneLink reports whether all the data of the stages before a cut, and no other, reaches those after it by one link, from any pad.
func isOneLink(stages []config.Stage, length int) bool {
	if slices.ContainsFunc(stages[:length], func(s config.Stage) bool { return s.IsSink() || s.Branches != nil }) {
		return false
	}
	if links := stages[length].FedBy(); len(links) != 1 || links[0].Back != 1 || links[0].FromPad != "" {
		return false
	}
	for i, stage := range stages[length+1:] {
		if stage.Unfed || slices.ContainsFunc(stage.FedBy(), func(link config.Link) bool { return link.Back > i+1 }) {
			return false
		}
	}
	return true
}
