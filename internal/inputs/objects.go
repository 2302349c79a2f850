package inputs

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/framepipe/framepipe/internal/storage"
)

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
