package inputs

import (
	"path"
	"slices"
	"strings"
)

// noteRecords is called for each file of a scan, and remembers the folders that may be a run's output.
func (s *scan) noteRecords(folder, file string) {
	if strings.HasPrefix(file, "inputs") && path.Ext(file) == ".jsonl" && !slices.Contains(s.outputs, folder) {
		s.outputs = append(s.outputs, folder)
	}
}

// dropEarlierOutput removes the files that framepipe wrote from s.Inputs[first:]. It keeps them if
// the scan started in an output folder and found nothing else, since the user must have meant them.
func (s *scan) dropEarlierOutput(start string, first int) {
	found := s.Inputs[first:]
	if s.Written == nil || s.outputs == nil && !slices.ContainsFunc(found, func(in *Input) bool { return isStill(in.key) }) {
		return
	}
	written := s.Written(s.outputs)
	isOutput := func(in *Input) bool { return written(in.key) }
	if slices.Contains(s.outputs, start) && !slices.ContainsFunc(found, func(in *Input) bool { return !isOutput(in) }) {
		return
	}
	kept := slices.DeleteFunc(found, func(in *Input) bool {
		if isOutput(in) {
			delete(s.seen, in.key) // a later spec may name it directly
			return true
		}
		return false
	})
	passed := len(found) - len(kept)
	s.Inputs, s.met, s.metOutput = s.Inputs[:first+len(kept)], s.met-passed, s.metOutput || passed > 0
}
