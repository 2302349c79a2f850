package inputs

import (
	"path"
	"slices"
	"strings"
)

// noteRecords is told of each file that a scan sees, and keeps the folders that may be the output of some run.
func (s *scan) noteRecords(folder, file string) {
	if strings.HasPrefix(file, "inputs") && path.Ext(file) == ".jsonl" && !slices.Contains(s.outputs, folder) {
		s.outputs = append(s.outputs, folder)
	}
}

// passOverOutput takes the files that framepipe has written out of what the scan has found since
// an index. A scan that starts in such output and finds nothing else is meant for those files.
func (s *scan) passOverOutput(start string, first int) {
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
			delete(s.seen, in.key) // it may yet be named
			return true
		}
		return false
	})
	passed := len(found) - len(kept)
	s.Inputs, s.met, s.metOutput = s.Inputs[:first+len(kept)], s.met-passed, s.metOutput || passed > 0
}
