package rolling

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/output/template"
	"github.com/framepipe/framepipe/internal/storage"
)

// Recording names the files that one of GStreamer's own sinks writes for an input.
// It is not safe for concurrent use.
type Recording struct {
	// template has {n} where the location has the sink's %d.
	template *template.Template
	name     string

	// first is the number of the first new file, once the folder is scanned. next is the number to try next.
	first, next int64
	scanned     bool
	// plain is the last path that the template gave, and repeats is how many files have had it.
	plain   string
	repeats int
}

// ParseRecording reads a location for an input's name. With printf, its sink puts a number for %d.
func ParseRecording(location string, printf bool, name string) (*Recording, error) {
	t, err := template.ParseStock(location, printf)
	if err != nil {
		return nil, err
	}
	return &Recording{template: t, name: name}, nil
}

// IsNumbered reports whether the location has a %d.
func (r *Recording) IsNumbered() bool { return r.template.Has(template.Count) }

// IsDated reports whether the location has a {utc}.
func (r *Recording) IsDated() bool { return r.template.Has(template.UTC) }

// Path returns the path of the file with that number and start time. The zero time means now.
func (r *Recording) Path(number int64, at time.Time) (string, error) {
	return r.template.Path(r.identity(at), number)
}

func (r *Recording) identity(at time.Time) frame.Identity {
	return frame.Identity{Input: frame.Input{Name: r.name}, Captured: at}
}

// Printf is the location for a sink that fills in the number itself.
func (r *Recording) Printf(at time.Time) (string, error) { return r.template.Printf(r.identity(at)) }

// StreamNote returns the note for the input, which comes from that source.
func (r *Recording) StreamNote(source string) StreamNote {
	return NewStreamNote(r.template, frame.Input{Source: source, Name: r.name})
}

// IsStream reports whether the location is a pipe, a device or the like, which holds nothing that could be overwritten.
func (r *Recording) IsStream() bool {
	path, _ := r.Path(0, time.Time{})
	info, err := os.Lstat(path)
	return err == nil && storage.CheckReplaceable(path, info) != nil
}

// CheckFolder tells, without writing, whether a file could be made where the location points.
func (r *Recording) CheckFolder() error {
	path, err := r.Path(0, time.Time{})
	if err != nil || r.IsStream() {
		return err
	}
	return storage.CannotWrite(path, storage.CheckFolder(filepath.Dir(path)))
}

// MakeFolder makes the folder of a file.
func MakeFolder(path string) error {
	folder, _ := filepath.Split(path)
	return storage.CannotWrite(path, os.MkdirAll(cmp.Or(folder, "."), 0o777))
}

// AfterNewest returns the number that follows the file which was written last, or 0.
func (r *Recording) AfterNewest() (number int64, err error) {
	var newest int64
	err = eachEarlier(r.template.Pattern(r.name), func(e entry) {
		after := e.next[template.Count]
		if f, ok := e.stat(); ok && cmp.Or(cmp.Compare(f.modified, newest), cmp.Compare(after, number)) > 0 {
			newest, number = f.modified, after
		}
	})
	return number, err
}

// StartAt sets the least number of a new file.
func (r *Recording) StartAt(number int64) { r.first = number }

// FreePath returns a path that no file has, and makes its folder. Numbers go on after the highest
// that is there, and after the files that the sink has finished, which may have been moved away.
// Without a number, the files after a.mp4 are a.2.mp4, a.3.mp4 and so on, since a-2 may be the name of another camera.
func (r *Recording) FreePath(at time.Time, finished int64) (string, error) {
	if r.IsNumbered() && !r.scanned {
		if err := eachEarlier(r.template.Pattern(r.name), func(e entry) { r.first = max(r.first, e.next[template.Count]) }); err != nil {
			return "", err
		}
		r.scanned = true
	}
	for r.next = max(r.next, r.first+finished); ; r.advance() {
		path, err := r.Path(r.next, at)
		if err != nil {
			return "", err
		}
		if path != r.plain {
			r.plain, r.repeats = path, 0
		} else if extension := r.template.WrittenExtension(); r.repeats > 0 {
			path = fmt.Sprintf("%s.%d%s", strings.TrimSuffix(path, extension), r.repeats+1, extension)
		}
		if _, err := os.Lstat(path); err != nil { // even a dangling link takes a path
			return path, MakeFolder(path)
		} else if info, err := os.Stat(path); err == nil && info.IsDir() {
			return "", fmt.Errorf("cannot write %s: it is a folder", path)
		}
	}
}

func (r *Recording) advance() { r.next, r.repeats = r.next+1, r.repeats+1 }

// Create makes an empty file at a free path, so that no other writer can take that.
func (r *Recording) Create(at time.Time) (string, error) {
	for {
		path, err := r.FreePath(at, 0)
		if err != nil {
			return "", err
		}
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		r.advance()
		if err == nil {
			return path, file.Close()
		} else if !errors.Is(err, fs.ErrExist) {
			return "", storage.CannotWrite(path, err)
		}
	}
}

// Redate moves the file that Create made last to the path of a later time, and returns where it then is.
func (r *Recording) Redate(created string, at time.Time) (string, error) {
	if path, _ := r.Path(0, at); path == r.plain {
		return created, nil
	}
	path, err := r.Create(at)
	if err != nil {
		return created, err
	} else if err := os.Rename(created, path); err != nil { // keep it under the earlier time rather than lose it
		return created, os.Remove(path)
	}
	return path, nil
}
