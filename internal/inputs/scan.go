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
	// met counts inputs and failures, also those that were listed before.
	met int
}

// wants takes a file's location, and its path below the folder.
func (s *scan) wants(location, below string) bool {
	verdict := s.judge(below)
	switch verdict {
	case wanted:
		s.met++
	case wrongExtension:
		s.Ignored, s.IgnoredExample = s.Ignored+1, cmp.Or(s.IgnoredExample, location)
	}
	return verdict == wanted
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
	if s.folder(folder, "", []fs.FileInfo{info}); s.met == 0 {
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
		if !s.wants(location, below) {
			continue
		}
		if info, err := os.Stat(location); err != nil {
			s.fail(location, err)
		} else {
			s.addFound(location, below, infoOf(info))
		}
	}
}

// findObjects takes an s3:// URL for an object, or else a prefix, or else a glob.
func (f *finder) findObjects(spec string) {
	url := "s3://" + spec[len("s3://"):]
	if _, key, _ := strings.Cut(url[len("s3://"):], "/"); key != "" && !strings.HasSuffix(key, "/") {
		info, err := storage.Stat(f.ctx, url)
		if err == nil {
			f.addFound(url, "", &info)
			return
		}
		// One who may list only some prefixes is refused, and not told that a key is missing.
		if !errors.Is(err, fs.ErrNotExist) && isVideo(key) && !hasWildcards(key) {
			f.fail(url, err)
			return
		}
	}
	s := &scan{finder: f}
	objects, err := s.objects(url)
	if err == nil && objects == 0 && hasWildcards(url) {
		var fixed string
		if fixed, s.pattern, err = splitGlob(url, func(string) bool { return false }); fixed == "s3://" {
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
		f.failEmpty(url, s.emptiness())
	case isVideo(url) || isStill(url):
		f.fail(url, errNoObject)
	default:
		f.failEmpty(url, errNoObject)
	}
}

var errNoObject = errors.New("no such object or prefix")

// objects returns how many there are below a prefix, wanted or not.
func (s *scan) objects(folder string) (count int, err error) {
	folder = strings.TrimSuffix(folder, "/") + "/"
	output := storage.Join(s.Output, "") + "/"
	s.inOutput = folder == output
	holdsOutput := !s.inOutput && strings.HasPrefix(output, folder)
	err = storage.Walk(s.ctx, folder, func(url string, info storage.Info) error {
		count++
		below := strings.TrimPrefix(url, folder)
		// A key that ends in a slash only marks a folder.
		if strings.HasSuffix(url, "/") || holdsOutput && strings.HasPrefix(url, output) || slices.ContainsFunc(strings.Split(below, "/"), s.hides) {
			return nil
		}
		if s.wants(url, path.Clean(below)) {
			s.addFound(url, below, &info)
		}
		return nil
	})
	return count, err
}
