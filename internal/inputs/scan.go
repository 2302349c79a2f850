package inputs

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/framepipe/framepipe/internal/storage"
)

// scan is one search below a folder, on disk or on S3.
type scan struct {
	*finder
	pattern
	// met counts the inputs and failures that the scan found, including duplicates of earlier ones.
	met int
	// inOutput is set when the folder is the output itself, whose pictures are earlier output.
	inOutput bool
	// metOutput is set once a picture was taken for earlier output.
	metOutput bool
	// outputs are the folders with records that the scan has passed through.
	outputs []string
}

// wants reports whether a file is an input, and counts it. below is its path relative to the scanned folder.
func (s *scan) wants(location, below string) bool {
	switch matched, named := s.match(below); {
	case !matched:
	case s.inOutput && isStill(below):
		s.metOutput = true
	case named || isStill(below) || isVideo(below):
		s.met++
		return true
	default:
		s.Ignored, s.IgnoredExample = s.Ignored+1, cmp.Or(s.IgnoredExample, location)
	}
	return false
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

// findObjects tries an s3:// URL first as an object, then as a prefix, and then as a glob.
func (f *finder) findObjects(spec string) {
	url := "s3://" + spec[len("s3://"):]
	var refusal error
	if _, key, _ := strings.Cut(url[len("s3://"):], "/"); key != "" && !strings.HasSuffix(key, "/") {
		switch info, err := storage.Stat(f.ctx, url); {
		case err == nil:
			f.addFound(url, "", info)
			return
		case errors.Is(err, fs.ErrPermission): // a prefix that can be listed may still be denied as an object
			refusal = err
		case !errors.Is(err, fs.ErrNotExist):
			f.fail(url, err)
			return
		}
	}
	s := &scan{finder: f}
	objects, err := s.objects(url)
	if err == nil && objects == 0 && hasWildcards(url) {
		var fixed string
		fixed, s.pattern, err = splitGlob(url, func(string) bool { return false })
		if fixed == "s3://" {
			err = errors.New("a bucket's name cannot have wildcards")
		} else if err == nil {
			_, err = s.objects(fixed)
		}
	}
	switch {
	case err != nil:
		f.fail(url, err)
	case s.met > 0:
	case objects > 0 || s.isGlob():
		f.failEmpty(url, s.whyEmpty())
	case refusal != nil:
		f.fail(url, refusal)
	case isVideo(url) || isStill(url):
		f.fail(url, errNoObject)
	default:
		f.failEmpty(url, errNoObject)
	}
}

var errNoObject = errors.New("no such object or prefix")

// objects adds the wanted objects under a prefix. Its count includes the unwanted ones.
func (s *scan) objects(folder string) (count int, err error) {
	folder = strings.TrimSuffix(folder, "/") + "/"
	output := storage.Join(s.Output, "") + "/"
	s.inOutput = folder == output
	holdsOutput := !s.inOutput && strings.HasPrefix(output, folder)
	defer s.dropEarlierOutput(folder, len(s.Inputs))
	err = storage.Walk(s.ctx, folder, func(url string, info storage.Info) error {
		count++
		below := strings.TrimPrefix(url, folder)
		if holdsOutput && strings.HasPrefix(url, output) || slices.ContainsFunc(strings.Split(below, "/"), s.hides) {
			return nil
		}
		s.noteRecords(path.Split(url))
		if s.wants(url, path.Clean(below)) {
			s.addFound(url, below, info)
		}
		return nil
	})
	return count, err
}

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
