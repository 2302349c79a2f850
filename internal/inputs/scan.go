package inputs

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// scan is one search below a folder, on disk or on S3.
type scan struct {
	*finder
	pattern
	// met counts inputs and failures, also those that were listed before.
	met int
	// metOutput is set once a picture was taken for earlier output.
	metOutput bool
	// outputs are the folders with records that it has come by.
	outputs []string
}

// wants takes a file's location, and its path below the folder.
func (s *scan) wants(location, below string) bool {
	verdict := s.judge(below)
	switch verdict {
	case wanted:
		s.met++
	case earlierOutput:
		s.metOutput = true
	case wrongExtension:
		s.Ignored, s.IgnoredExample = s.Ignored+1, cmp.Or(s.IgnoredExample, location)
	}
	return verdict == wanted
}

// emptiness says why a scan gave nothing.
func (s *scan) emptiness() error {
	switch {
	case s.metOutput:
		return errors.New("pictures in the output folder count as earlier output, and there is no other input; write to another folder")
	case s.isGlob():
		return errors.New("no video file matches the pattern")
	}
	return errors.New("the folder holds no video files")
}

// findFiles takes a spec for a glob only if nothing has that very name.
func (f *finder) findFiles(spec string) {
	s, folder := &scan{finder: f}, spec
	info, err := os.Stat(spec)
	if err == nil && !info.IsDir() {
		f.addFound(spec, "", infoOf(info))
		return
	}
	if err != nil && hasWildcards(spec) && !exists(spec) {
		fixed, glob, globErr := splitGlob(spec, exists)
		if globErr != nil {
			err = globErr
		} else if hasWildcards(glob.text) {
			folder, s.pattern = cmp.Or(fixed, "."), glob
			info, err = os.Stat(folder)
		}
	}
	if err != nil {
		f.fail(spec, err)
		return
	}
	s.inOutput = os.SameFile(info, f.outputInfo)
	first := len(f.Inputs)
	s.folder(folder, "", []fs.FileInfo{info})
	s.passOverOutput(folder, first)
	if s.met == 0 {
		f.failEmpty(spec, s.emptiness())
	}
}

// folder follows links, except to a folder that it is already in.
func (s *scan) folder(folder, prefix string, ancestors []fs.FileInfo) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		s.fail(folder, err)
		s.met++
	}
	for _, entry := range entries {
		if s.hides(entry.Name()) || s.ctx.Err() != nil {
			continue
		}
		location, below := filepath.Join(folder, entry.Name()), prefix+entry.Name()
		if entry.IsDir() || entry.Type()&fs.ModeSymlink != 0 {
			if !s.mayLeadToMatch(below) {
				continue
			}
			if info, err := os.Stat(location); err == nil && info.IsDir() {
				same := func(other fs.FileInfo) bool { return os.SameFile(info, other) }
				if !same(s.outputInfo) && !slices.ContainsFunc(ancestors, same) {
					s.folder(location, below+"/", append(ancestors, info))
				}
				continue
			}
		}
		s.noteRecords(folder, entry.Name())
		if !s.wants(location, below) {
			continue
		}
		if info, err := os.Stat(location); err != nil {
			s.failBelow(location, below, err)
		} else {
			s.addFound(location, below, infoOf(info))
		}
	}
}
