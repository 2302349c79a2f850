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
	// met counts the inputs and failures that the scan found, including duplicates of earlier ones.
	met int
	// metOutput is set once a picture was taken for earlier output.
	metOutput bool
	// outputs are the folders with records that the scan has passed through.
	outputs []string
}

// wants reports whether a file is an input, and counts it. below is its path relative to the scanned folder.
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

// whyEmpty explains why a scan found nothing.
func (s *scan) whyEmpty() error {
	switch {
	case s.metOutput:
		return errors.New("pictures in the output folder count as earlier output, and there is no other input; write to another folder")
	case s.isGlob():
		return errors.New("no video file matches the pattern")
	}
	return errors.New("the folder holds no video files")
}

// findFiles treats a spec as a glob only if no file has exactly that name.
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
	s.dropEarlierOutput(folder, first)
	if s.met == 0 {
		f.failEmpty(spec, s.whyEmpty())
	}
}

// folder scans a local folder recursively. It follows links, except those that would make a loop.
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
